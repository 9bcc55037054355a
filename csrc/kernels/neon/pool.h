/* Pooling and global means, 32 bytes of floats or 16 of int8 at a time, with totals in registers.
 */
#include "../mean.h"
#include "requantize.h"

/* Up to here a float reciprocal divides exactly: its error stays below half of 1 / taps. */
enum { MOST_POOL_ROWS = 64, MOST_POOL_TAPS = 4096 };

/* The taps of one output that lie inside the input. */
typedef struct {
    const uint8_t *rows[MOST_POOL_ROWS];
    uint32_t row_count, column_count;
    size_t first, step; /* bytes to the first tap in a row, and between taps */
} pool_taps;

#define EACH_TAP(taps, offset, values)                                                             \
    for (uint32_t row = 0; row < (taps)->row_count; row++)                                         \
        for (const uint8_t *values = (taps)->rows[row] + (taps)->first + (offset),                 \
                           *end = values + (taps)->column_count * (taps)->step;                    \
             values != end; values += (taps)->step)

PINF_INLINE void add_bytes(int32x4_t sums[4], int8x16_t values) {
    const int16x8_t low = vmovl_s8(vget_low_s8(values)), high = vmovl_s8(vget_high_s8(values));
    sums[0] = vaddw_s16(sums[0], vget_low_s16(low));
    sums[1] = vaddw_s16(sums[1], vget_high_s16(low));
    sums[2] = vaddw_s16(sums[2], vget_low_s16(high));
    sums[3] = vaddw_s16(sums[3], vget_high_s16(high));
}

/* Halves go away from zero. The extra 0.5 keeps every quotient clear of a whole number. */
PINF_INLINE int32x4_t rounding_divide(int32x4_t sums, uint32_t count) {
    const float32x4_t values = vcvtq_f32_s32(sums);
    const float32x4_t half =
        vbslq_f32(vdupq_n_u32(0x80000000u), values, vdupq_n_f32((float)(count / 2) + 0.5f));
    return vcvtq_s32_f32(vmulq_n_f32(vaddq_f32(values, half), 1.0f / (float)count));
}

PINF_INLINE void pool_bytes(const pinf_integer_pool *pool, const pool_taps *taps, size_t offset,
                            uint8_t *output, uint32_t count, bool greatest) {
    const output_grid grid = make_grid(0, pool->low, pool->high);
    const uint32_t total = taps->row_count * taps->column_count;
    if (greatest) {
        int8x16_t best = vdupq_n_s8(total ? INT8_MIN : 0);
        EACH_TAP(taps, offset, values) {
            best = vmaxq_s8(best, load_bytes(values));
        }
        store_bytes(output, vminq_s8(vmaxq_s8(best, grid.low), grid.high), count);
        return;
    }
    int32x4_t sums[4] = {{0}, {0}, {0}, {0}};
    EACH_TAP(taps, offset, values) {
        add_bytes(sums, load_bytes(values));
    }
    UNROLLED
    for (int i = 0; i < 4; i++) {
        sums[i] = rounding_divide(sums[i], total ? total : 1);
    }
    store_bytes(output, to_bytes(sums, sums + 2, &grid), count);
}

PINF_INLINE void pool_floats(const pinf_float_filter *pool, const pool_taps *taps, size_t offset,
                             uint8_t *output, uint32_t count, bool greatest) {
    const uint32_t total = taps->row_count * taps->column_count;
    float32x4_t first = vdupq_n_f32(greatest && total ? -__builtin_inff() : 0), second = first;
    EACH_TAP(taps, offset, values) {
        const float32x4_t a = load_floats(values), b = load_floats(values + 16);
        first = greatest ? vmaxq_f32(first, a) : vaddq_f32(first, a);
        second = greatest ? vmaxq_f32(second, b) : vaddq_f32(second, b);
    }
    if (!greatest && total) {
        first = vmulq_n_f32(first, 1.0f / (float)total);
        second = vmulq_n_f32(second, 1.0f / (float)total);
    }
    const float32x4_t low = vdupq_n_f32(pool->low), high = vdupq_n_f32(pool->high);
    store_floats(output, clamp_floats(first, low, high), clamp_floats(second, low, high), count);
}

PINF_INLINE void find_rows(pool_taps *taps, const pinf_call *call, uint32_t y) {
    const pinf_geometry *geometry = call->params;
    taps->row_count = 0;
    for (uint32_t tap = 0; tap < geometry->rows.size; tap++) {
        const uint8_t *row = pinf_tap_row(&call->operands[0], geometry, y, tap);
        taps->rows[taps->row_count] = row;
        taps->row_count += row != NULL;
    }
}

PINF_INLINE int pool(const pinf_call *call, const pinf_window *window, uint32_t bytes,
                     bool greatest, pinf_compute *portable) {
    const pinf_geometry geometry = *(const pinf_geometry *)call->params;
    const size_t pixel_bytes = (size_t)geometry.input_channels * bytes;
    if (geometry.rows.size > MOST_POOL_ROWS || pinf_taps(&geometry) > MOST_POOL_TAPS) {
        return portable(call, window);
    }
    const uint32_t width = bytes == 1 ? 16 : 8;
    pool_taps taps;
    taps.step = geometry.columns.dilation * pixel_bytes;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        uint8_t *row = pinf_row(&call->operands[1], y);
        find_rows(&taps, call, y);
        for (uint32_t x = window->column_begin; x < window->column_end; x++) {
            const pinf_range inside =
                pinf_inside_taps(&geometry.columns, x, geometry.input_columns);
            taps.column_count = inside.end - inside.begin;
            taps.first = pinf_tap_position(&geometry.columns, x, inside.begin) * pixel_bytes;
            for (uint32_t c = window->channel_begin; c < window->channel_end; c += width) {
                const uint32_t count = pinf_min(window->channel_end - c, width);
                const size_t offset = (size_t)c * bytes;
                uint8_t *output = row + x * pixel_bytes + offset;
                if (bytes == 1) {
                    pool_bytes(call->params, &taps, offset, output, count, greatest);
                } else {
                    pool_floats(call->params, &taps, offset, output, count, greatest);
                }
            }
        }
    }
    return PINF_OK;
}

int pinf_max_pool_i8_neon(const pinf_call *call, const pinf_window *window) {
    return pool(call, window, 1, true, pinf_max_pool_i8_portable);
}

int pinf_average_pool_i8_neon(const pinf_call *call, const pinf_window *window) {
    return pool(call, window, 1, false, pinf_average_pool_i8_portable);
}

int pinf_max_pool_f32_neon(const pinf_call *call, const pinf_window *window) {
    return pool(call, window, sizeof(float), true, pinf_max_pool_f32_portable);
}

int pinf_average_pool_f32_neon(const pinf_call *call, const pinf_window *window) {
    return pool(call, window, sizeof(float), false, pinf_average_pool_f32_portable);
}

/* The sums of 16 channels over the window's rows. */
PINF_INLINE void sum_bytes(const pinf_call *call, const pinf_window *window, uint32_t channel,
                           int32_t totals[16]) {
    int32x4_t sums[4] = {{0}, {0}, {0}, {0}};
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        const uint8_t *values = (const uint8_t *)pinf_row(&call->operands[0], y) + channel;
        for (uint32_t x = 0; x < call->op->columns; x++, values += call->op->channels) {
            add_bytes(sums, load_bytes(values));
        }
    }
    UNROLLED
    for (int i = 0; i < 4; i++) {
        vst1q_s32(totals + 4 * i, sums[i]);
    }
}

int pinf_mean_i8_neon(const pinf_call *call, const pinf_window *window) {
    const pinf_integer_mean mean = *(const pinf_integer_mean *)call->params;
    const bool starts = window->row_begin == 0, ends = window->row_end == call->op->rows;
    int32_t *sums = (void *)call->operands[2].data;
    int8_t *output = (void *)call->operands[1].data;
    for (uint32_t first = window->channel_begin; first < window->channel_end; first += 16) {
        int32_t totals[16];
        sum_bytes(call, window, first, totals);
        const uint32_t end = first + pinf_min(window->channel_end - first, 16);
        for (uint32_t c = first; c < end; c++) {
            sums[c] = pinf_wrapping_add(starts ? mean.start : sums[c], totals[c - first]);
            if (ends) {
                output[c] = (int8_t)pinf_finish_mean(&mean, sums[c]);
            }
        }
    }
    return PINF_OK;
}

int pinf_mean_f32_neon(const pinf_call *call, const pinf_window *window) {
    const pinf_mean_f32_params *bounds = call->params;
    const float32x4_t low = vdupq_n_f32(bounds->low), high = vdupq_n_f32(bounds->high);
    const float share = 1.0f / ((float)call->op->rows * (float)call->op->columns);
    for (uint32_t c = window->channel_begin; c < window->channel_end; c += 8) {
        float *sums = (float *)(void *)call->operands[1].data + c;
        float32x4_t first = vdupq_n_f32(0), second = first;
        if (window->row_begin > 0) {
            first = load_floats(sums);
            second = load_floats(sums + 4);
        }
        for (uint32_t y = window->row_begin; y < window->row_end; y++) {
            const float *values = (const float *)pinf_row(&call->operands[0], y) + c;
            for (uint32_t x = 0; x < call->op->columns; x++, values += call->op->channels) {
                first = vaddq_f32(first, load_floats(values));
                second = vaddq_f32(second, load_floats(values + 4));
            }
        }
        if (window->row_end == call->op->rows) {
            first = clamp_floats(vmulq_n_f32(first, share), low, high);
            second = clamp_floats(vmulq_n_f32(second, share), low, high);
        }
        store_floats(sums, first, second, pinf_min(window->channel_end - c, 8));
    }
    return PINF_OK;
}
