/* Group-wise products with SDOT, in tiles of 4 rows by 16 channels.
 *
 * A row's block is two vectors, and SDOT by lane takes them and a quarter's quads as they lie. The
 * tile's activations take 8 registers, and each vector of weights meets all four rows. */
#include "../neon/vectors.h"

#include "../dense.h"

enum { TILE_ROWS = 4 };

typedef struct {
    int8x16_t halves[2];
} activations;

typedef int32x4_t accumulator;

PINF_INLINE bool takes_raised(int bits) {
    (void)bits;
    return true;
}

PINF_INLINE activations load_activations(const pinf_block *block) {
    return (activations){{load_bytes(block->stored), load_bytes(block->stored + 16)}};
}

PINF_INLINE accumulator begin_sum(int32_t start) {
    return vdupq_n_s32(start);
}

PINF_INLINE accumulator add_quad(accumulator sum, int8x16_t weights, const activations *values,
                                 int quad, bool has_8_bits) {
    const int8x16_t half = values->halves[quad / 4];
    (void)has_8_bits;
    return quad % 4 == 0   ? vdotq_laneq_s32(sum, weights, half, 0)
           : quad % 4 == 1 ? vdotq_laneq_s32(sum, weights, half, 1)
           : quad % 4 == 2 ? vdotq_laneq_s32(sum, weights, half, 2)
                           : vdotq_laneq_s32(sum, weights, half, 3);
}

PINF_INLINE int32x4_t end_sum(accumulator sum) {
    return sum;
}

#include "../neon/dense_grouped.h"

int pinf_dense_grouped_4x16_dotprod(const pinf_call *call, const pinf_window *window) {
    return multiply_window(call, window);
}
