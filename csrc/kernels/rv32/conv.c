/* Convolution: 4 pixels by 4 channels, over panels of 4 x 4 weights.
 *
 * RV32IMC has no multiply-add and no SIMD, so a product costs two instructions, and all that is
 * left to save is loads. Sixteen sums, four activations, a weight and five pointers fill the
 * registers: 40 instructions for 16 products. A matrix times a vector keeps 16 channels' sums
 * instead. */
#include "../scalar/conv.h"

enum { LANES = 4, DENSE_LANES = 16 };

#define UNROLLED _Pragma("GCC unroll 16")

/* Adds onto sums[lane * pixels + pixel], and gives the end of the weights. */
PINF_INLINE const int8_t *accumulate(const int8_t *const *patches, const int8_t *weights,
                                     uint32_t depth, uint32_t pixels, uint32_t lanes,
                                     uint32_t *sums) {
    const int8_t *next[PINF_TILE_PIXELS];
    UNROLLED for (uint32_t i = 0; i < pixels; i++) {
        next[i] = patches[i];
    }
    const int8_t *end = weights + lanes * depth;
    do {
        UNROLLED for (uint32_t k = 0; k < PINF_DEPTH_GROUP; k++) {
            int32_t values[PINF_TILE_PIXELS];
            UNROLLED for (uint32_t i = 0; i < pixels; i++) {
                values[i] = next[i][k];
            }
            UNROLLED for (uint32_t lane = 0; lane < lanes; lane++) {
                const int32_t weight = weights[lane * PINF_DEPTH_GROUP + k];
                UNROLLED for (uint32_t i = 0; i < pixels; i++) {
                    sums[lane * pixels + i] += (uint32_t)(values[i] * weight);
                    PINF_KEEP_ORDER(sums[lane * pixels + i]);
                }
            }
        }
        UNROLLED for (uint32_t i = 0; i < pixels; i++) {
            next[i] += PINF_DEPTH_GROUP;
        }
        weights += lanes * PINF_DEPTH_GROUP;
    } while (weights != end);
    return weights;
}

/* Pixels [first, first + pixels) of a tile. */
PINF_INLINE void multiply_pixels(const pinf_tile *tile, uint32_t first, uint32_t pixels,
                                 uint32_t lanes) {
    const int32_t *panel = tile->panels;
    for (uint32_t c = 0; c < tile->channels; c += lanes) {
        uint32_t sums[16];
        UNROLLED for (uint32_t i = 0; i < lanes * pixels; i++) {
            sums[i] = (uint32_t)panel[i / pixels];
        }
        const int8_t *end = accumulate(tile->patches + first, (const int8_t *)(panel + 3 * lanes),
                                       tile->depth, pixels, lanes, sums);
        /* Values that the loop has no registers for are loaded after it. */
        __asm__ volatile("" ::: "memory");
        const pinf_bounds bounds = tile->bounds;
        const uint32_t left = tile->channels - c;
        int8_t *outputs[PINF_TILE_PIXELS];
        UNROLLED for (uint32_t i = 0; i < pixels; i++) {
            outputs[i] = tile->outputs[first + i] + c;
        }
        UNROLLED for (uint32_t lane = 0; lane < lanes; lane++) {
            if (lane > 0 && lane == left) {
                return;
            }
            const int32_t multiplier = panel[lanes + lane], shift = panel[2 * lanes + lane];
            const pinf_scaler scaler = lanes == DENSE_LANES
                                           ? pinf_scaler_of(multiplier, shift)
                                           : pinf_shrinking_scaler(multiplier, shift);
            UNROLLED for (uint32_t i = 0; i < pixels; i++) {
                outputs[i][lane] =
                    pinf_requantize((int32_t)sums[lane * pixels + i], &scaler, &bounds);
            }
        }
        panel = (const void *)end;
    }
}

PINF_NOINLINE void multiply_four(const pinf_tile *tile) {
    multiply_pixels(tile, 0, 4, LANES);
}

PINF_NOINLINE void multiply_two(const pinf_tile *tile) {
    multiply_pixels(tile, 0, 2, LANES);
}

PINF_NOINLINE void multiply_one(const pinf_tile *tile, uint32_t pixel) {
    multiply_pixels(tile, pixel, 1, LANES);
}

static void multiply(pinf_tile *tile, uint32_t pixels) {
    if (pixels == PINF_TILE_PIXELS) {
        multiply_four(tile);
    }
    if (pixels & 2) {
        multiply_two(tile);
    }
    if (pixels & 1) {
        multiply_one(tile, pixels - 1);
    }
}

static void multiply_dense(pinf_tile *tile, uint32_t pixels) {
    (void)pixels;
    multiply_pixels(tile, 0, 1, DENSE_LANES);
}

PINF_NOINLINE void sum_panel(const pinf_tile *tile, const int8_t *weights, int32_t *results) {
    uint32_t sums[LANES * PINF_TILE_PIXELS];
    UNROLLED for (uint32_t i = 0; i < LANES * PINF_TILE_PIXELS; i++) {
        sums[i] = 0;
    }
    accumulate(tile->patches, weights, tile->depth, PINF_TILE_PIXELS, LANES, sums);
    UNROLLED for (uint32_t i = 0; i < LANES * PINF_TILE_PIXELS; i++) {
        results[i] = (int32_t)sums[i];
    }
}

static void multiply_in_general(pinf_tile *tile, uint32_t pixels) {
    pinf_multiply_in_general(tile, pixels, LANES, sum_panel);
}

PINF_NOINLINE int convolve(const pinf_call *call, const pinf_window *window,
                           pinf_multiply_tile *multiply_tile) {
    return pinf_scalar_conv(call, window, multiply_tile);
}

int pinf_conv_i8_4x4_rv32(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, multiply);
}

int pinf_conv_i8_dense_rv32(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, multiply_dense);
}

int pinf_conv_i8_general_rv32(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, multiply_in_general);
}

int pinf_conv_i8_narrow_rv32(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, multiply_in_general);
}
