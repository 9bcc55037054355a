/* The loops of group-wise products, with or without SDOT. A block's sum is an exact integer.
 *
 * One row waits for memory, so it unpacks in registers and prefetches. More rows share a panel
 * that is unpacked into scratch. A block's activations stay in registers while the quarters of
 * the panel pass. The includer defines TILE_ROWS, the types `activations` and `accumulator`,
 * load_activations, begin_sum, add_quad, end_sum, and takes_raised: whether its sums have room
 * for weights that keep their offset. */
#include "dense_weights.h"

enum { PREFETCH_BYTES = 1024 };

PINF_INLINE float32x4_t add_scaled(float32x4_t sums, accumulator exact, float32x4_t scales,
                                   float input_scale) {
    return multiply_add(sums, vcvtq_f32_s32(end_sum(exact)), vmulq_n_f32(scales, input_scale));
}

PINF_INLINE void multiply_packed_row(const pinf_dense_tile *tile, uint32_t row, int bits) {
    const bool raised = bits < 8 && takes_raised(bits);
    const pinf_block *input = tile->inputs[row];
    block_walk walk = {tile->weights, NULL, 0};
    float32x4_t sums[QUARTERS];
    UNROLLED
    for (int quarter = 0; quarter < QUARTERS; quarter++) {
        sums[quarter] = vld1q_f32(tile->bias + 4 * quarter);
    }
    for (const pinf_block *end = input + tile->blocks; input < end; input++) {
        const uint8_t *block = next_block(tile, &walk, bits);
        const activations values = load_activations(input);
        const uint32_t excess = raised ? (uint32_t)input->total << (bits - 1) : 0;
        UNROLLED
        for (int line = 0; line <= bits; line++) {
            pinf_prefetch(block, PREFETCH_BYTES + line * PINF_DENSE_LINE);
        }
        UNROLLED
        for (int quarter = 0; quarter < QUARTERS; quarter++) {
            const uint8_t *weights = block + quarter * VECTOR;
            accumulator exact = begin_sum((int32_t)(0 - excess));
            UNROLLED
            for (int quad = 0; quad < PINF_BLOCK_QUADS; quad++) {
                const int8x16_t four =
                    raised ? stored_quad(weights, bits, quad) : signed_quad(weights, bits, quad);
                exact = add_quad(exact, four, &values, quad, bits == 8);
            }
            const float32x4_t scales = quarter_scales(walk.scales, quarter);
            sums[quarter] = add_scaled(sums[quarter], exact, scales, input->scale);
        }
    }
    UNROLLED
    for (int quarter = 0; quarter < QUARTERS; quarter++) {
        vst1q_f32(tile->outputs[row] + 4 * quarter, sums[quarter]);
    }
}

PINF_INLINE void multiply_packed(const pinf_dense_tile *tile, int bits) {
    for (uint32_t row = 0; row < tile->rows; row++) {
        multiply_packed_row(tile, row, bits);
    }
}

PINF_INLINE void add_unpacked_block(const pinf_dense_tile *tile, size_t block, bool has_8_bits,
                                    float sums[][TILE_ROWS][4]) {
    const uint8_t *scales = tile->scratch + block * UNPACKED_BYTES;
    const uint8_t *weights = scales + FLOAT_SCALES_BYTES;
    activations values[TILE_ROWS];
    float input_scales[TILE_ROWS];
    UNROLLED
    for (int row = 0; row < TILE_ROWS; row++) {
        const pinf_block *input = (const pinf_block *)tile->inputs[row] + block;
        values[row] = load_activations(input);
        input_scales[row] = input->scale;
    }
    UNROLLED
    for (int quarter = 0; quarter < QUARTERS; quarter++) {
        accumulator exact[TILE_ROWS];
        UNROLLED
        for (int quad = 0; quad < PINF_BLOCK_QUADS; quad++, weights += VECTOR) {
            const int8x16_t four = load_bytes(weights);
            UNROLLED
            for (int row = 0; row < TILE_ROWS; row++) {
                const accumulator before = quad ? exact[row] : begin_sum(0);
                exact[row] = add_quad(before, four, &values[row], quad, has_8_bits);
            }
        }
        const float32x4_t four_scales = load_floats(scales + quarter * VECTOR);
        UNROLLED
        for (int row = 0; row < TILE_ROWS; row++) {
            float *sum = sums[quarter][row];
            vst1q_f32(sum, add_scaled(vld1q_f32(sum), exact[row], four_scales, input_scales[row]));
        }
        /* The float sums stay in memory: their loads are free beside the multiplies. */
        __asm__ volatile("" : : "r"(sums) : "memory");
    }
}

PINF_INLINE void multiply_unpacked(const pinf_dense_tile *tile, bool has_8_bits) {
    float sums[QUARTERS][TILE_ROWS][4];
    UNROLLED
    for (int i = 0; i < QUARTERS * TILE_ROWS; i++) {
        vst1q_f32(sums[i % QUARTERS][i / QUARTERS], vld1q_f32(tile->bias + i % QUARTERS * 4));
    }
    for (size_t block = 0; block < tile->blocks; block++) {
        add_unpacked_block(tile, block, has_8_bits, sums);
    }
    UNROLLED
    for (int i = 0; i < QUARTERS * TILE_ROWS; i++) {
        const int row = i / QUARTERS, quarter = i % QUARTERS;
        vst1q_f32(tile->outputs[row] + 4 * quarter, vld1q_f32(sums[quarter][row]));
    }
}

PINF_INLINE void unpack_quads(const pinf_dense_tile *tile, int bits) {
    unpack_panel(tile, bits, false);
}

PINF_NOINLINE void prepare(const pinf_dense_tile *tile) {
    PINF_FOR_WIDTH(unpack_quads, tile);
}

PINF_NOINLINE void multiply(const pinf_dense_tile *tile) {
    if (!tile->prepared || tile->rows == 1) {
        PINF_FOR_WIDTH(multiply_packed, tile);
    } else if (tile->bits == 8) {
        multiply_unpacked(tile, true);
    } else {
        multiply_unpacked(tile, false);
    }
}

static int multiply_window(const pinf_call *call, const pinf_window *window) {
    return pinf_each_dense_tile(call, window, TILE_ROWS, has_room_to_unpack(call) ? prepare : NULL,
                                multiply);
}
