/* Float pixels times panels of 8-bit weights: the walk over tiles, shared with tuned kernels.
 * Each sum runs in depth order whatever its tile, so that threads and budgets do not change it. */
#ifndef PINF_HYBRID_LOOPS_H
#define PINF_HYBRID_LOOPS_H

#include "../../core/kernel.h"
#include "float_math.h"

enum { PINF_HYBRID_LANES = 16, PINF_HYBRID_PIXELS = 6 };

typedef struct {
    float bias[PINF_HYBRID_LANES], scale[PINF_HYBRID_LANES];
    int32_t offset[PINF_HYBRID_LANES];
    int8_t stored[];
} pinf_hybrid_panel;

typedef struct {
    const float *inputs[PINF_HYBRID_PIXELS]; /* pixels that do not exist repeat the last */
    float *outputs[PINF_HYBRID_PIXELS];
    uint32_t pixels, depth;
} pinf_hybrid_tile;

typedef void pinf_hybrid_sums(const pinf_hybrid_tile *tile, const pinf_hybrid_panel *panel,
                              float sums[][PINF_HYBRID_LANES]);

PINF_INLINE void pinf_hybrid_panels(const pinf_call *call, const pinf_window *window,
                                    const pinf_hybrid_tile *tile, pinf_hybrid_sums *multiply) {
    const pinf_hybrid_dense_params params = *(const pinf_hybrid_dense_params *)call->params;
    const uint8_t *weights = window->weights;
    for (uint32_t first = window->channel_begin; first < window->channel_end;
         first += PINF_HYBRID_LANES, weights += call->op->panel_bytes) {
        const pinf_hybrid_panel *panel = (const void *)weights;
        const uint32_t lanes = pinf_min(PINF_HYBRID_LANES, window->channel_end - first);
        float sums[PINF_HYBRID_PIXELS][PINF_HYBRID_LANES];
        multiply(tile, panel, sums);
        for (uint32_t pixel = 0; pixel < tile->pixels; pixel++) {
            float *output = tile->outputs[pixel] + first;
            for (uint32_t lane = 0; lane < lanes; lane++) {
                const float value = sums[pixel][lane] * panel->scale[lane] + panel->bias[lane];
                output[lane] = pinf_clip(value, params.low, params.high);
            }
        }
    }
}

PINF_INLINE int pinf_each_hybrid_tile(const pinf_call *call, const pinf_window *window,
                                      pinf_hybrid_sums *multiply) {
    const uint32_t depth = ((const pinf_hybrid_dense_params *)call->params)->depth;
    pinf_hybrid_tile tile = {{NULL}, {NULL}, 0, depth};
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        const float *input = pinf_row(&call->operands[0], y);
        float *output = pinf_row(&call->operands[1], y);
        for (uint32_t x = window->column_begin; x < window->column_end; x++) {
            for (uint32_t pixel = tile.pixels; pixel < PINF_HYBRID_PIXELS; pixel++) {
                tile.inputs[pixel] = input + (size_t)x * depth;
            }
            tile.outputs[tile.pixels++] = output + (size_t)x * call->op->channels;
            const bool is_last = y + 1 == window->row_end && x + 1 == window->column_end;
            if (tile.pixels == PINF_HYBRID_PIXELS || is_last) {
                pinf_hybrid_panels(call, window, &tile, multiply);
                tile.pixels = 0;
            }
        }
    }
    return PINF_OK;
}

#endif
