/* Integer attention with VPMADDWD, which is exact for 16-bit factors.
 *
 * Scores: 2 queries by 4 keys in 8 accumulators, so that a widened key serves both queries and one
 * tree of horizontal sums serves all 8. Mixing: 2 queries by 32 channels in 8 accumulators; the
 * values of two keys are interleaved and meet a pair of weights. */
#include <immintrin.h>

#include "../portable/attention_i8_loops.h"

PINF_INLINE __m256i load(const void *from) {
    return _mm256_loadu_si256((const __m256i *)from);
}

PINF_INLINE __m256i load_widened(const int8_t *from) {
    return _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)from));
}

PINF_INLINE __m256i multiply_add(__m256i sums, __m256i a, __m256i b) {
    return _mm256_add_epi32(sums, _mm256_madd_epi16(a, b));
}

PINF_INLINE __m256i high_product(__m256i values, __m256i multiplier) {
    const __m256i half = _mm256_set1_epi64x(1 << 30);
    const __m256i even = _mm256_add_epi64(_mm256_mul_epi32(values, multiplier), half);
    const __m256i odd =
        _mm256_add_epi64(_mm256_mul_epi32(_mm256_srli_epi64(values, 32), multiplier), half);
    return _mm256_blend_epi32(_mm256_srli_epi64(even, 31), _mm256_slli_epi64(odd, 1), 0xAA);
}

PINF_INLINE __m128i sum_each(const __m256i sums[4]) {
    const __m256i halves =
        _mm256_hadd_epi32(_mm256_hadd_epi32(sums[0], sums[1]), _mm256_hadd_epi32(sums[2], sums[3]));
    return _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
}

/* The last key stands in for those past the end. */
PINF_INLINE void score_keys(const pinf_head head, size_t size) {
    const uint32_t last = head.params->keys - 1;
    for (uint32_t j = 0; j <= last; j += 4) {
        __m256i sums[2][4] = {{_mm256_setzero_si256()}};
        for (size_t i = 0; i < size; i += 16) {
            const __m256i a = load(head.wide_queries[0] + i), b = load(head.wide_queries[1] + i);
            for (uint32_t k = 0; k < 4; k++) {
                const __m256i key =
                    load_widened(head.keys + pinf_min(j + k, last) * head.stride + i);
                sums[0][k] = multiply_add(sums[0][k], a, key);
                sums[1][k] = multiply_add(sums[1][k], b, key);
            }
        }
        _mm_storeu_si128((__m128i *)(head.scores[0] + j), sum_each(sums[0]));
        _mm_storeu_si128((__m128i *)(head.scores[1] + j), sum_each(sums[1]));
    }
}

PINF_NOINLINE void score(const pinf_head *head) {
    const size_t size = head->params->size;
    for (size_t query = 0; query < 2; query++) {
        int16_t *wide = head->wide_queries[query];
        for (size_t i = 0; i < size; i += 16) {
            _mm256_storeu_si256((__m256i *)(wide + i), load_widened(head->queries[query] + i));
        }
        for (size_t i = size; i % 16; i++) {
            wide[i] = 0;
        }
    }
    if (size == 32) {
        score_keys(*head, 32);
    } else if (size == 64) {
        score_keys(*head, 64);
    } else {
        score_keys(*head, size);
    }
}

/* Turns scores into logits, and gives the largest in every lane. Lanes past the end get no weight.
 */
PINF_INLINE __m256i find_logits(const pinf_attention_i8_params *params, int32_t *scores,
                                const int16_t *mask) {
    const __m256i multiplier = _mm256_set1_epi32(params->logit_scale.multiplier);
    const __m256i shift = _mm256_set1_epi32(params->logit_scale.shift);
    const __m256i hidden = _mm256_set1_epi32(-(1 << 30));
    const uint32_t keys = params->keys;
    __m256i largest = hidden;
    for (uint32_t j = 0; j < keys; j += 8) {
        __m256i logits = high_product(_mm256_sllv_epi32(load(scores + j), shift), multiplier);
        if (mask) {
            const __m256i wide =
                _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)(mask + j)));
            logits = multiply_add(logits, wide, _mm256_set1_epi32(PINF_MASK_STEP));
        }
        if (keys - j < 8) {
            const __m256i inside = _mm256_cmpgt_epi32(_mm256_set1_epi32((int32_t)(keys - j)),
                                                      _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
            logits = _mm256_blendv_epi8(hidden, logits, inside);
        }
        _mm256_storeu_si256((__m256i *)(scores + j), logits);
        largest = _mm256_max_epi32(largest, logits);
    }
    largest = _mm256_max_epi32(largest, _mm256_permute2x128_si256(largest, largest, 1));
    largest = _mm256_max_epi32(largest, _mm256_shuffle_epi32(largest, 0x4E));
    return _mm256_max_epi32(largest, _mm256_shuffle_epi32(largest, 0xB1));
}

/* constant - (a * b >> 12), for lanes that hold 15 bits. */
PINF_INLINE __m256i less_product(int32_t constant, __m256i a, __m256i b) {
    const __m256i product = _mm256_srli_epi32(_mm256_madd_epi16(a, b), PINF_OCTAVE_BITS);
    return _mm256_sub_epi32(_mm256_set1_epi32(constant), product);
}

PINF_NOINLINE uint32_t weigh(const pinf_attention_i8_params *params, int32_t *scores,
                             const int16_t *mask, int16_t *weights) {
    const __m256i largest = find_logits(params, scores, mask), zero = _mm256_setzero_si256();
    const __m256i spare = _mm256_set1_epi32(params->spare_bits - 1);
    const uint32_t keys = params->keys;
    __m256i totals = zero;
    for (uint32_t j = 0; j < keys; j += 8) {
        const __m256i below = _mm256_sub_epi32(largest, load(scores + j));
        const __m256i fraction =
            _mm256_and_si256(below, _mm256_set1_epi32((1 << PINF_OCTAVE_BITS) - 1));
        const __m256i slope =
            less_product(PINF_POWER_SLOPE, fraction, _mm256_set1_epi32(PINF_POWER_BEND));
        /* A shift by 32 or more gives zero, so `below` needs no limit. */
        const __m256i shifts = _mm256_add_epi32(_mm256_srli_epi32(below, PINF_OCTAVE_BITS), spare);
        const __m256i halves = _mm256_srlv_epi32(less_product(1 << 15, fraction, slope), shifts);
        const __m256i rounded = _mm256_avg_epu16(halves, zero);
        totals = _mm256_add_epi32(totals, rounded);
        _mm_storeu_si128(
            (__m128i *)(weights + j),
            _mm_packs_epi32(_mm256_castsi256_si128(rounded), _mm256_extracti128_si256(rounded, 1)));
    }
    const __m256i four[4] = {totals, totals, totals, totals};
    return (uint32_t)_mm_cvtsi128_si32(sum_each(four));
}

PINF_INLINE __m256i divided(__m256i sums, const pinf_divider *by) {
    sums = _mm256_add_epi32(sums, _mm256_set1_epi32(by->offset));
    const __m256i halves = _mm256_sra_epi32(high_product(sums, _mm256_set1_epi32(by->multiplier)),
                                            _mm_cvtsi32_si128((int32_t)by->shift - 1));
    return _mm256_sub_epi32(halves, _mm256_srai_epi32(halves, 1));
}

/* Packing puts the 16 channels back in the order that interleaving took from them. */
PINF_INLINE void store_channels(const pinf_head *head, size_t query, size_t first, __m256i low,
                                __m256i high, const pinf_divider *by) {
    const __m256i steps = _mm256_adds_epi16(_mm256_packs_epi32(divided(low, by), divided(high, by)),
                                            _mm256_set1_epi16(head->params->output_zero_point));
    const __m128i bytes =
        _mm_packs_epi16(_mm256_castsi256_si128(steps), _mm256_extracti128_si256(steps, 1));
    if (head->params->size - first >= 16) {
        _mm_storeu_si128((__m128i *)(head->outputs[query] + first), bytes);
    } else {
        memcpy(head->outputs[query] + first, &bytes, head->params->size - first);
    }
}

PINF_INLINE void mix_channels(const pinf_head *head, const pinf_divider dividers[2], size_t first,
                              size_t vectors) {
    const size_t keys = head->params->keys;
    __m256i sums[2][2][2] = {{{_mm256_setzero_si256()}}};
    for (size_t j = 0; j < keys; j += 2) {
        const int8_t *even = head->values + j * head->stride + first;
        const int8_t *odd = j + 1 < keys ? even + head->stride : even;
        int32_t pairs[2];
        memcpy(&pairs[0], head->weights[0] + j, sizeof(int32_t));
        memcpy(&pairs[1], head->weights[1] + j, sizeof(int32_t));
        for (size_t i = 0; i < vectors; i++) {
            const __m256i a = load_widened(even + 16 * i), b = load_widened(odd + 16 * i);
            const __m256i low = _mm256_unpacklo_epi16(a, b), high = _mm256_unpackhi_epi16(a, b);
            for (size_t query = 0; query < 2; query++) {
                const __m256i pair = _mm256_set1_epi32(pairs[query]);
                sums[query][i][0] = multiply_add(sums[query][i][0], low, pair);
                sums[query][i][1] = multiply_add(sums[query][i][1], high, pair);
            }
        }
    }
    for (size_t query = 0; query < 2; query++) {
        for (size_t i = 0; i < vectors; i++) {
            store_channels(head, query, first + 16 * i, sums[query][i][0], sums[query][i][1],
                           &dividers[query]);
        }
    }
}

PINF_NOINLINE void mix(const pinf_head *head, const pinf_divider dividers[2]) {
    for (size_t first = 0; first < head->params->size; first += 32) {
        if (head->params->size - first > 16) {
            mix_channels(head, dividers, first, 2);
        } else {
            mix_channels(head, dividers, first, 1);
        }
    }
}

int pinf_attention_i8_avx2(const pinf_call *call, const pinf_window *window) {
    return pinf_attend_i8(call, window, score, weigh, mix);
}
