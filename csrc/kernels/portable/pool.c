/* Portable pooling. Channels are the inner loop, in blocks, so that compilers vectorize it. */
#include "../filter.h"

enum { BLOCK = 32 };

typedef union {
    int32_t whole[BLOCK];
    float real[BLOCK];
} block;

static int check_pool(const pinf_call *call, uint32_t element_bytes) {
    const pinf_geometry *geometry = call->params;
    int traits = pinf_check_geometry(call, geometry, element_bytes);
    return call->op->channels == geometry->input_channels ? traits : PINF_ERROR_MALFORMED;
}

PINF_INLINE void take_tap(block *totals, const void *values, uint32_t count, uint32_t bytes,
                          bool greatest, bool first) {
    for (uint32_t i = 0; i < count; i++) {
        if (bytes == sizeof(float)) {
            float value = ((const float *)values)[i], total = totals->real[i];
            totals->real[i] = !greatest ? total + value : first || value > total ? value : total;
        } else {
            int32_t value = bytes == 1 ? ((const int8_t *)values)[i] : ((const int16_t *)values)[i];
            int32_t total = totals->whole[i];
            totals->whole[i] = !greatest                ? pinf_wrapping_add(total, value)
                               : first || value > total ? value
                                                        : total;
        }
    }
}

PINF_INLINE void store(const void *params, const block *totals, int32_t divisor, uint32_t count,
                       uint32_t bytes, void *output) {
    const pinf_float_filter *real = params;
    const pinf_integer_pool *whole = params;
    for (uint32_t i = 0; i < count; i++) {
        if (bytes == sizeof(float)) {
            float value = divisor > 1 ? totals->real[i] / (float)divisor : totals->real[i];
            value = value < real->low ? real->low : value;
            ((float *)output)[i] = value > real->high ? real->high : value;
            continue;
        }
        int32_t value =
            divisor > 1 ? pinf_rounding_divide(totals->whole[i], divisor) : totals->whole[i];
        value = pinf_clamp(value, whole->low, whole->high);
        if (bytes == 1) {
            ((int8_t *)output)[i] = (int8_t)value;
        } else {
            ((int16_t *)output)[i] = (int16_t)value;
        }
    }
}

PINF_INLINE void pool_block(const pinf_call *call, uint32_t y, uint32_t x, uint32_t channel,
                            uint32_t count, uint32_t bytes, bool greatest) {
    const pinf_geometry *geometry = call->params;
    size_t channels = geometry->input_channels;
    pinf_range inside = pinf_inside_taps(&geometry->columns, x, geometry->input_columns);
    block totals = {{0}};
    int32_t taps = 0;
    for (uint32_t tap_y = 0; tap_y < geometry->rows.size; tap_y++) {
        const uint8_t *row = pinf_tap_row(&call->operands[0], geometry, y, tap_y);
        for (uint32_t tap = inside.begin; row && tap < inside.end; tap++, taps++) {
            size_t at = pinf_tap_position(&geometry->columns, x, tap) * channels + channel;
            take_tap(&totals, row + at * bytes, count, bytes, greatest, taps == 0);
        }
    }
    uint8_t *output = pinf_row(&call->operands[1], y);
    store(call->params, &totals, greatest ? 1 : taps, count, bytes,
          output + (x * channels + channel) * bytes);
}

PINF_INLINE int pool(const pinf_call *call, const pinf_window *window, uint32_t bytes,
                     bool greatest) {
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        for (uint32_t x = window->column_begin; x < window->column_end; x++) {
            for (uint32_t c = window->channel_begin; c < window->channel_end; c += BLOCK) {
                pool_block(call, y, x, c, pinf_min(window->channel_end - c, BLOCK), bytes,
                           greatest);
            }
        }
    }
    return PINF_OK;
}

#define DEFINE_POOL(name, bytes, greatest)                                                         \
    int pinf_check_##name(const pinf_call *call) {                                                 \
        return check_pool(call, bytes);                                                            \
    }                                                                                              \
    int pinf_##name##_portable(const pinf_call *call, const pinf_window *window) {                 \
        return pool(call, window, bytes, greatest);                                                \
    }

DEFINE_POOL(max_pool_i8, 1, true)
DEFINE_POOL(max_pool_i16, 2, true)
DEFINE_POOL(max_pool_f32, 4, true)
DEFINE_POOL(average_pool_i8, 1, false)
DEFINE_POOL(average_pool_i16, 2, false)
DEFINE_POOL(average_pool_f32, 4, false)
