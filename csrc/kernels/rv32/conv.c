/* Convolution. Whole tiles run in conv_tile.h. The same loop in C serves what is left: short tiles,
 * a matrix times a vector, which keeps 16 channels' sums, and weights that need correcting. */
#include "../scalar/conv.h"
#include "conv_tile.h"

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
            UNROLLED for (uint32_t lane = 0; lane < lanes; lane += 2) {
                const int32_t first = weights[lane * PINF_DEPTH_GROUP + k];
                const int32_t second = weights[(lane + 1) * PINF_DEPTH_GROUP + k];
                UNROLLED for (uint32_t i = 0; i < pixels; i++) {
                    /* In pairs, so that no instruction waits for the one just before it. */
                    __asm__ volatile("add %0, %0, %2\n add %1, %1, %3"
                                     : "+&r"(sums[lane * pixels + i]),
                                       "+r"(sums[(lane + 1) * pixels + i])
                                     : "r"(values[i] * first), "r"(values[i] * second));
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
PINF_INLINE void multiply_pixels(const pinf_tile *tile, uint32_t first, uint32_t pixels) {
    const int32_t *panel = tile->panels;
    for (uint32_t c = 0; c < tile->channels; c += LANES) {
        uint32_t sums[2 * LANES];
        UNROLLED for (uint32_t i = 0; i < LANES * pixels; i++) {
            sums[i] = (uint32_t)panel[i / pixels];
        }
        const int8_t *end = accumulate(tile->patches + first, (const int8_t *)(panel + 3 * LANES),
                                       tile->depth, pixels, LANES, sums);
        const pinf_limits range = pinf_limits_of(tile->call->params);
        const uint32_t left = tile->channels - c;
        int8_t *outputs[PINF_TILE_PIXELS];
        UNROLLED for (uint32_t i = 0; i < pixels; i++) {
            outputs[i] = tile->outputs[first + i] + c;
        }
        UNROLLED for (uint32_t lane = 0; lane < LANES; lane++) {
            if (lane > 0 && lane == left) {
                return;
            }
            const int32_t multiplier = panel[LANES + lane], shift = panel[2 * LANES + lane];
            UNROLLED for (uint32_t i = 0; i < pixels; i++) {
                outputs[i][lane] = (int8_t)pinf_finish_sum(sums[lane * pixels + i], multiplier,
                                                           shift, range, false);
            }
        }
        panel = (const void *)end;
    }
}

PINF_NOINLINE void multiply_four(const pinf_tile *tile) {
    const uint32_t whole = tile->channels / LANES, spare = tile->channels % LANES;
    const size_t panel_words = tile->call->op->panel_bytes / sizeof(int32_t);
    tile_job job;
    UNROLLED for (uint32_t i = 0; i < PINF_TILE_PIXELS; i++) {
        job.patches[i] = tile->patches[i];
        job.outputs[i] = tile->outputs[i];
    }
    const int32_t *last_panel = tile->panels + whole * panel_words;
    job.panels_end = last_panel;
    job.weight_bytes = LANES * tile->depth;
    job.rectifies = pinf_rectifies(tile->call->params);
    job.range = pinf_limits_of(tile->call->params);
    if (whole) {
        multiply_tile(&job, tile->panels);
    }
    if (!spare) {
        return;
    }
    /* The last panel's spare lanes must not reach the output. */
    int8_t values[PINF_TILE_PIXELS][LANES];
    for (uint32_t i = 0; i < PINF_TILE_PIXELS; i++) {
        job.outputs[i] = values[i];
    }
    job.panels_end = last_panel + panel_words;
    multiply_tile(&job, last_panel);
    for (uint32_t i = 0; i < PINF_TILE_PIXELS; i++) {
        memcpy(tile->outputs[i] + whole * LANES, values[i], spare);
    }
}

PINF_NOINLINE void multiply_two(const pinf_tile *tile) {
    multiply_pixels(tile, 0, 2);
}

PINF_NOINLINE void multiply_one(const pinf_tile *tile, uint32_t pixel) {
    multiply_pixels(tile, pixel, 1);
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

PINF_NOINLINE void sum_dense_panel(const pinf_tile *tile, const int32_t *panel, uint32_t *results) {
    uint32_t sums[DENSE_LANES];
    UNROLLED for (uint32_t i = 0; i < DENSE_LANES; i++) {
        sums[i] = (uint32_t)panel[i];
    }
    accumulate(tile->patches, (const int8_t *)(panel + 3 * DENSE_LANES), tile->depth, 1,
               DENSE_LANES, sums);
    UNROLLED for (uint32_t i = 0; i < DENSE_LANES; i++) {
        results[i] = sums[i];
    }
}

static void multiply_dense(pinf_tile *tile, uint32_t pixels) {
    const pinf_bounds bounds = tile->bounds;
    const int32_t *panel = tile->panels;
    int8_t *output = tile->outputs[pixels - 1];
    for (uint32_t left = tile->channels, lanes; left; left -= lanes) {
        uint32_t sums[DENSE_LANES];
        sum_dense_panel(tile, panel, sums);
        lanes = pinf_min(left, DENSE_LANES);
        for (uint32_t i = 0; i < lanes; i++) {
            const pinf_scaler scaler =
                pinf_scaler_of(panel[DENSE_LANES + i], panel[2 * DENSE_LANES + i]);
            *output++ = pinf_requantize((int32_t)sums[i], &scaler, &bounds);
        }
        panel += DENSE_LANES * (3 + tile->depth / 4);
    }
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
                           pinf_multiply_tile *multiply_any) {
    return pinf_scalar_conv(call, window, multiply_any);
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
