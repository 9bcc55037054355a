/* Group-wise products with no dot product, in tiles of 2 rows by 16 channels.
 *
 * Four depths of a row, repeated, meet two channels in a widening multiply-add. Up to 6 bits, a
 * whole block adds up in 16-bit lanes, since 8 * 32 * 127 < 2^15; with 8 bits two quads do. */
#include "vectors.h"

#include "../dense.h"

enum { TILE_ROWS = 2 };

#ifdef __aarch64__
typedef int8x16_t repeated;

PINF_INLINE repeated repeat_word(int32_t word) {
    return vreinterpretq_s8_s32(vdupq_n_s32(word));
}

/* In assembly, or gcc moves the high half down once for both rows, and then runs out of registers.
 */
PINF_INLINE int16x8_t multiply_half(int16x8_t sums, bool adds, int8x16_t weights, repeated four,
                                    int half) {
    if (half && adds) {
        __asm__("smlal2 %0.8h, %1.16b, %2.16b" : "+w"(sums) : "w"(weights), "w"(four));
    } else if (half) {
        __asm__("smull2 %0.8h, %1.16b, %2.16b" : "=w"(sums) : "w"(weights), "w"(four));
    } else if (adds) {
        __asm__("smlal %0.8h, %1.8b, %2.8b" : "+w"(sums) : "w"(weights), "w"(four));
    } else {
        __asm__("smull %0.8h, %1.8b, %2.8b" : "=w"(sums) : "w"(weights), "w"(four));
    }
    return sums;
}
#else
typedef int8x8_t repeated;

PINF_INLINE repeated repeat_word(int32_t word) {
    return vreinterpret_s8_s32(vdup_n_s32(word));
}

PINF_INLINE int16x8_t multiply_half(int16x8_t sums, bool adds, int8x16_t weights, repeated four,
                                    int half) {
    const int8x8_t two = half ? vget_high_s8(weights) : vget_low_s8(weights);
    return adds ? vmlal_s8(sums, two, four) : vmull_s8(two, four);
}
#endif

typedef struct {
    repeated quads[PINF_BLOCK_QUADS];
} activations;

/* Each half is two channels. They have four narrow lanes each, and two wide ones. */
typedef struct {
    int16x8_t narrow[2];
    int32x4_t wide[2];
    int32_t start;
} accumulator;

PINF_INLINE bool takes_raised(int bits) {
    return bits <= 5;
}

PINF_INLINE activations load_activations(const pinf_block *block) {
    activations values;
    UNROLLED
    for (int quad = 0; quad < PINF_BLOCK_QUADS; quad++) {
        int32_t word;
        memcpy(&word, block->stored + 4 * quad, sizeof word);
        values.quads[quad] = repeat_word(word);
    }
    return values;
}

PINF_INLINE accumulator begin_sum(int32_t start) {
    return (accumulator){{vdupq_n_s16(0), vdupq_n_s16(0)}, {vdupq_n_s32(0), vdupq_n_s32(0)}, start};
}

PINF_INLINE accumulator add_quad(accumulator sum, int8x16_t weights, const activations *values,
                                 int quad, bool has_8_bits) {
    const int run = has_8_bits ? 2 : PINF_BLOCK_QUADS;
    UNROLLED
    for (int half = 0; half < 2; half++) {
        sum.narrow[half] =
            multiply_half(sum.narrow[half], quad % run, weights, values->quads[quad], half);
        if (quad % run == run - 1) {
            sum.wide[half] = quad < run ? vpaddlq_s16(sum.narrow[half])
                                        : vpadalq_s16(sum.wide[half], sum.narrow[half]);
        }
    }
    return sum;
}

/* In unsigned lanes, which may wrap: a block's total comes from the arena. */
PINF_INLINE int32x4_t end_sum(accumulator sum) {
    const uint32x4_t four = vreinterpretq_u32_s32(add_pairs(sum.wide[0], sum.wide[1]));
    return vreinterpretq_s32_u32(vaddq_u32(four, vdupq_n_u32((uint32_t)sum.start)));
}

#include "dense_grouped.h"

int pinf_dense_grouped_2x16_neon(const pinf_call *call, const pinf_window *window) {
    return multiply_window(call, window);
}
