/* Convolution on cores without SIMD: hands an ISA's loops four pixels' patches at a time.
 *
 * A 1x1 window is read where it lies; any other is copied to scratch first. Tiles run on across
 * rows, so narrow images waste nothing. Weights come in groups of 4 along the depth. */
#ifndef PINF_SCALAR_CONV_H
#define PINF_SCALAR_CONV_H

#include "patch.h"
#include "requantize.h"

enum { PINF_TILE_PIXELS = 4, PINF_DEPTH_GROUP = 4, PINF_MOST_LANES = 4 };

typedef struct {
    const int8_t *patches[PINF_TILE_PIXELS];
    int8_t *outputs[PINF_TILE_PIXELS];
    const pinf_call *call;
    const int32_t *panels;
    int8_t *unpacked; /* room for a panel of sub-byte weights as int8 */
    uint32_t depth;   /* with its padding */
    uint32_t channels;
    pinf_bounds bounds;
} pinf_tile;

/* Computes all the window's channels for the first `pixels` of a tile. */
typedef void pinf_multiply_tile(pinf_tile *tile, uint32_t pixels);

/* The products of a whole tile with one panel's int8 weights, as sums[lane][pixel]. */
typedef void pinf_sum_panel(const pinf_tile *tile, const int8_t *weights, int32_t *sums);

/* Moves each field to the top of a byte, a word at a time. Sums are scaled down afterwards. */
PINF_INLINE void pinf_unpack_panel(const pinf_word *fields, uint32_t lanes, uint32_t depth,
                                   uint32_t bits, pinf_word *weights) {
    const uint32_t mask = pinf_repeat_byte(0xFF00 >> bits);
    for (const pinf_word *end = weights + lanes * depth / 4; weights != end;
         weights += lanes * 8 / bits) {
#pragma GCC unroll 4
        for (uint32_t lane = 0; lane < lanes; lane++) {
            const uint32_t word = *fields++;
#pragma GCC unroll 4
            for (uint32_t block = 0; block < 8 / bits; block++) {
                weights[block * lanes + lane] = word << (8 - bits - block * bits) & mask;
            }
        }
    }
}

/* For weights that have a zero point or fewer than 8 bits. A short tile repeats its first pixel. */
PINF_INLINE void pinf_multiply_in_general(pinf_tile *tile, uint32_t pixels, uint32_t lanes,
                                          pinf_sum_panel *sum_panel) {
    const pinf_operator *op = tile->call->op;
    const int32_t weight_zero =
        ((const pinf_integer_filter *)tile->call->params)->weight_zero_point;
    const pinf_bounds bounds = tile->bounds;
    const uint32_t spare_bits = 8u - op->weight_bits;
    uint32_t excess[PINF_TILE_PIXELS] = {0};
    for (uint32_t i = 0; i < PINF_TILE_PIXELS; i++) {
        const int8_t *patch = tile->patches[i] = tile->patches[i < pixels ? i : 0];
        for (uint32_t k = 0; weight_zero && k < tile->depth; k += PINF_DEPTH_GROUP) {
            excess[i] += (uint32_t)(patch[k] + patch[k + 1] + patch[k + 2] + patch[k + 3]);
        }
        excess[i] *= (uint32_t)weight_zero;
    }
    const int32_t *panel = tile->panels;
    for (uint32_t c = 0; c < tile->channels; c += lanes, panel += op->panel_bytes / 4) {
        const int8_t *weights = (const int8_t *)(panel + 3 * lanes);
        const uint8_t *steps = (const uint8_t *)weights + lanes * tile->depth * op->weight_bits / 8;
        if (op->weight_bits == 4) {
            pinf_unpack_panel((const void *)weights, lanes, tile->depth, 4, (void *)tile->unpacked);
        } else if (op->weight_bits == 2) {
            pinf_unpack_panel((const void *)weights, lanes, tile->depth, 2, (void *)tile->unpacked);
        }
        int32_t sums[PINF_MOST_LANES * PINF_TILE_PIXELS];
        sum_panel(tile, op->weight_bits == 8 ? weights : tile->unpacked, sums);
        for (uint32_t lane = 0; lane < pinf_min(lanes, tile->channels - c); lane++) {
            const pinf_scaler scaler = pinf_scaler_of(panel[lanes + lane], panel[2 * lanes + lane]);
            const uint32_t bias = (uint32_t)panel[lane];
            const uint32_t step = op->weight_bits == 8 ? 1 : steps[lane];
            for (uint32_t i = 0; i < pixels; i++) {
                int32_t products = sums[lane * PINF_TILE_PIXELS + i] >> spare_bits;
                uint32_t sum = bias + step * (uint32_t)products - excess[i];
                tile->outputs[i][c + lane] = pinf_requantize((int32_t)sum, &scaler, &bounds);
            }
        }
    }
}

PINF_INLINE int pinf_scalar_conv(const pinf_call *call, const pinf_window *window,
                                 pinf_multiply_tile *multiply) {
    const pinf_integer_filter *filter = call->params;
    const pinf_geometry *geometry = &filter->geometry;
    const pinf_operator *op = call->op;
    const bool pointwise = pinf_is_pointwise(call);
    const uint32_t room = pointwise ? 0 : pinf_patch_room(pinf_depth(geometry));
    const uint32_t patches =
        op->rows == 1 ? pinf_min(op->columns, PINF_TILE_PIXELS) : PINF_TILE_PIXELS;
    const uint32_t group_mask = pinf_packed_group(op) - 1;
    pinf_tile tile;
    tile.depth = (pinf_depth(geometry) + group_mask) & ~group_mask;
    uint32_t unpacked_bytes = op->weight_bits == 8 ? 0 : op->panel_channels * tile.depth;
    if (op->scratch_bytes < patches * room + unpacked_bytes) {
        return PINF_ERROR_MALFORMED;
    }
    tile.call = call;
    tile.panels = (const void *)window->weights;
    tile.unpacked = (int8_t *)window->scratch + patches * room;
    tile.channels = window->channel_end - window->channel_begin;
    tile.bounds = pinf_bounds_of(filter->output_zero_point, filter->low, filter->high);

    const size_t apart = geometry->columns.stride * geometry->input_channels;
    uint32_t pixels = 0;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        const int8_t *input = pinf_row(call->operands, pointwise ? y * geometry->rows.stride : 0);
        int8_t *output = (int8_t *)pinf_row(&call->operands[1], y) + window->channel_begin;
        for (uint32_t x = window->column_begin; x < window->column_end; x++) {
            tile.outputs[pixels] = output + x * op->channels;
            if (pointwise) {
                tile.patches[pixels] = input + x * apart;
            } else {
                uint8_t *patch = window->scratch + pixels * room;
                pinf_copy_patch(call, y, x, patch);
                tile.patches[pixels] = (const int8_t *)patch;
            }
            if (++pixels == PINF_TILE_PIXELS) {
                multiply(&tile, pixels);
                pixels = 0;
            }
        }
    }
    if (pixels) {
        multiply(&tile, pixels);
    }
    return pinf_finish_filter(call, window);
}

#endif
