/* int8 convolution with SDOT, in tiles of 4 pixels by 16 channels: two panels, 16 accumulators.
 *
 * A vector of a panel is four channels by four depths, and a vector of a patch is four such groups,
 * so SDOT by lane takes both as they lie. Sixteen depths are 64 SDOTs for 12 loads. */
#include "../neon/conv_i8.h"

enum { TILE = 4 };

PINF_INLINE int32x4_t add_lane(int32x4_t sums, int8x16_t weights, int8x16_t values, int lane) {
    return lane == 0   ? vdotq_laneq_s32(sums, weights, values, 0)
           : lane == 1 ? vdotq_laneq_s32(sums, weights, values, 1)
           : lane == 2 ? vdotq_laneq_s32(sums, weights, values, 2)
                       : vdotq_laneq_s32(sums, weights, values, 3);
}

PINF_INLINE void add_groups(sum_row *sums, const int rows, const int columns,
                            const uint8_t *const *patches, size_t depth, const uint8_t **weights,
                            const int groups, int bits) {
    int8x16_t values[TILE];
    UNROLLED
    for (int row = 0; row < rows; row++) {
        values[row] = load_bytes(patches[row] + depth);
    }
    UNROLLED
    for (int i = 0; i < groups * columns / 2; i++) {
        const int group = i / (columns / 2), panel = i % (columns / 2);
        const int8x16_t low = load_weights(weights[panel], group, 0, bits);
        const int8x16_t high = load_weights(weights[panel], group, 1, bits);
        UNROLLED
        for (int row = 0; row < rows; row++) {
            sums[row][2 * panel] = add_lane(sums[row][2 * panel], low, values[row], group);
            sums[row][2 * panel + 1] = add_lane(sums[row][2 * panel + 1], high, values[row], group);
        }
    }
    weights[0] += groups * 4 * bits;
    weights[1] += groups * 4 * bits;
}

PINF_INLINE void multiply_tile(const layer *conv, size_t pixel, channel_span channels,
                               const int rows, const int columns, int bits) {
    const uint8_t *patches[TILE];
    sum_row sums[TILE];
    UNROLLED
    for (int i = 0; i < rows * columns; i++) {
        const int row = i / columns, column = i % columns;
        patches[row] = conv->batch.patches[pixel + row];
        sums[row][column] = bits == 8 ? load_bias(conv, channels.panel, column) : vdupq_n_s32(0);
    }
    const uint8_t *first = channels.panel + PANEL_HEADER_BYTES;
    const uint8_t *weights[2] = {first, first + (columns == 4 ? conv->panel_bytes : 0)};
    const size_t end = 4 * (size_t)conv->groups, whole = end / 16 * 16;
    for (size_t depth = 0; depth < whole; depth += 16) {
        add_groups(sums, rows, columns, patches, depth, weights, 4, bits);
    }
    for (size_t depth = whole; bits > 2 && depth < end; depth += 32 / bits) {
        add_groups(sums, rows, columns, patches, depth, weights, 8 / bits, bits);
    }
    finish_tile(conv, sums, rows, columns, pixel, channels, bits);
}

PINF_INLINE void multiply_panels(const layer *conv, channel_span channels, const int columns,
                                 int bits) {
    const size_t count = conv->batch.count;
    size_t pixel = 0;
    for (; pixel + 1 < count; pixel += TILE) {
        multiply_tile(conv, pixel, channels, TILE, columns, bits);
    }
    if (pixel < count) {
        multiply_tile(conv, pixel, channels, 1, columns, bits);
    }
}

PINF_INLINE void multiply_batch(const layer *conv, channel_span channels, int bits) {
    if (channels.count > PANEL_CHANNELS) {
        multiply_panels(conv, channels, 4, bits);
    } else {
        multiply_panels(conv, channels, 2, bits);
    }
}

DEFINE_BATCH_KERNEL(8)
DEFINE_BATCH_KERNEL(4)
DEFINE_BATCH_KERNEL(2)

int pinf_conv_i8_4x16_dotprod(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, TILE, 2 * PANEL_CHANNELS, multiply_batch_8);
}

int pinf_conv_narrow_4x16_dotprod(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, TILE, 2 * PANEL_CHANNELS, NARROW_BATCH_KERNEL(call));
}
