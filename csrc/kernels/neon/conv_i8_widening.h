/* int8 convolution with no dot product: tiles of TILE pixels by one panel of 8 channels.
 *
 * Four depths of a pixel, repeated, meet two channels' weights in a widening multiply, and a
 * pairwise add takes the 16-bit products into 32 bits: two could overflow 16. Out-of-order cores
 * run the two on different pipes. A pixel has four accumulators, so the tile is 4 pixels with
 * AArch64's 32 registers and 2 with Armv7's 16. */
#include "conv_i8.h"

#ifdef __aarch64__
enum { TILE = 4 };
#else
enum { TILE = 2 };
#endif

/* Each channel has two lanes, for the first two depths of a group and for the last two. */
typedef int32x4_t paired_row[4];

/* These are assembly because compilers turn the load into a load and a copy, or claim that it is
 * aligned, and put each add right after its multiply, where in-order cores stall. */
#ifdef __aarch64__
typedef int8x16_t repeated;
#define LOAD_REPEATED "ld1r {%0.4s}, [%1], #4"
#define MULTIPLY_AND_ADD                                                                           \
    "smull %4.8h, %8.8b, %10.8b\n"                                                                 \
    "smull2 %5.8h, %8.16b, %10.16b\n"                                                              \
    "smull %6.8h, %9.8b, %10.8b\n"                                                                 \
    "smull2 %7.8h, %9.16b, %10.16b\n"                                                              \
    "sadalp %0.4s, %4.8h\n"                                                                        \
    "sadalp %1.4s, %5.8h\n"                                                                        \
    "sadalp %2.4s, %6.8h\n"                                                                        \
    "sadalp %3.4s, %7.8h"
#else
typedef int8x8_t repeated;
#define LOAD_REPEATED "vld1.32 {%P0[]}, [%1]!"
#define MULTIPLY_AND_ADD                                                                           \
    "vmull.s8 %q4, %e8, %P10\n"                                                                    \
    "vmull.s8 %q5, %f8, %P10\n"                                                                    \
    "vmull.s8 %q6, %e9, %P10\n"                                                                    \
    "vmull.s8 %q7, %f9, %P10\n"                                                                    \
    "vpadal.s16 %q0, %q4\n"                                                                        \
    "vpadal.s16 %q1, %q5\n"                                                                        \
    "vpadal.s16 %q2, %q6\n"                                                                        \
    "vpadal.s16 %q3, %q7"
#endif

/* The next group of a patch, in every word. */
PINF_INLINE repeated next_group(const uint8_t **patch) {
    repeated values;
    __asm__ volatile(LOAD_REPEATED : "=w"(values), "+r"(*patch));
    return values;
}

PINF_INLINE void add_group(paired_row sums, int8x16_t low, int8x16_t high, repeated values) {
    int16x8_t products[4];
    __asm__ volatile(MULTIPLY_AND_ADD
                     : "+w"(sums[0]), "+w"(sums[1]), "+w"(sums[2]), "+w"(sums[3]),
                       "=&w"(products[0]), "=&w"(products[1]), "=&w"(products[2]),
                       "=&w"(products[3])
                     : "w"(low), "w"(high), "w"(values));
}

PINF_INLINE void add_groups(paired_row *sums, const int rows, const uint8_t **patches,
                            const uint8_t *weights, const int groups, int bits) {
    UNROLLED
    for (int group = 0; group < groups; group++) {
        const int8x16_t low = load_weights(weights, group, 0, bits);
        const int8x16_t high = load_weights(weights, group, 1, bits);
        repeated values[TILE];
        UNROLLED
        for (int row = 0; row < rows; row++) {
            values[row] = next_group(&patches[row]);
        }
        UNROLLED
        for (int row = 0; row < rows; row++) {
            add_group(sums[row], low, high, values[row]);
        }
    }
}

PINF_INLINE void multiply_tile(const layer *conv, size_t pixel, channel_span channels,
                               const int rows, int bits) {
    const uint8_t *patches[TILE];
    paired_row paired[TILE];
    UNROLLED
    for (int row = 0; row < rows; row++) {
        patches[row] = conv->batch.patches[pixel + row];
        UNROLLED
        for (int i = 0; i < 4; i++) {
            paired[row][i] = vdupq_n_s32(0);
        }
    }
    const uint8_t *weights = channels.panel + PANEL_HEADER_BYTES;
    const int stride = bits == 2 ? 4 : 2;
    const uint8_t *end = weights + conv->groups / stride * (size_t)(stride * 4 * bits);
    for (; weights != end; weights += stride * 4 * bits) {
        add_groups(paired, rows, patches, weights, stride, bits);
    }
    if (bits == 8 && conv->groups % 2) {
        add_groups(paired, rows, patches, weights, 1, bits);
    }
    sum_row sums[TILE];
    UNROLLED
    for (int i = 0; i < 2 * rows; i++) {
        const int row = i / 2, column = i % 2;
        sums[row][column] = add_pairs(paired[row][2 * column], paired[row][2 * column + 1]);
        if (bits == 8) {
            sums[row][column] =
                vaddq_s32(sums[row][column], load_bias(conv, channels.panel, column));
        }
    }
    finish_tile(conv, sums, rows, 2, pixel, channels, bits);
}

PINF_INLINE void multiply_batch(const layer *conv, channel_span channels, int bits) {
    const size_t count = conv->batch.count;
    size_t pixel = 0;
    for (; pixel + TILE <= count; pixel += TILE) {
        multiply_tile(conv, pixel, channels, TILE, bits);
    }
    for (; pixel < count; pixel++) {
        multiply_tile(conv, pixel, channels, 1, bits);
    }
}

DEFINE_BATCH_KERNEL(8)
DEFINE_BATCH_KERNEL(4)
DEFINE_BATCH_KERNEL(2)

int pinf_conv_i8_neon(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, TILE, PANEL_CHANNELS, multiply_batch_8);
}

int pinf_conv_narrow_neon(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, TILE, PANEL_CHANNELS, NARROW_BATCH_KERNEL(call));
}
