/* Float pixels times panels of 8-bit weights. */
#include "hybrid_loops.h"

int pinf_check_hybrid_dense(const pinf_call *call) {
    const pinf_operator *op = call->op;
    const uint64_t depth = ((const pinf_hybrid_dense_params *)call->params)->depth;
    const uint64_t inputs = op->columns * depth, outputs = (uint64_t)op->columns * op->channels;
    const bool sound = pinf_has_operands(call, 1, 1) && depth && (inputs | outputs) <= INT32_MAX &&
                       pinf_has_rows(&call->operands[0], op->rows, inputs * sizeof(float)) &&
                       pinf_has_rows(&call->operands[1], op->rows, outputs * sizeof(float)) &&
                       op->panel_channels == PINF_HYBRID_LANES &&
                       op->panel_bytes == sizeof(pinf_hybrid_panel) + depth * PINF_HYBRID_LANES;
    return sound ? 0 : PINF_ERROR_MALFORMED;
}

/* A row of weights is widened once for all the tile's pixels. */
static void multiply(const pinf_hybrid_tile *tile, const pinf_hybrid_panel *panel,
                     float sums[][PINF_HYBRID_LANES]) {
    float totals[PINF_HYBRID_PIXELS][PINF_HYBRID_LANES];
    memset(totals, 0, sizeof totals);
    for (size_t k = 0; k < tile->depth; k++) {
        float weights[PINF_HYBRID_LANES];
        for (size_t lane = 0; lane < PINF_HYBRID_LANES; lane++) {
            weights[lane] =
                (float)panel->stored[k * PINF_HYBRID_LANES + lane] + (float)panel->offset[lane];
        }
        for (size_t pixel = 0; pixel < tile->pixels; pixel++) {
            const float input = tile->inputs[pixel][k];
            for (size_t lane = 0; lane < PINF_HYBRID_LANES; lane++) {
                totals[pixel][lane] += input * weights[lane];
            }
        }
    }
    memcpy(sums, totals, sizeof totals);
}

int pinf_hybrid_dense_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_hybrid_tile(call, window, multiply);
}
