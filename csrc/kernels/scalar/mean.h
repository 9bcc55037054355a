/* Global average pooling: four channels' sums stay in registers over all the adjacent rows. */
#ifndef PINF_SCALAR_MEAN_H
#define PINF_SCALAR_MEAN_H

#include "../mean.h"

PINF_INLINE void pinf_sum_pixels(const int8_t *pixel, size_t bytes, size_t channels, uint32_t lanes,
                                 int32_t *sums) {
    uint32_t first = 0, second = 0, third = 0, fourth = 0;
    const int8_t *end = pixel + bytes;
    do {
        first += (uint32_t)pixel[0];
        second += (uint32_t)pixel[1];
        third += (uint32_t)pixel[2];
        fourth += (uint32_t)pixel[3];
        pixel += channels;
    } while (pixel != end);
    const uint32_t totals[4] = {first, second, third, fourth};
#pragma GCC unroll 4
    for (uint32_t i = 0; i < 4; i++) {
        if (i < lanes) {
            sums[i] = pinf_wrapping_add(sums[i], (int32_t)totals[i]);
        }
    }
}

PINF_INLINE int pinf_scalar_mean(const pinf_call *call, const pinf_window *window) {
    const pinf_integer_mean mean = *(const pinf_integer_mean *)call->params;
    const pinf_operand *input = &call->operands[0];
    const uint32_t begin = window->channel_begin, end = window->channel_end;
    const size_t channels = call->op->channels;
    int32_t *sums = (void *)call->operands[2].data;
    for (uint32_t c = begin; window->row_begin == 0 && c < end; c++) {
        sums[c] = mean.start;
    }
    for (uint32_t y = window->row_begin, rows; y < window->row_end; y += rows) {
        rows = pinf_adjacent_rows(input, y, window->row_end - y);
        const int8_t *pixels = pinf_row(input, y);
        const size_t bytes = (size_t)rows * input->row_bytes;
        for (uint32_t c = begin; c < end; c += 4) {
            pinf_sum_pixels(pixels + c, bytes, channels, end - c, sums + c);
        }
    }
    int8_t *output = (int8_t *)call->operands[1].data;
    for (uint32_t c = begin; window->row_end == call->op->rows && c < end; c++) {
        output[c] = (int8_t)pinf_finish_mean(&mean, sums[c]);
    }
    return PINF_OK;
}

#endif
