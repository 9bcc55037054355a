#include "mfcc.h"

#include <math.h>

#define PI 3.14159265358979f
#define LOG_OFFSET 1e-6f /* keeps silence finite */

enum { HALF = MFCC_FFT_LENGTH / 2, QUARTER = MFCC_FFT_LENGTH / 4 };

typedef struct {
    float real, imaginary;
} complex_float;

/* cos(n * angle) for n = 0, 1, and so on, at four multiplications each. */
typedef struct {
    complex_float value, turn;
} oscillator;

static complex_float multiply(complex_float a, complex_float b) {
    return (complex_float){a.real * b.real - a.imaginary * b.imaginary,
                           a.real * b.imaginary + a.imaginary * b.real};
}

static oscillator oscillate(float start, float step) {
    return (oscillator){{cosf(start), sinf(start)}, {cosf(step), sinf(step)}};
}

static float next_cosine(oscillator *wave) {
    float cosine = wave->value.real;
    wave->value = multiply(wave->value, wave->turn);
    return cosine;
}

static float mel(float hertz) {
    return 1127.0f * logf(1.0f + hertz / 700.0f);
}

int mfcc_init(mfcc *self, const mfcc_settings *settings) {
    if (settings->frame_length < 2 || settings->frame_length > MFCC_FFT_LENGTH ||
        settings->bands > MFCC_MOST_BANDS || settings->coefficients < 1 ||
        settings->coefficients > settings->bands || !(settings->lowest_hertz >= 0) ||
        !(settings->lowest_hertz < settings->highest_hertz) ||
        !(2 * settings->highest_hertz <= settings->sample_rate)) {
        return -1;
    }
    self->settings = *settings;
    float lowest = mel(settings->lowest_hertz);
    float spacing = (mel(settings->highest_hertz) - lowest) / (float)(settings->bands + 1);
    for (int k = 0; k <= HALF; k++) {
        float hertz = settings->sample_rate * (float)k / MFCC_FFT_LENGTH;
        self->cosine[k] = cosf(PI * (float)k / HALF);
        self->band_position[k] = (mel(hertz) - lowest) / spacing;
    }
    return 0;
}

/* exp(-2 pi i k / MFCC_FFT_LENGTH), for k up to HALF. */
static complex_float twiddle(const mfcc *self, int k) {
    return (complex_float){self->cosine[k], -self->cosine[k < QUARTER ? QUARTER - k : k - QUARTER]};
}

static complex_float load(const mfcc *self, int index) {
    return (complex_float){self->work[2 * index], self->work[2 * index + 1]};
}

static void store(mfcc *self, int index, float real, float imaginary) {
    self->work[2 * index] = real;
    self->work[2 * index + 1] = imaginary;
}

static int reverse_bits(int index) {
    int reversed = 0;
    for (int bit = 1; bit < HALF; bit *= 2) {
        reversed = 2 * reversed + ((index & bit) != 0);
    }
    return reversed;
}

/* Pairs of samples become complex numbers, in the order that the transform wants. */
static void apply_window(mfcc *self, const int16_t *samples, float gain) {
    int length = self->settings.frame_length;
    oscillator wave = oscillate(0, 2 * PI / (float)(length - length % 2));
    for (int n = 0; n < MFCC_FFT_LENGTH; n++) {
        float weight = 0.5f - 0.5f * next_cosine(&wave);
        self->work[2 * reverse_bits(n / 2) + n % 2] = n < length ? gain * weight * samples[n] : 0;
    }
}

/* A radix-2 FFT of HALF complex numbers, in place. */
static void transform(mfcc *self) {
    for (int span = 1; span < HALF; span *= 2) {
        for (int k = 0; k < span; k++) {
            complex_float turn = twiddle(self, k * (HALF / span));
            for (int i = k; i < HALF; i += 2 * span) {
                complex_float even = load(self, i), odd = multiply(load(self, i + span), turn);
                store(self, i, even.real + odd.real, even.imaginary + odd.imaginary);
                store(self, i + span, even.real - odd.real, even.imaginary - odd.imaginary);
            }
        }
    }
}

/* Of bin k of the real signal, whose even and odd samples were transformed together. */
static float magnitude(const mfcc *self, int k) {
    complex_float a = load(self, k % HALF), b = load(self, (HALF - k) % HALF);
    complex_float odd = {a.imaginary + b.imaginary, b.real - a.real};
    odd = multiply(odd, twiddle(self, k));
    float real = a.real + b.real + odd.real, imaginary = a.imaginary - b.imaginary + odd.imaginary;
    return 0.5f * sqrtf(real * real + imaginary * imaginary);
}

void mfcc_compute(mfcc *self, const int16_t *samples, float gain, float *coefficients) {
    int bands = self->settings.bands;
    apply_window(self, samples, gain);
    transform(self);

    /* A bin lies under two triangles. The first and last sums belong to no band. */
    float sums[MFCC_MOST_BANDS + 2] = {0};
    for (int k = 1; k <= HALF; k++) {
        float position = self->band_position[k];
        if (position > 0 && position < (float)(bands + 1)) {
            int below = (int)position;
            float value = magnitude(self, k), share = position - (float)below;
            sums[below] += value * (1 - share);
            sums[below + 1] += value * share;
        }
    }
    for (int band = 1; band <= bands; band++) {
        sums[band] = logf(sums[band] + LOG_OFFSET);
    }

    for (int i = 0; i < self->settings.coefficients; i++) {
        float step = PI * (float)i / (float)bands, total = 0;
        oscillator wave = oscillate(step / 2, step);
        for (int band = 1; band <= bands; band++) {
            total += sums[band] * next_cosine(&wave);
        }
        coefficients[i] = total * sqrtf(2.0f / (float)bands);
    }
}

int8_t mfcc_quantize(float value, float scale, int zero_point) {
    float stored = floorf(value / scale + 0.5f) + (float)zero_point;
    return (int8_t)(stored < INT8_MIN ? INT8_MIN : stored > INT8_MAX ? INT8_MAX : stored);
}
