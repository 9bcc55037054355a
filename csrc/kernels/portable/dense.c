/* Products with the large matrices of language models, and lookup in the same panels. */
#include "../dense.h"

enum { TILE_ROWS = 4, DEEPEST = 1 << 24, QUAD_DEPTH = 4 };

static bool is_grouped(uint32_t bits) {
    return bits == 4 || bits == 5 || bits == 6 || bits == 8;
}

static bool panels_are_sound(const pinf_call *call) {
    const pinf_matrix_layout *layout = call->params;
    const uint32_t bits = call->op->weight_bits;
    uint32_t bytes = layout->biased ? PINF_DENSE_LANES * sizeof(float) : 0;
    if (layout->depth - 1 >= DEEPEST) {
        return false;
    }
    if (bits == 16 || bits == 32) {
        bytes += layout->depth * PINF_DENSE_LANES * (bits / 8);
    } else if (is_grouped(bits) && layout->group_blocks) {
        const uint32_t blocks = pinf_count_blocks(layout->depth);
        const uint32_t groups = (blocks - 1) / layout->group_blocks + 1;
        bytes += blocks * pinf_block_bytes(bits) + groups * PINF_SCALES_BYTES;
    } else {
        return false;
    }
    return call->op->panel_channels == PINF_DENSE_LANES && call->op->panel_bytes == bytes;
}

static int check_rows(const pinf_call *call, uint64_t input_bytes, uint64_t output_bytes) {
    const bool sound = pinf_has_operands(call, 1, 1) &&
                       pinf_has_rows(&call->operands[0], call->op->rows, input_bytes) &&
                       pinf_has_rows(&call->operands[1], call->op->rows, output_bytes);
    return sound ? 0 : PINF_ERROR_MALFORMED;
}

static uint64_t floats_bytes(uint32_t count) {
    return (uint64_t)count * sizeof(float);
}

static uint64_t blocks_bytes(uint32_t depth) {
    return (uint64_t)pinf_count_blocks(depth) * sizeof(pinf_block);
}

int pinf_check_quantize_blocks(const pinf_call *call) {
    const uint32_t depth = ((const pinf_quantize_blocks_params *)call->params)->depth;
    return depth ? check_rows(call, floats_bytes(depth), blocks_bytes(depth))
                 : PINF_ERROR_MALFORMED;
}

int pinf_check_dense_grouped(const pinf_call *call) {
    const uint32_t depth = ((const pinf_matrix_layout *)call->params)->depth;
    return panels_are_sound(call) && is_grouped(call->op->weight_bits)
               ? check_rows(call, blocks_bytes(depth), floats_bytes(call->op->channels))
               : PINF_ERROR_MALFORMED;
}

int pinf_check_dense_f32(const pinf_call *call) {
    const uint32_t depth = ((const pinf_matrix_layout *)call->params)->depth;
    return panels_are_sound(call) && !is_grouped(call->op->weight_bits)
               ? check_rows(call, floats_bytes(depth), floats_bytes(call->op->channels))
               : PINF_ERROR_MALFORMED;
}

int pinf_check_embedding(const pinf_call *call) {
    const pinf_matrix_layout *layout = call->params;
    return panels_are_sound(call) && !layout->biased
               ? check_rows(call, sizeof(int32_t), floats_bytes(layout->depth))
               : PINF_ERROR_MALFORMED;
}

static void quantize_block(const float *values, pinf_block *block) {
    /* Adding this leaves the nearest integer, ties to even, in a float's lowest bits. */
    const float rounder = 0x1.8p23f;
    uint32_t words[PINF_BLOCK_DEPTH], peak = 0;
    memcpy(words, values, sizeof words);
    for (size_t k = 0; k < PINF_BLOCK_DEPTH; k++) {
        peak = (words[k] & INT32_MAX) > peak ? words[k] & INT32_MAX : peak;
    }
    const float factor = pinf_set_block_scale(block, peak);
    int32_t total = 0;
    for (size_t k = 0; k < PINF_BLOCK_DEPTH; k++) {
        const float scaled = factor != 0 ? pinf_float_of_word(words[k]) * factor : 0;
        const float raised = scaled + rounder;
        uint32_t word;
        memcpy(&word, &raised, sizeof word);
        block->stored[k] = (int8_t)word;
        total += (int8_t)word;
    }
    block->total = total;
}

int pinf_quantize_blocks_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_block(call, window, quantize_block);
}

/* A channel's weights side by side, which compilers multiply with vectors. */
PINF_INLINE void unpack_block(const uint8_t *block, uint32_t bits,
                              int8_t weights[][PINF_BLOCK_DEPTH]) {
    for (size_t quad = 0; quad < PINF_BLOCK_QUADS; quad++) {
        int8_t plain[PINF_QUAD_BYTES];
        for (size_t at = 0; at < PINF_QUAD_BYTES; at++) {
            plain[at] = (int8_t)pinf_block_weight(block, bits, quad, at);
        }
        for (size_t lane = 0; lane < PINF_DENSE_LANES; lane++) {
            memcpy(&weights[lane][quad * QUAD_DEPTH], &plain[lane * QUAD_DEPTH], QUAD_DEPTH);
        }
    }
}

static void add_block(const pinf_block *input, int8_t weights[][PINF_BLOCK_DEPTH],
                      const float *scales, float *sums) {
    for (size_t lane = 0; lane < PINF_DENSE_LANES; lane++) {
        int32_t sum = 0;
        for (size_t k = 0; k < PINF_BLOCK_DEPTH; k++) {
            sum += weights[lane][k] * input->stored[k];
        }
        sums[lane] += (float)sum * (scales[lane] * input->scale);
    }
}

static void multiply_grouped(const pinf_dense_tile *tile) {
    const uint8_t *next = tile->weights;
    float scales[PINF_DENSE_LANES];
    for (uint32_t row = 0; row < tile->rows; row++) {
        memmove(tile->outputs[row], tile->bias, sizeof scales);
    }
    for (uint32_t block = 0; block < tile->blocks; block++) {
        if (block % tile->group_blocks == 0) {
            for (size_t lane = 0; lane < PINF_DENSE_LANES; lane++) {
                scales[lane] = pinf_group_scale(next, lane);
            }
            next += PINF_SCALES_BYTES;
        }
        int8_t weights[PINF_DENSE_LANES][PINF_BLOCK_DEPTH];
        unpack_block(next, tile->bits, weights);
        next += pinf_block_bytes(tile->bits);
        for (uint32_t row = 0; row < tile->rows; row++) {
            const pinf_block *inputs = tile->inputs[row];
            add_block(&inputs[block], weights, scales, tile->outputs[row]);
        }
    }
}

int pinf_dense_grouped_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_dense_tile(call, window, TILE_ROWS, NULL, multiply_grouped);
}

PINF_INLINE void multiply_row(const pinf_dense_tile *tile, uint32_t row, uint32_t bits) {
    const float *inputs = tile->inputs[row];
    float sums[PINF_DENSE_LANES];
    memcpy(sums, tile->bias, sizeof sums);
    for (size_t k = 0; k < tile->depth; k++) {
        for (size_t lane = 0; lane < PINF_DENSE_LANES / 2; lane++) {
            sums[lane] += inputs[k] * pinf_float_weight(tile->weights, bits, k, lane);
            sums[lane + 8] += inputs[k] * pinf_float_weight(tile->weights, bits, k, lane + 8);
        }
    }
    memcpy(tile->outputs[row], sums, sizeof sums);
}

static void multiply_floats(const pinf_dense_tile *tile) {
    for (uint32_t row = 0; row < tile->rows; row++) {
        if (tile->bits == 16) {
            multiply_row(tile, row, 16);
        } else {
            multiply_row(tile, row, 32);
        }
    }
}

int pinf_dense_f32_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_dense_tile(call, window, TILE_ROWS, NULL, multiply_floats);
}

static void read_channel(const pinf_matrix_layout *layout, uint32_t bits, const uint8_t *next,
                         size_t lane, float *output) {
    float scale = 0;
    for (uint32_t block = 0, first = 0; first < layout->depth; block++) {
        if (block % layout->group_blocks == 0) {
            scale = pinf_group_scale(next, lane);
            next += PINF_SCALES_BYTES;
        }
        const uint32_t count = pinf_min(PINF_BLOCK_DEPTH, layout->depth - first);
        for (size_t k = 0; k < count; k++) {
            const size_t at = lane * QUAD_DEPTH + k % QUAD_DEPTH;
            output[first + k] = scale * (float)pinf_block_weight(next, bits, k / QUAD_DEPTH, at);
        }
        next += pinf_block_bytes(bits);
        first += count;
    }
}

/* A row whose index lies outside the window's channels is left to another window. */
int pinf_embedding_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_matrix_layout *layout = call->params;
    const uint32_t bits = call->op->weight_bits;
    for (uint32_t row = window->row_begin; row < window->row_end; row++) {
        const uint32_t index = *(const uint32_t *)pinf_row(&call->operands[0], row);
        if (index >= call->op->channels) {
            return PINF_ERROR_INDEX;
        }
        if (index < window->channel_begin || index >= window->channel_end) {
            continue;
        }
        const size_t panels = (index - window->channel_begin) / PINF_DENSE_LANES;
        const uint8_t *panel = window->weights + panels * call->op->panel_bytes;
        float *output = pinf_row(&call->operands[1], row);
        if (is_grouped(bits)) {
            read_channel(layout, bits, panel, index % PINF_DENSE_LANES, output);
            continue;
        }
        for (size_t k = 0; k < layout->depth; k++) {
            output[k] = pinf_float_weight(panel, bits, k, index % PINF_DENSE_LANES);
        }
    }
    return PINF_OK;
}
