/* Pooling: 16 channels at a time for the maximum, and 4 for the average. */
#include "helium.h"

/* The taps of one output pixel that are inside the input. */
typedef struct {
    const pinf_operand *input;
    uint32_t first_row, rows, row_step;
    uint32_t offset, columns, column_step;
} footprint;

/* Below this many taps, multiplying by a 31-bit reciprocal divides every sum exactly. */
enum { MAX_RECIPROCAL_TAPS = 4000 };

PINF_INLINE void take_greatest(const footprint *taps, const pinf_integer_pool *pool, uint32_t begin,
                               uint32_t end, int8_t *output) {
    /* A window that is all padding gives 0. */
    int8_t least =
        (int8_t)(taps->rows && taps->columns ? pool->low : pinf_clamp(0, pool->low, 127));
    for (uint32_t c = begin; c < end; c += 16) {
        int8x16_t greatest = vdupq_n_s8(least);
        for (uint32_t i = 0, row = taps->first_row; i < taps->rows; i++, row += taps->row_step) {
            const int8_t *tap = (const int8_t *)pinf_row(taps->input, row) + taps->offset + c;
            for (uint32_t left = taps->columns; left; left--, tap += taps->column_step) {
                greatest = vmaxq_s8(greatest, vldrbq_s8(tap));
            }
        }
        greatest = vminq_s8(greatest, vdupq_n_s8((int8_t)pool->high));
        vstrbq_p_s8(output + c, greatest, vctp8q(end - c));
    }
}

PINF_INLINE int32x4_t divide(int32x4_t sums, uint32_t count, uint32_t reciprocal) {
    if (count >= MAX_RECIPROCAL_TAPS) {
        int32_t lanes[4];
        vstrwq_s32(lanes, sums);
        for (uint32_t i = 0; i < 4; i++) {
            lanes[i] = pinf_rounding_divide(lanes[i], (int32_t)count);
        }
        return vldrwq_s32(lanes);
    }
    uint32x4_t size = vaddq_n_u32(vreinterpretq_u32_s32(vabsq_s32(sums)), count / 2);
    size = vmulhq_u32(vaddq_u32(size, size), vdupq_n_u32(reciprocal));
    int32x4_t sign = vshrq_n_s32(sums, 31);
    return vsubq_s32(veorq_s32(vreinterpretq_s32_u32(size), sign), sign);
}

PINF_INLINE void take_average(const footprint *taps, const pinf_integer_pool *pool, uint32_t begin,
                              uint32_t end, int8_t *output) {
    uint32_t count = taps->rows * taps->columns;
    uint32_t reciprocal = count ? INT32_MAX / count + 1 : 0;
    for (uint32_t c = begin; c < end; c += 4) {
        int32x4_t sums = vdupq_n_s32(0);
        for (uint32_t i = 0, row = taps->first_row; i < taps->rows; i++, row += taps->row_step) {
            const int8_t *tap = (const int8_t *)pinf_row(taps->input, row) + taps->offset + c;
            for (uint32_t left = taps->columns; left; left--, tap += taps->column_step) {
                sums = vaddq_s32(sums, vldrbq_s32(tap));
            }
        }
        sums = vmaxq_s32(divide(sums, count, reciprocal), vdupq_n_s32(pool->low));
        vstrbq_p_s32(output + c, vminq_s32(sums, vdupq_n_s32(pool->high)), vctp32q(end - c));
    }
}

PINF_INLINE int run_pool(const pinf_call *call, const pinf_window *window, bool greatest) {
    const pinf_integer_pool pool = *(const pinf_integer_pool *)call->params;
    const pinf_slide *down = &pool.geometry.rows, *across = &pool.geometry.columns;
    const pinf_operand input = call->operands[0];
    const uint32_t channels = pool.geometry.input_channels;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        pinf_range rows = pinf_inside_taps(down, y, input.rows);
        int8_t *output = pinf_row(&call->operands[1], y);
        for (uint32_t x = window->column_begin; x < window->column_end; x++) {
            pinf_range columns = pinf_inside_taps(across, x, pool.geometry.input_columns);
            const footprint taps = {&input,
                                    pinf_tap_position(down, y, rows.begin),
                                    rows.end - rows.begin,
                                    down->dilation,
                                    pinf_tap_position(across, x, columns.begin) * channels,
                                    columns.end - columns.begin,
                                    across->dilation * channels};
            int8_t *pixel = output + x * channels;
            if (greatest) {
                take_greatest(&taps, &pool, window->channel_begin, window->channel_end, pixel);
            } else {
                take_average(&taps, &pool, window->channel_begin, window->channel_end, pixel);
            }
        }
    }
    return PINF_OK;
}

int pinf_max_pool_i8_helium(const pinf_call *call, const pinf_window *window) {
    return run_pool(call, window, true);
}

int pinf_average_pool_i8_helium(const pinf_call *call, const pinf_window *window) {
    return run_pool(call, window, false);
}
