/* Products with the large matrices of language models, and the quantization of their inputs. */
#include "dense_grouped.h"

int pinf_dense_grouped_4x16_avx2(const pinf_call *call, const pinf_window *window) {
    return multiply_window(call, window);
}

/* Magnitudes are compared as integers, so that a NaN is the largest. */
PINF_INLINE uint32_t largest_magnitude(const float *values) {
    __m256i peaks = _mm256_setzero_si256();
    UNROLLED for (int i = 0; i < 4; i++) {
        const __m256i words = load((const void *)(values + 8 * i));
        peaks = _mm256_max_epi32(peaks, _mm256_and_si256(words, _mm256_set1_epi32(INT32_MAX)));
    }
    __m128i peak = _mm_max_epi32(_mm256_castsi256_si128(peaks), _mm256_extracti128_si256(peaks, 1));
    peak = _mm_max_epi32(peak, _mm_shuffle_epi32(peak, 0x4E));
    return (uint32_t)_mm_cvtsi128_si32(_mm_max_epi32(peak, _mm_shuffle_epi32(peak, 0xB1)));
}

PINF_INLINE void quantize_block(const float *values, pinf_block *block) {
    const float factor = pinf_set_block_scale(block, largest_magnitude(values));
    if (factor == 0) {
        memset(block->stored, 0, sizeof block->stored);
        block->total = 0;
        return;
    }
    __m256i steps[4], totals = _mm256_setzero_si256();
    UNROLLED for (int i = 0; i < 4; i++) {
        const __m256 eight = _mm256_loadu_ps(values + 8 * i);
        steps[i] = _mm256_cvtps_epi32(_mm256_mul_ps(eight, _mm256_set1_ps(factor)));
        totals = _mm256_add_epi32(totals, steps[i]);
    }
    const __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(steps[0], steps[1]),
                                             _mm256_packs_epi32(steps[2], steps[3]));
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    _mm256_storeu_si256((void *)block->stored, _mm256_permutevar8x32_epi32(bytes, order));
    __m128i sum =
        _mm_add_epi32(_mm256_castsi256_si128(totals), _mm256_extracti128_si256(totals, 1));
    sum = _mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0x4E));
    block->total = _mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0xB1)));
}

int pinf_quantize_blocks_avx2(const pinf_call *call, const pinf_window *window) {
    return pinf_each_block(call, window, quantize_block);
}

/* Floats: 6 rows by 16 channels in 12 accumulators, with 2 weight vectors and a broadcast. A
 * shift and a mask widen 16 bfloat16 weights. One row reads its panels in turn, 8 depths of each.
 */

enum { FLOAT_ROWS = 6, TURN_DEPTH = 8 };

PINF_INLINE void add_depth(const uint8_t *weights, const void *const *inputs, size_t k, int rows,
                           int bits, __m256 sums[][2]) {
    const uint8_t *next = weights + k * 2 * bits;
    const __m256i first = load(next);
    const __m256 low = _mm256_castsi256_ps(bits == 16 ? _mm256_slli_epi32(first, 16) : first);
    const __m256 high = _mm256_castsi256_ps(
        bits == 16 ? _mm256_and_si256(first, _mm256_set1_epi32(~0xFFFF)) : load(next + VECTOR));
    UNROLLED for (int row = 0; row < rows; row++) {
        const __m256 input = _mm256_set1_ps(((const float *)inputs[row])[k]);
        sums[row][0] = _mm256_fmadd_ps(input, low, sums[row][0]);
        sums[row][1] = _mm256_fmadd_ps(input, high, sums[row][1]);
    }
}

PINF_INLINE void multiply_float_rows(const pinf_dense_tile *tile, int rows, int bits) {
    __m256 sums[FLOAT_ROWS][2];
    UNROLLED for (int row = 0; row < rows; row++) {
        load_lanes(tile->bias, sums[row]);
    }
    for (size_t k = 0; k < tile->depth; k++) {
        add_depth(tile->weights, tile->inputs, k, rows, bits, sums);
    }
    UNROLLED for (int row = 0; row < rows; row++) {
        store_lanes(tile->outputs[row], sums[row]);
    }
}

PINF_INLINE void multiply_float_panels(const pinf_dense_tile *tile, int bits) {
    __m256 sums[PINF_DENSE_STREAMS][2];
    for (size_t i = 0; i < tile->panels; i++) {
        load_lanes(tile->bias + i * tile->bias_apart, sums[i]);
    }
    for (uint32_t first = 0; first < tile->depth; first += TURN_DEPTH) {
        const size_t end = pinf_min(first + TURN_DEPTH, tile->depth);
        for (size_t i = 0; i < tile->panels; i++) {
            const uint8_t *weights = tile->weights + i * tile->weights_apart;
            __m256 held[1][2] = {{sums[i][0], sums[i][1]}};
            for (size_t k = first; k < end; k++) {
                pinf_prefetch(weights, k * 2 * bits + PREFETCH_BYTES);
                add_depth(weights, tile->inputs, k, 1, bits, held);
            }
            sums[i][0] = held[0][0];
            sums[i][1] = held[0][1];
        }
    }
    for (size_t i = 0; i < tile->panels; i++) {
        store_lanes(tile->outputs[i], sums[i]);
    }
}

PINF_INLINE void multiply_float_tile(const pinf_dense_tile *tile, int bits) {
    if (tile->rows == 1) {
        multiply_float_panels(tile, bits);
    } else if (tile->rows <= FLOAT_ROWS / 2) {
        multiply_float_rows(tile, FLOAT_ROWS / 2, bits);
    } else {
        multiply_float_rows(tile, FLOAT_ROWS, bits);
    }
}

PINF_NOINLINE void multiply_floats(const pinf_dense_tile *tile) {
    if (tile->bits == 16) {
        multiply_float_tile(tile, 16);
    } else {
        multiply_float_tile(tile, 32);
    }
}

int pinf_dense_f32_6x16_avx2(const pinf_call *call, const pinf_window *window) {
    return pinf_is_vector(window)
               ? pinf_each_dense_vector(call, window, multiply_floats)
               : pinf_each_dense_tile(call, window, FLOAT_ROWS, NULL, multiply_floats);
}
