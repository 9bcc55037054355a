/* Tells whether a picture shows a person, and never holds the picture: the model asks for rows as
 * it needs them. A PPM or PGM file on the host stands in for a camera. */
#include "board/board.h"
#include "person.h"

#ifndef PERSON_INPUT0_ROW_BYTES
#error "Convert the model with --stream-input"
#endif

enum { HEIGHT = PERSON_INPUT0_DIM1, WIDTH = PERSON_INPUT0_DIM2, CHANNELS = PERSON_INPUT0_DIM3 };
enum { PERSON_CLASS = 1 };

static int fail(const char *message) {
    board_print(message);
    board_print("\n");
    return 1;
}

/* The next number in the file's header, and the space after it. */
static int read_number(int file) {
    int number = 0, in_comment = 0;
    for (char next; number < 100000 && board_read(file, &next, 1);) {
        in_comment = next == '#' || (in_comment && next != '\n');
        if (!in_comment && next >= '0' && next <= '9') {
            number = 10 * number + (next - '0');
        } else if (number) {
            break;
        }
    }
    return number;
}

/* Gives a file that is at its first row, or -1. */
static int start_camera(const char *path) {
    int file = board_open(path);
    int suits = file >= 0 && read_number(file) == (CHANNELS == 3 ? 6 : 5) &&
                read_number(file) == WIDTH && read_number(file) == HEIGHT &&
                read_number(file) == 255;
    return suits ? file : -1;
}

/* Rows are asked for once each, in order, just as a sensor gives them. With a real one, point its
 * DMA at `rows` and wait. */
static int read_rows(void *camera, uint32_t input, uint32_t first, uint32_t count, void *rows) {
    (void)input, (void)first;
    size_t bytes = count * PERSON_INPUT0_ROW_BYTES;
    if (board_read(*(int *)camera, rows, bytes) != bytes) {
        return -1;
    }
    for (size_t i = 0; i < bytes; i++) {
        ((uint8_t *)rows)[i] ^= 0x80; /* from 0..255 to the model's -128..127 */
    }
    return 0;
}

int main(void) {
    static uint64_t arena[PERSON_ARENA_WORDS];
    int camera = start_camera(PICTURE_FILE);
    if (camera < 0) {
        return fail(PICTURE_FILE " is missing, or is no binary PPM or PGM of the model's size");
    }
    pinf_config config = {
        .arena = arena, .arena_bytes = sizeof arena, .context = &camera, .read_rows = read_rows};
#ifdef PERSON_FLASH_BYTES /* converted with --stream-weights */
    config.read_start = board_read_start;
    config.read_wait = board_read_wait;
    config.check_reads = 1;
#endif
    pinf_instance *instance;
    int status = person_init(&instance, &config);
    if (status == PINF_OK) {
        status = pinf_run(instance);
    }
    if (status != PINF_OK) {
        return fail(pinf_strerror(status));
    }
    const int8_t *scores = pinf_output(instance, 0);
    int steps = scores[PERSON_CLASS] - PERSON_OUTPUT0_ZERO_POINT;
    board_print(scores[PERSON_CLASS] > scores[1 - PERSON_CLASS] ? "person: yes (" : "person: no (");
    board_print_number((int)(100 * PERSON_OUTPUT0_SCALE * steps));
    board_print("%)\n");
    return 0;
}
