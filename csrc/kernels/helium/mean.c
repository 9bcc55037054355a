/* Global average pooling. Eight channels are summed in 16 bits, 256 pixels at most at a time. */
#include "../mean.h"
#include "helium.h"

enum { LANES = 8, MAX_PIXELS = 256 };

PINF_INLINE void add_pixels(int32_t *sums, const int8_t *pixel, uint32_t step, uint32_t pixels,
                            uint32_t lanes) {
    int16x8_t total = vdupq_n_s16(0);
    for (; pixels; pixels--, pixel += step) {
        total = vaddq_s16(total, vldrbq_s16(pixel));
    }
    int16_t totals[LANES];
    vstrhq_s16(totals, total);
    for (uint32_t i = 0; i < lanes; i += 4) {
        mve_pred16_t live = vctp32q(lanes - i);
        int32x4_t sum = vaddq_s32(vldrwq_z_s32(sums + i, live), vldrhq_s32(totals + i));
        vstrwq_p_s32(sums + i, sum, live);
    }
}

int pinf_mean_i8_helium(const pinf_call *call, const pinf_window *window) {
    const pinf_integer_mean mean = *(const pinf_integer_mean *)call->params;
    const uint32_t begin = window->channel_begin, end = window->channel_end;
    const uint32_t step = call->op->channels;
    int32_t *sums = (void *)call->operands[2].data;
    for (uint32_t c = begin; window->row_begin == 0 && c < end; c++) {
        sums[c] = mean.start;
    }
    for (uint32_t y = window->row_begin, rows; y < window->row_end; y += rows) {
        rows = pinf_adjacent_rows(&call->operands[0], y, window->row_end - y);
        const int8_t *first = pinf_row(&call->operands[0], y);
        for (uint32_t x = 0, pixels = rows * call->op->columns; x < pixels; x += MAX_PIXELS) {
            for (uint32_t c = begin; c < end; c += LANES) {
                add_pixels(sums + c, first + x * step + c, step, pinf_min(pixels - x, MAX_PIXELS),
                           pinf_min(end - c, LANES));
            }
        }
    }
    int8_t *output = (void *)call->operands[1].data;
    for (uint32_t c = begin; window->row_end == call->op->rows && c < end; c++) {
        output[c] = (int8_t)pinf_finish_mean(&mean, sums[c]);
    }
    return PINF_OK;
}
