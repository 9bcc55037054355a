/* Names the keyword in one second of raw PCM. A WAV file on the host stands in for a microphone. */
#include <string.h>

#include "board/board.h"
#include "kws.h"
#include "mfcc.h"

/* What the MLPerf Tiny model was trained on: 30 ms frames, every 20 ms. */
enum { SAMPLE_RATE = 16000, FRAME_LENGTH = 480, FRAME_STEP = 320, BANDS = 40 };
enum { FRAMES = KWS_INPUT0_DIM1, COEFFICIENTS = KWS_INPUT0_DIM2 };
static const mfcc_settings settings = {SAMPLE_RATE, 20, 4000, FRAME_LENGTH, BANDS, COEFFICIENTS};
static const char *const words[KWS_OUTPUT0_ELEMENTS] = {
    "down", "go", "left", "no", "off", "on", "right", "stop", "up", "yes", "silence", "unknown"};
enum { NO = 3, YES = 9 };

static uint64_t arena[KWS_ARENA_WORDS];
static pinf_config config = {.arena = arena, .arena_bytes = sizeof arena};
static mfcc front_end;
static int16_t second[SAMPLE_RATE];

static int fail(const char *message) {
    board_print(message);
    board_print("\n");
    return 1;
}

/* Fills `second`, with silence after a short clip. Gives 0 for a WAV of the right kind. */
static int record(const char *path) {
    struct {
        char name[4];
        uint32_t bytes;
    } chunk;
    struct {
        uint16_t encoding, channels;
        uint32_t sample_rate, byte_rate;
        uint16_t frame_bytes, bits;
    } format = {0, 0, 0, 0, 0, 0};
    char riff[12];
    int file = board_open(path);
    if (file < 0 || board_read(file, riff, sizeof riff) != sizeof riff) {
        return -1;
    }
    while (board_read(file, &chunk, sizeof chunk) == sizeof chunk) {
        if (memcmp(chunk.name, "data", 4) == 0) {
            board_read(file, second, chunk.bytes < sizeof second ? chunk.bytes : sizeof second);
            return format.channels != 1 || format.sample_rate != SAMPLE_RATE || format.bits != 16;
        }
        uint32_t left = chunk.bytes + chunk.bytes % 2;
        if (memcmp(chunk.name, "fmt ", 4) == 0 && left >= sizeof format) {
            left -= board_read(file, &format, sizeof format);
        }
        for (char skipped; left && board_read(file, &skipped, 1);) {
            left--;
        }
    }
    return -1;
}

/* The model's training clips were each scaled so that their largest sample is 1. */
static float normalizing_gain(void) {
    int peak = 1;
    for (int i = 0; i < SAMPLE_RATE; i++) {
        peak = second[i] > peak ? second[i] : peak;
    }
    return 1.0f / (float)peak;
}

static void write_features(int8_t *features) {
    float gain = normalizing_gain();
    for (int frame = 0; frame < FRAMES; frame++) {
        float values[COEFFICIENTS];
        mfcc_compute(&front_end, &second[frame * FRAME_STEP], gain, values);
        for (int i = 0; i < COEFFICIENTS; i++) {
            *features++ = mfcc_quantize(values[i], KWS_INPUT0_SCALE, KWS_INPUT0_ZERO_POINT);
        }
    }
}

static float probability(int8_t score) {
    return KWS_OUTPUT0_SCALE * (float)(score - KWS_OUTPUT0_ZERO_POINT);
}

static void print_best(const int8_t *scores) {
    int best = 0;
    for (int i = 1; i < KWS_OUTPUT0_ELEMENTS; i++) {
        best = scores[i] > scores[best] ? i : best;
    }
    board_print("heard: ");
    board_print(words[best]);
    board_print(" (");
    board_print_number((int)(100 * probability(scores[best])));
    board_print("%)\n");
}

/* An application that asked a question weighs only the words that can answer it. */
static void print_answer(const int8_t *scores) {
    int best = scores[YES] > scores[NO] ? YES : NO;
    float chance = 1.0f / KWS_OUTPUT0_ELEMENTS;
    board_print("yes or no: ");
    board_print(probability(scores[best]) > chance ? words[best] : "neither");
    board_print("\n");
}

int main(void) {
    if (record(SOUND_FILE) != 0) {
        return fail(SOUND_FILE " is missing, or is no WAV of 16-bit mono samples at 16 kHz");
    }
    if (mfcc_init(&front_end, &settings) != 0) {
        return fail("the MFCC settings are out of range");
    }
    pinf_instance *instance;
    int status = kws_init(&instance, &config);
    if (status == PINF_OK) {
        write_features(pinf_input(instance, 0));
        status = pinf_run(instance);
    }
    if (status != PINF_OK) {
        return fail(pinf_strerror(status));
    }
    print_best(pinf_output(instance, 0));
    print_answer(pinf_output(instance, 0));
    return 0;
}
