/* The FFT of n real samples, as a complex one of n / 2: even samples are its real parts and odd
 * ones its imaginary parts. It works in the two output rows, so it needs no scratch. */
#include "../../core/kernel.h"

int pinf_check_real_fft_f32(const pinf_call *call) {
    const pinf_real_fft_f32_params *fft = call->params;
    const uint64_t length = fft->length, part_bytes = (length / 2 + 1) * sizeof(float);
    const uint32_t rows = call->op->rows;
    bool sound = pinf_has_operands(call, 1, 2) && length >= 2 && (length & (length - 1)) == 0 &&
                 pinf_has_table(call, length * sizeof(float)) &&
                 pinf_has_rows(&call->operands[0], rows, length * sizeof(float)) &&
                 pinf_has_rows(&call->operands[1], rows, part_bytes) &&
                 pinf_has_rows(&call->operands[2], rows, part_bytes);
    return sound ? 0 : PINF_ERROR_MALFORMED;
}

static void load_bit_reversed(const float *samples, size_t half, float *real, float *imaginary) {
    for (size_t i = 0, reversed = 0; i < half; i++) {
        real[reversed] = samples[2 * i];
        imaginary[reversed] = samples[2 * i + 1];
        size_t bit = half >> 1;
        for (; reversed & bit; bit >>= 1) {
            reversed ^= bit;
        }
        reversed |= bit;
    }
}

static void butterflies(const float *turns, size_t half, float *real, float *imaginary) {
    for (size_t span = 1, stride = half; span < half; span *= 2, stride /= 2) {
        for (size_t k = 0; k < span; k++) {
            const float cosine = turns[2 * k * stride], sine = turns[2 * k * stride + 1];
            for (size_t a = k, b = k + span; a < half; a += 2 * span, b += 2 * span) {
                float turned_real = real[b] * cosine - imaginary[b] * sine;
                float turned_imaginary = real[b] * sine + imaginary[b] * cosine;
                real[b] = real[a] - turned_real;
                imaginary[b] = imaginary[a] - turned_imaginary;
                real[a] += turned_real;
                imaginary[a] += turned_imaginary;
            }
        }
    }
}

/* Bins k and half - k together hold the even samples' spectrum and the odd ones'. */
static void untangle(const float *turns, size_t half, float *real, float *imaginary) {
    real[half] = real[0];
    imaginary[half] = imaginary[0];
    for (size_t k = 0, mirror = half; k <= mirror; k++, mirror--) {
        float even_real = 0.5f * (real[k] + real[mirror]);
        float even_imaginary = 0.5f * (imaginary[k] - imaginary[mirror]);
        float odd_real = 0.5f * (imaginary[k] + imaginary[mirror]);
        float odd_imaginary = 0.5f * (real[mirror] - real[k]);
        float turned_real = odd_real * turns[2 * k] - odd_imaginary * turns[2 * k + 1];
        float turned_imaginary = odd_real * turns[2 * k + 1] + odd_imaginary * turns[2 * k];
        real[mirror] = even_real - turned_real;
        imaginary[mirror] = turned_imaginary - even_imaginary;
        real[k] = even_real + turned_real;
        imaginary[k] = even_imaginary + turned_imaginary;
    }
}

int pinf_real_fft_f32_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_real_fft_f32_params *fft = call->params;
    const size_t half = fft->length / 2;
    const float *turns = (const void *)window->weights;
    for (uint32_t row = window->row_begin; row < window->row_end; row++) {
        float *real = pinf_row(&call->operands[1], row);
        float *imaginary = pinf_row(&call->operands[2], row);
        load_bit_reversed(pinf_row(&call->operands[0], row), half, real, imaginary);
        butterflies(turns, half, real, imaginary);
        untangle(turns, half, real, imaginary);
    }
    return PINF_OK;
}
