/* A block of activations times a block of weights, with vpmaddubsw or, as PINF_DOT, vpdpbusd.
 *
 * A quad is two vectors of unsigned weights, and meets four activations in one broadcast. The
 * block's total takes the weights' offset out again, so a block's sum is an exact integer.
 *
 * vpmaddubsw never saturates here: a weight is at most 63, and 2 * 63 * 127 < 2^15. Its results
 * add up in 16 bits for as many quads as provably fit, which for 4 bits is the whole block:
 * 16 * 15 * 127 < 2^15. Weights of 8 bits are two planes of 4 bits. */
#ifndef PINF_X86_DENSE_BLOCK_H
#define PINF_X86_DENSE_BLOCK_H

#include <immintrin.h>

#include "../dense.h"

#define UNROLLED _Pragma("GCC unroll 16")

enum { TILE_ROWS = 4, VECTOR = 32, FLOAT_SCALES_BYTES = 64 };

PINF_INLINE __m256i load(const uint8_t *bytes) {
    return _mm256_loadu_si256((const void *)bytes);
}

PINF_INLINE void load_lanes(const float *lanes, __m256 *halves) {
    halves[0] = _mm256_loadu_ps(lanes);
    halves[1] = _mm256_loadu_ps(lanes + 8);
}

PINF_INLINE void store_lanes(float *lanes, const __m256 *halves) {
    _mm256_storeu_ps(lanes, halves[0]);
    _mm256_storeu_ps(lanes + 8, halves[1]);
}

/* In assembly, or the compiler would keep a block's broadcasts for its second plane, on the stack.
 */
PINF_INLINE __m256i broadcast(const void *four_bytes) {
    __m256i all;
    __asm__ volatile("vbroadcastss %1, %0" : "=x"(all) : "m"(*(const uint8_t (*)[4])four_bytes));
    return all;
}

/* The bits of each byte from bit `from` on, moved to bit `to` and masked. */
PINF_INLINE __m256i field(const uint8_t *bytes, int from, int to, int mask) {
    const __m256i moved = from > to   ? _mm256_srli_epi16(load(bytes), from - to)
                          : from < to ? _mm256_slli_epi16(load(bytes), to - from)
                                      : load(bytes);
    return _mm256_and_si256(moved, _mm256_set1_epi8((char)mask));
}

#ifdef PINF_DOT
enum { SPLITS_BYTES = 0 };
#else
enum { SPLITS_BYTES = 1 };
#endif

/* A step is one quad of one plane. */
PINF_INLINE int count_steps(int bits) {
    return bits == 8 && SPLITS_BYTES ? 2 * PINF_BLOCK_QUADS : PINF_BLOCK_QUADS;
}

PINF_INLINE size_t unpacked_bytes(int bits) {
    return FLOAT_SCALES_BYTES + (size_t)count_steps(bits) * PINF_QUAD_BYTES;
}

/* Eight channels' unsigned weights for a step. `block` points at those channels' first byte. */
PINF_INLINE __m256i unpack(const uint8_t *block, int bits, int step) {
    const int quad = step % PINF_BLOCK_QUADS;
    if (bits == 8) {
        const uint8_t *bytes = block + quad * PINF_QUAD_BYTES;
        return !SPLITS_BYTES  ? _mm256_xor_si256(load(bytes), _mm256_set1_epi8(INT8_MIN))
               : step == quad ? field(bytes, 0, 0, 15)
                              : _mm256_xor_si256(field(bytes, 4, 0, 15), _mm256_set1_epi8(8));
    }
    const __m256i low = field(block + quad / 2 * PINF_QUAD_BYTES, quad % 2 * 4, 0, 15);
    const uint8_t *high = block + (bits == 6 ? 4 + quad / 4 : 4) * PINF_QUAD_BYTES;
    return bits == 4   ? low
           : bits == 5 ? _mm256_or_si256(low, field(high, quad, 4, 0x10))
                       : _mm256_or_si256(low, field(high, quad % 4 * 2, 4, 0x30));
}

typedef struct {
    __m256i narrow, wide;
} accumulator;

PINF_INLINE void accumulate(accumulator *sum, __m256i weights, __m256i inputs, int bits, int step) {
#ifdef PINF_DOT
    (void)bits, (void)step;
    __asm__(PINF_DOT " %2, %1, %0" : "+x"(sum->wide) : "x"(weights), "x"(inputs));
#else
    const int run = bits == 6 ? 2 : bits == 5 ? 4 : 8;
    const __m256i pairs = _mm256_maddubs_epi16(weights, inputs);
    sum->narrow = step % run ? _mm256_add_epi16(sum->narrow, pairs) : pairs;
    /* Keeps the compiler from gathering all the products first, and spilling them. */
    __asm__ volatile("" : "+x"(sum->narrow));
    if (step % run == run - 1) {
        const __m256i worth = _mm256_set1_epi16(step < PINF_BLOCK_QUADS ? 1 : 16);
        const __m256i widened = _mm256_madd_epi16(sum->narrow, worth);
        sum->wide = step < run ? widened : _mm256_add_epi32(sum->wide, widened);
    }
#endif
}

PINF_INLINE __m256 add_scaled(__m256 sums, __m256i exact, __m256 scales, const pinf_block *input) {
    const __m256 both = _mm256_mul_ps(scales, _mm256_set1_ps(input->scale));
    return _mm256_fmadd_ps(_mm256_cvtepi32_ps(exact), both, sums);
}

PINF_INLINE void add_block(const pinf_block *const *inputs, size_t block, int rows, int bits,
                           const uint8_t *weights, bool unpacked, const __m256 *scales,
                           __m256 sums[][2]) {
    accumulator exact[TILE_ROWS][2];
    UNROLLED for (int row = 0; row < rows; row++) {
        exact[row][0].narrow = exact[row][0].wide = _mm256_setzero_si256();
        exact[row][1] = exact[row][0];
    }
    UNROLLED for (int step = 0; step < count_steps(bits); step++) {
        const uint8_t *quad = unpacked ? weights + step * PINF_QUAD_BYTES : weights;
        const __m256i low = unpacked ? load(quad) : unpack(quad, bits, step);
        const __m256i high = unpacked ? load(quad + VECTOR) : unpack(quad + VECTOR, bits, step);
        UNROLLED for (int row = 0; row < rows; row++) {
            const __m256i four = broadcast(inputs[row][block].stored + step % PINF_BLOCK_QUADS * 4);
            accumulate(&exact[row][0], low, four, bits, step);
            accumulate(&exact[row][1], high, four, bits, step);
        }
    }
    UNROLLED for (int row = 0; row < rows; row++) {
        const pinf_block *input = &inputs[row][block];
        const __m256i excess = _mm256_slli_epi32(_mm256_set1_epi32(input->total), bits - 1);
        UNROLLED for (int half = 0; half < 2; half++) {
            const __m256i sum = _mm256_sub_epi32(exact[row][half].wide, excess);
            sums[row][half] = add_scaled(sums[row][half], sum, scales[half], input);
        }
    }
}

/* With one row, splitting bytes into planes costs more than moving the weights' signs over to the
 * inputs. That is as exact: 2 * 128 * 127 < 2^15. */
PINF_INLINE void add_signed_block(const pinf_block *input, const uint8_t *weights,
                                  const __m256 *scales, __m256 *sums) {
    __m256i exact[2] = {_mm256_setzero_si256(), _mm256_setzero_si256()};
    UNROLLED for (int quad = 0; quad < PINF_BLOCK_QUADS; quad++) {
        const __m256i four = broadcast(input->stored + quad * 4);
        UNROLLED for (int half = 0; half < 2; half++) {
            const __m256i bytes = load(weights + quad * PINF_QUAD_BYTES + half * VECTOR);
            const __m256i pairs =
                _mm256_maddubs_epi16(_mm256_abs_epi8(bytes), _mm256_sign_epi8(four, bytes));
            exact[half] =
                _mm256_add_epi32(exact[half], _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
            __asm__ volatile("" : "+x"(exact[half]));
        }
    }
    sums[0] = add_scaled(sums[0], exact[0], scales[0], input);
    sums[1] = add_scaled(sums[1], exact[1], scales[1], input);
}

#endif
