/* Blocks of activations times panels of group-wise weights, for AVX2 and both kinds of VNNI.
 *
 * One row waits for memory, so it unpacks in registers and reads several panels in turn. More rows
 * share a panel that is unpacked into scratch. Their tile is 4 rows by 16 channels: 8 integer
 * accumulators, 2 weight vectors and a broadcast. The float sums, touched once a block, may live on
 * the stack. */
#include "dense_block.h"

enum { PREFETCH_BYTES = 384 };

/* Where a block and its scales lie in a panel. `left` counts the group's blocks down. */
typedef struct {
    const uint8_t *scales, *block;
    uint32_t left;
} cursor;

PINF_INLINE cursor enter_group(const pinf_dense_tile *tile, const uint8_t *group) {
    return (cursor){group, group + PINF_SCALES_BYTES, tile->group_blocks};
}

PINF_INLINE cursor advance(const pinf_dense_tile *tile, cursor at, int bits) {
    const uint8_t *next = at.block + pinf_block_bytes(bits);
    return at.left > 1 ? (cursor){at.scales, next, at.left - 1} : enter_group(tile, next);
}

PINF_INLINE __m256 load_scales(const uint8_t *scales, int half) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)(scales + 16 * half)));
}

/* One row times the tile's panels, into `outputs`. */
PINF_INLINE void multiply_packed(const pinf_dense_tile *tile, const pinf_block *inputs,
                                 float *const *outputs, int bits) {
    __m256 sums[PINF_DENSE_STREAMS][2];
    for (size_t i = 0; i < tile->panels; i++) {
        load_lanes(tile->bias + i * tile->bias_apart, sums[i]);
    }
    cursor at = enter_group(tile, tile->weights);
    for (size_t block = 0; block < tile->blocks; block++, at = advance(tile, at, bits)) {
        for (size_t i = 0, apart = 0; i < tile->panels; i++, apart += tile->weights_apart) {
            UNROLLED for (int line = 0; line <= bits; line++) {
                pinf_prefetch(at.block + apart, PREFETCH_BYTES + line * PINF_DENSE_LINE);
            }
            const __m256 scales[2] = {load_scales(at.scales + apart, 0),
                                      load_scales(at.scales + apart, 1)};
            if (bits == 8 && SPLITS_BYTES) {
                add_signed_block(&inputs[block], at.block + apart, scales, sums[i]);
            } else {
                add_block(&inputs, block, 1, bits, at.block + apart, false, scales, &sums[i]);
            }
        }
    }
    for (size_t i = 0; i < tile->panels; i++) {
        store_lanes(outputs[i], sums[i]);
    }
}

PINF_INLINE void unpack_panel(const pinf_dense_tile *tile, int bits) {
    cursor at = enter_group(tile, tile->weights);
    uint8_t *to = tile->scratch;
    for (size_t block = 0; block < tile->blocks; block++, at = advance(tile, at, bits)) {
        UNROLLED for (int half = 0; half < 2; half++) {
            _mm256_storeu_ps((void *)(to + half * VECTOR), load_scales(at.scales, half));
            UNROLLED for (int step = 0; step < count_steps(bits); step++) {
                uint8_t *quad = to + FLOAT_SCALES_BYTES + step * PINF_QUAD_BYTES;
                _mm256_storeu_si256((void *)(quad + half * VECTOR),
                                    unpack(at.block + half * VECTOR, bits, step));
            }
        }
        to += unpacked_bytes(bits);
    }
}

PINF_INLINE void multiply_unpacked(const pinf_dense_tile *tile, int bits) {
    const pinf_block *inputs[TILE_ROWS];
    __m256 sums[TILE_ROWS][2];
    UNROLLED for (int row = 0; row < TILE_ROWS; row++) {
        inputs[row] = tile->inputs[row];
        load_lanes(tile->bias, sums[row]);
    }
    const uint8_t *next = tile->scratch;
    for (size_t block = 0; block < tile->blocks; block++, next += unpacked_bytes(bits)) {
        const __m256 scales[2] = {_mm256_castsi256_ps(load(next)),
                                  _mm256_castsi256_ps(load(next + VECTOR))};
        add_block(inputs, block, TILE_ROWS, bits, next + FLOAT_SCALES_BYTES, true, scales, sums);
    }
    UNROLLED for (int row = 0; row < TILE_ROWS; row++) {
        store_lanes(tile->outputs[row], sums[row]);
    }
}

PINF_INLINE void multiply_tile(const pinf_dense_tile *tile, int bits) {
    if (tile->prepared && tile->rows > 2) {
        multiply_unpacked(tile, bits);
        return;
    }
    for (uint32_t row = 0; row < tile->rows; row++) {
        multiply_packed(tile, tile->inputs[row], &tile->outputs[row], bits);
    }
}

PINF_NOINLINE void prepare(const pinf_dense_tile *tile) {
    PINF_FOR_WIDTH(unpack_panel, tile);
}

PINF_NOINLINE void multiply(const pinf_dense_tile *tile) {
    PINF_FOR_WIDTH(multiply_tile, tile);
}

static int multiply_window(const pinf_call *call, const pinf_window *window) {
    if (pinf_is_vector(window)) {
        return pinf_each_dense_vector(call, window, multiply);
    }
    const uint32_t blocks = pinf_count_blocks(((const pinf_matrix_layout *)call->params)->depth);
    const bool has_room = call->op->scratch_bytes >= blocks * unpacked_bytes(call->op->weight_bits);
    return pinf_each_dense_tile(call, window, TILE_ROWS, has_room ? prepare : NULL, multiply);
}
