/* What the int8 convolutions share: weights of any width, their zero point, and a tile's end. */
#ifndef PINF_NEON_CONV_I8_H
#define PINF_NEON_CONV_I8_H

#include "batch.h"
#include "requantize.h"

enum { PANEL_CHANNELS = 8, PANEL_HEADER_BYTES = 96, BLOCK_BYTES = 32 };

typedef struct {
    pixel_batch batch;
    /* What the weights' zero point adds to each sum of a pixel. */
    int32_t offsets[BATCH_PIXELS];
    output_grid grid;
    rounding_kind rounding;
    int32_t weight_zero_point;
    size_t panel_bytes, steps_offset;
    uint32_t groups; /* of four depths; sub-byte weights fill whole blocks */
} layer;

/* The channels of a tile: one panel or two. */
typedef struct {
    const uint8_t *panel;
    size_t first;
    uint32_t count;
} channel_span;

PINF_INLINE void open_layer(layer *conv, pixel_source *source, const pinf_call *call,
                            const pinf_window *window) {
    const pinf_integer_filter *filter = call->params;
    const uint32_t depth = pinf_depth(&filter->geometry);
    conv->grid = grid_of(filter);
    conv->rounding = rounding_of(filter);
    conv->weight_zero_point = filter->weight_zero_point;
    conv->panel_bytes = call->op->panel_bytes;
    conv->steps_offset = PANEL_HEADER_BYTES + PANEL_CHANNELS * pinf_channel_bytes(call->op, depth);
    conv->groups = pinf_round_up(depth, 32 / call->op->weight_bits) / 4;
    open_source(source, call, window, 1, filter->input_zero_point);
    /* The padding weights' products cancel only if the offset sums the same bytes, and past the
     * end of a pixel another thread may be writing. */
    source->gathers |= conv->weight_zero_point && depth % 4;
}

/* Zero but for its first `groups` words. */
PINF_INLINE int8x16_t first_groups(int8x16_t values, uint32_t groups) {
    const uint32x4_t lanes = {0, 1, 2, 3};
    return vandq_s8(values, vreinterpretq_s8_u32(vcltq_u32(lanes, vdupq_n_u32(groups))));
}

static inline void find_offsets(layer *conv, uint32_t begin, uint32_t end) {
    for (uint32_t pixel = begin; pixel < end; pixel++) {
        const uint8_t *patch = conv->batch.patches[pixel];
        int32x4_t sums = vdupq_n_s32(0);
        uint32_t left = conv->groups;
        for (; left > 4; left -= 4, patch += 16) {
            sums = vpadalq_s16(sums, vpaddlq_s8(load_bytes(patch)));
        }
        sums = vpadalq_s16(sums, vpaddlq_s8(first_groups(load_bytes(patch), left)));
        sums = add_pairs(sums, sums);
        const uint32_t sum = (uint32_t)vgetq_lane_s32(add_pairs(sums, sums), 0);
        conv->offsets[pixel] = (int32_t)(0 - sum * (uint32_t)conv->weight_zero_point);
    }
}

/* Four channels by four depths: half `half` of group `group` from `weights` on. */
PINF_INLINE int8x16_t load_weights(const uint8_t *weights, int group, int half, int bits) {
    const int sharing = 8 / bits;
    const uint8x16_t fields = vld1q_u8(weights + group / sharing * BLOCK_BYTES + half * 16);
    return vreinterpretq_s8_u8(fields << (uint8_t)(8 - bits * (group % sharing + 1))) >>
           (int8_t)(8 - bits);
}

PINF_INLINE int32x4_t load_bias(const layer *conv, const uint8_t *panel, int column) {
    return load_words(panel + column / 2 * conv->panel_bytes + column % 2 * 16);
}

/* Sub-byte sums start from zero, since they are multiplied by their steps before the bias. */
PINF_INLINE void apply_steps(const layer *conv, sum_row *sums, const int rows, const int columns,
                             const uint8_t *panel) {
    UNROLLED
    for (int column = 0; column < columns; column++) {
        const uint16x8_t both =
            vmovl_u8(vld1_u8(panel + column / 2 * conv->panel_bytes + conv->steps_offset));
        const int32x4_t steps =
            vreinterpretq_s32_u32(vmovl_u16(column % 2 ? vget_high_u16(both) : vget_low_u16(both)));
        const int32x4_t bias = load_bias(conv, panel, column);
        UNROLLED
        for (int row = 0; row < rows; row++) {
            sums[row][column] = vmlaq_s32(bias, sums[row][column], steps);
        }
    }
}

PINF_INLINE void apply_offsets(const int32_t *offsets, sum_row *sums, const int rows,
                               const int columns) {
    UNROLLED
    for (int row = 0; row < rows; row++) {
        const int32x4_t offset = vld1q_dup_s32(offsets + row);
        UNROLLED
        for (int column = 0; column < columns; column++) {
            sums[row][column] = vaddq_s32(sums[row][column], offset);
        }
    }
}

PINF_INLINE void store_tile(uint8_t *const *outputs, const int8x16_t *bytes, const int rows,
                            const int columns, size_t first, uint32_t count) {
    UNROLLED
    for (int row = 0; row < rows; row++) {
        if (columns == 4) {
            store_bytes(outputs[row] + first, bytes[row], count);
        } else {
            const int8x16_t pair = bytes[row / 2];
            store_half(outputs[row] + first, row % 2 ? vget_high_s8(pair) : vget_low_s8(pair),
                       count);
        }
    }
}

/* Rescales and stores the sums of `rows` pixels from `pixel` on. Those of 8-bit weights have their
 * bias already. */
PINF_INLINE void finish_tile(const layer *conv, sum_row *sums, const int rows, const int columns,
                             size_t pixel, channel_span channels, int bits) {
    LOADS_STAY_BELOW();
    if (bits < 8) {
        apply_steps(conv, sums, rows, columns, channels.panel);
    } else if (!USUALLY(!conv->weight_zero_point)) {
        apply_offsets(conv->offsets + pixel, sums, rows, columns);
    }
    const tile_scales scales = {channels.panel + 32, conv->panel_bytes, 32};
    rescale_tile(sums, rows, columns, scales, conv->rounding);
    int8x16_t bytes[4];
    UNROLLED
    for (int i = 0; i < (rows * columns + 3) / 4; i++) {
        bytes[i] = columns == 4 ? to_bytes(sums[i], sums[i] + 2, &conv->grid)
                                : to_bytes(sums[2 * i], sums[2 * i + (rows > 1)], &conv->grid);
    }
    uint8_t *const *outputs = conv->batch.outputs + pixel;
    if (USUALLY(channels.count == 4u * columns)) {
        store_tile(outputs, bytes, rows, columns, channels.first, 4 * columns);
    } else {
        store_tile(outputs, bytes, rows, columns, channels.first, channels.count);
    }
}

/* Computes a batch's pixels for some channels. */
typedef void batch_kernel(const layer *conv, const channel_span *channels);

PINF_INLINE void each_span(const layer *conv, const pinf_window *window, uint32_t width,
                           batch_kernel *kernel) {
    const uint32_t total = window->channel_end - window->channel_begin;
    channel_span channels = {window->weights, 0, 0};
    for (; channels.first < total; channels.first += width) {
        channels.count = pinf_min(total - (uint32_t)channels.first, width);
        kernel(conv, &channels);
        channels.panel += width / PANEL_CHANNELS * conv->panel_bytes;
    }
}

/* For kernels that read patches unpacked, `tile` pixels by `width` channels at a time. */
static inline int convolve(const pinf_call *call, const pinf_window *window, uint32_t tile,
                           uint32_t width, batch_kernel *kernel) {
    layer conv;
    pixel_source source;
    open_layer(&conv, &source, call, window);
    const uint32_t limit = batch_limit(&source, tile);
    while (source.left > 0) {
        conv.batch.count = 0;
        add_pixels(&source, &conv.batch, limit, tile);
        if (conv.weight_zero_point) {
            find_offsets(&conv, 0, pinf_round_up(conv.batch.count, tile));
        }
        each_span(&conv, window, width, kernel);
    }
    return PINF_OK;
}

/* The including file's `multiply_batch`, as a function for each width of weights. */
#define DEFINE_BATCH_KERNEL(bits)                                                                  \
    PINF_NOINLINE void multiply_batch_##bits(const layer *conv, const channel_span *channels) {    \
        multiply_batch(conv, *channels, bits);                                                     \
    }
#define NARROW_BATCH_KERNEL(call)                                                                  \
    ((call)->op->weight_bits == 4 ? multiply_batch_4 : multiply_batch_2)

#endif
