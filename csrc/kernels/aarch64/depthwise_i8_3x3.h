/* The int8 side of slide_3x3.h. The including file supplies CHANNELS, `column`, load_column,
 * load_weight_column and add_column. */

enum { ELEMENT_BYTES = 1, PANEL_CHANNELS = 16, PANEL_HEADER_BYTES = 192 };

typedef struct {
    column weights[3];
    const uint8_t *bias;
    output_grid grid;
    rounding_kind rounding;
    uint32_t count;
} channel_block;

PINF_INLINE void open_block(channel_block *block, const pinf_integer_filter *filter,
                            const uint8_t *panel, uint32_t lane, uint8_t filler[16]) {
    block->bias = panel + 4 * lane;
    block->grid = grid_of(filter);
    block->rounding = rounding_of(filter);
    UNROLLED
    for (int tap = 0; tap < 3; tap++) {
        const uint8_t *top = panel + PANEL_HEADER_BYTES + tap * PANEL_CHANNELS + lane;
        block->weights[tap] =
            load_weight_column(top, 3 * PANEL_CHANNELS, filter->weight_zero_point);
    }
    memset(filler, filter->input_zero_point, 16);
}

PINF_INLINE void store_output(const channel_block *block, uint8_t *output, column left,
                              column middle, column right) {
    sum_row sums[1];
    UNROLLED
    for (int i = 0; i < CHANNELS / 4; i++) {
        sums[0][i] = load_words(block->bias + 16 * i);
    }
    add_column(sums[0], left, block->weights[0]);
    add_column(sums[0], middle, block->weights[1]);
    add_column(sums[0], right, block->weights[2]);
    LOADS_STAY_BELOW();
    rescale_tile(sums, 1, CHANNELS / 4, (tile_scales){block->bias + 64, 32, 64}, block->rounding);
    if (CHANNELS == 16) {
        store_bytes(output, to_bytes(sums[0], sums[0] + 2, &block->grid), block->count);
    } else {
        store_half(output, to_half(sums[0], &block->grid), block->count);
    }
}

#include "../neon/slide_3x3.h"
