/* Float depthwise convolution of any window: tiles of 4 pixels by one panel of 8 channels. A tap's
 * weights are loaded once for eight accumulators, enough to hide a multiply-add's latency. */
#include "taps.h"

enum { TILE = 4, PANEL_CHANNELS = 8, TAP_BYTES = PANEL_CHANNELS * sizeof(float) };

typedef struct {
    tap_map map;
    float32x4_t low, high;
    const uint8_t *panel;
    uint8_t *output; /* the row's first pixel */
    size_t offset;   /* of the panel's channels in a pixel */
    uint32_t count;
} layer;

PINF_INLINE void compute_tile(const layer *conv, uint32_t x, const int pixels, bool inner) {
    const tap_map *map = &conv->map;
    float32x4_t sums[TILE][2];
    UNROLLED
    for (int i = 0; i < 2 * pixels; i++) {
        sums[i / 2][i % 2] = load_floats(conv->panel + i % 2 * 16);
    }
    const uint8_t *weights = conv->panel + TAP_BYTES;
    uint32_t tap_y = 0;
    do {
        tap_row taps = taps_of(map, tap_y, x, conv->offset, inner);
        const uint8_t *end = weights + map->geometry.columns.size * TAP_BYTES;
        do {
            const float32x4_t low = load_floats(weights), high = load_floats(weights + 16);
            UNROLLED
            for (int pixel = 0; pixel < pixels; pixel++) {
                const uint8_t *values = tap_of(map, &taps, pixel, inner);
                sums[pixel][0] = multiply_add(sums[pixel][0], load_floats(values), low);
                sums[pixel][1] = multiply_add(sums[pixel][1], load_floats(values + 16), high);
            }
            next_tap(map, &taps, inner);
            weights += TAP_BYTES;
        } while (weights != end);
    } while (++tap_y < map->geometry.rows.size);
    const float32x4_t low = conv->low, high = conv->high;
    const size_t step = map->output_pixel_bytes;
    const uint32_t count = conv->count;
    uint8_t *output = conv->output + conv->offset + x * step;
    UNROLLED
    for (int pixel = 0; pixel < pixels; pixel++) {
        store_floats(output + pixel * step, clamp_floats(sums[pixel][0], low, high),
                     clamp_floats(sums[pixel][1], low, high), count);
    }
}

PINF_NOINLINE void compute_row(const layer *conv, uint32_t x, uint32_t end) {
    for (; x + TILE <= end; x += TILE) {
        if (is_inner(&conv->map, x, TILE)) {
            compute_tile(conv, x, TILE, true);
        } else {
            compute_tile(conv, x, TILE, false);
        }
    }
    for (; x < end; x++) {
        compute_tile(conv, x, 1, false);
    }
}

int pinf_depthwise_f32_neon(const pinf_call *call, const pinf_window *window) {
    const pinf_float_filter *filter = call->params;
    if (filter->geometry.rows.size > MOST_TAP_ROWS) {
        return pinf_depthwise_f32_portable(call, window);
    }
    layer conv;
    open_map(&conv.map, call, sizeof(float), 0);
    conv.low = vdupq_n_f32(filter->low);
    conv.high = vdupq_n_f32(filter->high);
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        enter_row(&conv.map, y);
        conv.output = pinf_row(&call->operands[1], y);
        conv.panel = window->weights;
        for (uint32_t c = window->channel_begin; c < window->channel_end; c += PANEL_CHANNELS) {
            conv.offset = c * sizeof(float);
            conv.count = pinf_min(window->channel_end - c, PANEL_CHANNELS);
            compute_row(&conv, window->column_begin, window->column_end);
            conv.panel += call->op->panel_bytes;
        }
    }
    return PINF_OK;
}
