/* int8 depthwise convolution of any window: tiles of TILE pixels by one panel of 16 channels.
 *
 * A tap's weights are widened once, less their zero point, for all the tile's pixels. Half the
 * registers accumulate. With a channel multiplier, a table look-up repeats each input. */
#include "requantize.h"
#include "taps.h"

#ifdef __aarch64__
enum { TILE = 4 };
#else
enum { TILE = 2 };
#endif

enum { PANEL_CHANNELS = 16, PANEL_HEADER_BYTES = 192 };

typedef struct {
    tap_map map;
    output_grid grid;
    int16x8_t weight_zero_point;
    uint8x16_t sources; /* each channel's input, counted from `source` */
    rounding_kind rounding;
    const uint8_t *panel;
    uint8_t *output; /* the panel's channels in the row's first pixel */
    uint32_t source, count;
} layer;

PINF_INLINE void add_tap(const layer *conv, sum_row *sums, const int pixels, const tap_row *taps,
                         const uint8_t *weights, bool inner, bool repeats) {
    const int8x16_t stored = load_bytes(weights);
    const int16x8_t low = vsubq_s16(vmovl_s8(vget_low_s8(stored)), conv->weight_zero_point);
    const int16x8_t high = vsubq_s16(vmovl_s8(vget_high_s8(stored)), conv->weight_zero_point);
    UNROLLED
    for (int pixel = 0; pixel < pixels; pixel++) {
        int8x16_t values = load_bytes(tap_of(&conv->map, taps, pixel, inner));
        values = repeats ? pick_bytes(values, conv->sources) : values;
        const int16x8_t first = vmovl_s8(vget_low_s8(values));
        const int16x8_t second = vmovl_s8(vget_high_s8(values));
        sums[pixel][0] = add_low_products(sums[pixel][0], first, low);
        sums[pixel][1] = add_high_products(sums[pixel][1], first, low);
        sums[pixel][2] = add_low_products(sums[pixel][2], second, high);
        sums[pixel][3] = add_high_products(sums[pixel][3], second, high);
    }
}

PINF_INLINE void compute_tile(const layer *conv, uint32_t x, const int pixels, bool inner,
                              bool repeats) {
    const tap_map *map = &conv->map;
    sum_row sums[TILE];
    UNROLLED
    for (int i = 0; i < 4 * pixels; i++) {
        sums[i / 4][i % 4] = load_words(conv->panel + i % 4 * 16);
    }
    const uint8_t *weights = conv->panel + PANEL_HEADER_BYTES;
    uint32_t tap_y = 0;
    do {
        tap_row taps = taps_of(map, tap_y, x, conv->source, inner);
        const uint8_t *end = weights + map->geometry.columns.size * PANEL_CHANNELS;
        do {
            add_tap(conv, sums, pixels, &taps, weights, inner, repeats);
            next_tap(map, &taps, inner);
            weights += PANEL_CHANNELS;
        } while (weights != end);
    } while (++tap_y < map->geometry.rows.size);
    LOADS_STAY_BELOW();
    rescale_tile(sums, pixels, 4, (tile_scales){conv->panel + 64, 32, 64}, conv->rounding);
    const output_grid grid = conv->grid;
    const size_t step = map->output_pixel_bytes;
    const uint32_t count = conv->count;
    uint8_t *output = conv->output + x * step;
    UNROLLED
    for (int pixel = 0; pixel < pixels; pixel++) {
        store_bytes(output + pixel * step, to_bytes(sums[pixel], sums[pixel] + 2, &grid), count);
    }
}

PINF_INLINE void compute_row(const layer *conv, uint32_t x, uint32_t end, bool repeats) {
    for (; x + TILE <= end; x += TILE) {
        if (!repeats && is_inner(&conv->map, x, TILE)) {
            compute_tile(conv, x, TILE, true, false);
        } else {
            compute_tile(conv, x, TILE, false, repeats);
        }
    }
    for (; x < end; x++) {
        compute_tile(conv, x, 1, false, repeats);
    }
}

PINF_NOINLINE void compute_plain_row(const layer *conv, uint32_t begin, uint32_t end) {
    compute_row(conv, begin, end, false);
}

PINF_NOINLINE void compute_repeating_row(layer *conv, uint32_t begin, uint32_t end,
                                         uint32_t channel, uint32_t multiplier) {
    uint8_t sources[PANEL_CHANNELS];
    for (uint32_t i = 0, source = 0, left = multiplier - channel % multiplier; i < 16; i++) {
        sources[i] = (uint8_t)source;
        if (--left == 0) {
            source++;
            left = multiplier;
        }
    }
    conv->sources = vld1q_u8(sources);
    conv->source = channel / multiplier;
    compute_row(conv, begin, end, true);
}

int pinf_depthwise_i8_neon(const pinf_call *call, const pinf_window *window) {
    const pinf_integer_filter *filter = call->params;
    if (filter->geometry.rows.size > MOST_TAP_ROWS) {
        return pinf_depthwise_i8_portable(call, window);
    }
    const uint32_t multiplier = call->op->channels / filter->geometry.input_channels;
    layer conv;
    open_map(&conv.map, call, 1, filter->input_zero_point);
    conv.grid = grid_of(filter);
    conv.rounding = rounding_of(filter);
    conv.weight_zero_point = vdupq_n_s16(filter->weight_zero_point);
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        uint8_t *row = pinf_row(&call->operands[1], y);
        enter_row(&conv.map, y);
        conv.panel = window->weights;
        for (uint32_t c = window->channel_begin; c < window->channel_end; c += PANEL_CHANNELS) {
            conv.output = row + c;
            conv.source = c;
            conv.count = pinf_min(window->channel_end - c, PANEL_CHANNELS);
            if (multiplier == 1) {
                compute_plain_row(&conv, window->column_begin, window->column_end);
            } else {
                compute_repeating_row(&conv, window->column_begin, window->column_end, c,
                                      multiplier);
            }
            conv.panel += call->op->panel_bytes;
        }
    }
    return PINF_OK;
}
