/* Products with the large matrices of language models: the layout, which pinf_matrix_layout
 * describes, and the walk over panels and rows that every ISA shares.
 *
 * A row's result must not depend on the rows beside it. So all of a kernel's tiles add a channel's
 * terms in the same order, with the same roundings. */
#ifndef PINF_DENSE_H
#define PINF_DENSE_H

#include "../core/kernel.h"

enum {
    PINF_DENSE_LANES = 16, /* channels in a panel */
    PINF_BLOCK_DEPTH = 32,
    PINF_BLOCK_QUADS = 8,
    PINF_QUAD_BYTES = 64,
    PINF_SCALES_BYTES = 32,
    PINF_DENSE_MOST_ROWS = 8,            /* in a tile */
    PINF_DENSE_STREAMS = 4,              /* panels that a single row reads at once */
    PINF_DENSE_INPUT_BYTES = 256 * 1024, /* of rows that pass a panel together, and stay cached */
    PINF_DENSE_LINE = 64
};

/* 32 activations. Any byte may be in `stored`, but results are exact only within -127..127. */
typedef struct {
    int8_t stored[PINF_BLOCK_DEPTH];
    float scale;
    int32_t total; /* of `stored` */
} pinf_block;

typedef struct {
    const uint8_t *weights; /* the panel, after its bias */
    const float *bias;      /* 16 values; zeros if the matrix has none */
    uint32_t bits, depth, blocks, group_blocks;
    uint8_t *scratch;
    bool prepared; /* whether the kernel's `prepare` has seen this panel */
    uint32_t rows;
    const void *inputs[PINF_DENSE_MOST_ROWS]; /* rows that do not exist repeat the last */
    float *outputs[PINF_DENSE_MOST_ROWS];     /* each takes 16 floats, even if it does not exist */
    /* Only pinf_each_dense_vector gives more than one panel, and `outputs` are then by panel. */
    uint32_t panels;
    size_t weights_apart, bias_apart; /* from one of them to the next, in bytes and in floats */
} pinf_dense_tile;

/* Calls a function with the width of a tile's group-wise weights as a constant. */
#define PINF_FOR_WIDTH(function, tile)                                                             \
    ((tile)->bits == 4   ? function(tile, 4)                                                       \
     : (tile)->bits == 5 ? function(tile, 5)                                                       \
     : (tile)->bits == 6 ? function(tile, 6)                                                       \
                         : function(tile, 8))

typedef void pinf_dense_step(const pinf_dense_tile *tile);

PINF_INLINE uint32_t pinf_count_blocks(uint32_t depth) {
    return (depth - 1) / PINF_BLOCK_DEPTH + 1;
}

PINF_INLINE uint32_t pinf_block_bytes(uint32_t bits) {
    return bits * PINF_QUAD_BYTES;
}

/* What the stored fields of narrow weights are raised by. */
PINF_INLINE int32_t pinf_weight_offset(uint32_t bits) {
    return bits == 8 ? 0 : 1 << (bits - 1);
}

/* Byte `at` of a block's quad, as a signed weight. */
PINF_INLINE int32_t pinf_block_weight(const uint8_t *block, uint32_t bits, size_t quad, size_t at) {
    if (bits == 8) {
        return (int8_t)block[quad * PINF_QUAD_BYTES + at];
    }
    int32_t field = block[quad / 2 * PINF_QUAD_BYTES + at] >> (quad % 2 * 4) & 15;
    if (bits == 5) {
        field |= (block[4 * PINF_QUAD_BYTES + at] >> quad & 1) << 4;
    } else if (bits == 6) {
        field |= (block[(4 + quad / 4) * PINF_QUAD_BYTES + at] >> (quad % 4 * 2) & 3) << 4;
    }
    return field - pinf_weight_offset(bits);
}

PINF_INLINE float pinf_float_of_word(uint32_t word) {
    float value;
    memcpy(&value, &word, sizeof value);
    return value;
}

/* A finite float16. No step is a subnormal float, which vector units may flush to zero. */
PINF_INLINE float pinf_group_scale(const uint8_t *scales, size_t lane) {
    const uint32_t half = ((const uint16_t *)(const void *)scales)[lane];
    const uint32_t exponent = half >> 10 & 31;
    const uint32_t steps = (half & 0x3FF) | (exponent ? 0x400 : 0);
    const uint32_t step_exponent = (exponent ? exponent : 1) + 127 - 25;
    return (float)steps * pinf_float_of_word((half & 0x8000) << 16 | step_exponent << 23);
}

/* A weight of a float32 or bfloat16 panel. */
PINF_INLINE float pinf_float_weight(const uint8_t *weights, uint32_t bits, size_t k, size_t lane) {
    const uint32_t *words = (const uint32_t *)(const void *)weights;
    if (bits == 32) {
        return pinf_float_of_word(words[k * PINF_DENSE_LANES + lane]);
    }
    const uint32_t pair = words[k * 8 + lane % 8];
    return pinf_float_of_word(lane < 8 ? pair << 16 : pair & 0xFFFF0000u);
}

/* The address may lie past the weights: a prefetch never faults. */
PINF_INLINE void pinf_prefetch(const uint8_t *base, size_t ahead) {
#if defined(__GNUC__)
    __builtin_prefetch((const void *)((uintptr_t)base + ahead));
#else
    (void)base, (void)ahead;
#endif
}

PINF_INLINE void pinf_dense_describe(pinf_dense_tile *tile, const pinf_call *call,
                                     const pinf_window *window) {
    const pinf_matrix_layout *layout = call->params;
    tile->bits = call->op->weight_bits;
    tile->depth = layout->depth;
    tile->blocks = pinf_count_blocks(layout->depth);
    tile->group_blocks = layout->group_blocks;
    tile->scratch = window->scratch;
    tile->prepared = false;
    tile->rows = tile->panels = 1;
    tile->weights_apart = tile->bias_apart = 0;
}

PINF_INLINE void pinf_dense_select(pinf_dense_tile *tile, const pinf_call *call,
                                   const uint8_t *panel) {
    static const float no_bias[PINF_DENSE_LANES] = {0};
    const bool biased = ((const pinf_matrix_layout *)call->params)->biased;
    tile->bias = biased ? (const float *)(const void *)panel : no_bias;
    tile->bias_apart = biased ? tile->weights_apart / sizeof(float) : 0;
    tile->weights = biased ? panel + sizeof no_bias : panel;
}

/* One panel times the rows from `begin` to `end`. Each tile fetches a share of the next panel. */
PINF_INLINE void pinf_dense_rows(const pinf_call *call, pinf_dense_tile *tile, uint32_t channel,
                                 uint32_t lanes, uint32_t begin, uint32_t end, uint32_t tile_rows,
                                 pinf_dense_step *multiply) {
    float spare[PINF_DENSE_MOST_ROWS][PINF_DENSE_LANES];
    const uint32_t tiles = (end - begin - 1) / tile_rows + 1;
    const size_t share = tiles > 1 ? call->op->panel_bytes / tiles + 1 : 0;
    size_t fetched = call->op->panel_bytes, wanted = fetched;
    for (uint32_t first = begin; first < end; first += tile_rows) {
        tile->rows = pinf_min(tile_rows, end - first);
        for (uint32_t i = 0; i < tile_rows; i++) {
            const uint32_t row = first + pinf_min(i, tile->rows - 1);
            float *output = (float *)pinf_row(&call->operands[1], row) + channel;
            tile->inputs[i] = pinf_row(&call->operands[0], row);
            tile->outputs[i] = i < tile->rows && lanes == PINF_DENSE_LANES ? output : spare[i];
        }
        for (wanted += share; fetched < wanted; fetched += PINF_DENSE_LINE) {
            pinf_prefetch(tile->weights, fetched);
        }
        multiply(tile);
        for (uint32_t i = 0; lanes < PINF_DENSE_LANES && i < tile->rows; i++) {
            float *output = (float *)pinf_row(&call->operands[1], first + i) + channel;
            memcpy(output, spare[i], lanes * sizeof(float));
        }
    }
}

/* Calls `multiply` on tiles of at most `tile_rows` rows by one panel. Where more than two rows
 * share a panel, `prepare`, unless it is NULL, first gets to unpack the panel into scratch. */
PINF_INLINE int pinf_each_dense_tile(const pinf_call *call, const pinf_window *window,
                                     uint32_t tile_rows, pinf_dense_step *prepare,
                                     pinf_dense_step *multiply) {
    const uint32_t at_once =
        (PINF_DENSE_INPUT_BYTES / call->operands[0].row_bytes / tile_rows + 1) * tile_rows;
    pinf_dense_tile tile;
    pinf_dense_describe(&tile, call, window);
    for (uint32_t begin = window->row_begin; begin < window->row_end; begin += at_once) {
        const uint32_t end = pinf_min(begin + at_once, window->row_end);
        const uint8_t *panel = window->weights;
        tile.prepared = prepare && end - begin > 2;
        for (uint32_t channel = window->channel_begin; channel < window->channel_end;
             channel += PINF_DENSE_LANES, panel += call->op->panel_bytes) {
            const uint32_t lanes = pinf_min(PINF_DENSE_LANES, window->channel_end - channel);
            pinf_dense_select(&tile, call, panel);
            if (tile.prepared) {
                prepare(&tile);
            }
            pinf_dense_rows(call, &tile, channel, lanes, begin, end, tile_rows, multiply);
        }
    }
    return PINF_OK;
}

/* Whether a window has so few rows that it waits for memory, not for its multiplies. */
PINF_INLINE bool pinf_is_vector(const pinf_window *window) {
    return window->row_end - window->row_begin <= 2;
}

/* Calls `multiply` on tiles of one row by a panel from each of several stretches of the weights.
 * It should visit them in turn, a few cache lines at a time. A core's prefetcher keeps few lines of
 * any one stream in flight, so several streams together arrive much faster. */
PINF_INLINE int pinf_each_dense_vector(const pinf_call *call, const pinf_window *window,
                                       pinf_dense_step *multiply) {
    const uint32_t channels = window->channel_end - window->channel_begin;
    const uint32_t stretch = (channels - 1) / (PINF_DENSE_LANES * PINF_DENSE_STREAMS) + 1;
    const uint32_t apart = stretch * PINF_DENSE_LANES, rest = channels % PINF_DENSE_LANES;
    float spare[PINF_DENSE_LANES];
    pinf_dense_tile tile;
    pinf_dense_describe(&tile, call, window);
    tile.weights_apart = (size_t)stretch * call->op->panel_bytes;
    for (uint32_t i = 0; i < stretch; i++) {
        pinf_dense_select(&tile, call, window->weights + (size_t)i * call->op->panel_bytes);
        for (uint32_t row = window->row_begin; row < window->row_end; row++) {
            float *output = (float *)pinf_row(&call->operands[1], row) + window->channel_begin;
            tile.inputs[0] = pinf_row(&call->operands[0], row);
            tile.panels = 0;
            for (uint32_t first = i * PINF_DENSE_LANES; first < channels; first += apart) {
                tile.outputs[tile.panels++] = first == channels - rest ? spare : output + first;
            }
            multiply(&tile);
            if (tile.outputs[tile.panels - 1] == spare) {
                memcpy(output + channels - rest, spare, rest * sizeof(float));
            }
        }
    }
    return PINF_OK;
}

/* Quantizes 32 floats, as graph/ops/dense.py defines it. */
typedef void pinf_block_quantizer(const float *values, pinf_block *block);

/* `peak` is the bits of the block's largest magnitude. Gives what to multiply the values by, or 0
 * if the block is to hold zeros. */
PINF_INLINE float pinf_set_block_scale(pinf_block *block, uint32_t peak) {
    enum { LEAST = (127 - 100) << 23, INFINITE = 255 << 23 };
    block->scale = pinf_float_of_word(peak) * (1.0f / 127);
    return peak >= LEAST && peak < INFINITE ? 127 / pinf_float_of_word(peak) : 0;
}

PINF_INLINE int pinf_each_block(const pinf_call *call, const pinf_window *window,
                                pinf_block_quantizer *quantize) {
    const uint32_t depth = ((const pinf_quantize_blocks_params *)call->params)->depth;
    const uint32_t whole = depth / PINF_BLOCK_DEPTH, rest = depth % PINF_BLOCK_DEPTH;
    for (uint32_t row = window->row_begin; row < window->row_end; row++) {
        const float *values = pinf_row(&call->operands[0], row);
        pinf_block *blocks = pinf_row(&call->operands[1], row);
        for (uint32_t i = 0; i < whole; i++, values += PINF_BLOCK_DEPTH) {
            quantize(values, &blocks[i]);
        }
        if (rest) {
            float padded[PINF_BLOCK_DEPTH];
            memset(padded, 0, sizeof padded);
            memcpy(padded, values, rest * sizeof(float));
            quantize(padded, &blocks[whole]);
        }
    }
    return PINF_OK;
}

#endif
