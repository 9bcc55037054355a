/* What the int8 depthwise kernels share. They take a panel of 16 channels at a time, and two taps
 * at once: interleaved as 16-bit pairs, two taps meet two weights in one vpmaddwd. */
#ifndef PINF_X86_DEPTHWISE_I8_H
#define PINF_X86_DEPTHWISE_I8_H

#include "../overread.h"
#include "requantize.h"

enum { LANES = 16 };

/* Sixteen channels as unpacking leaves them: 0-3 and 8-11 in `low`, 4-7 and 12-15 in `high`. */
typedef struct {
    __m256i low, high;
} lanes;

typedef struct {
    lanes bias;
    channel_scales low, high;
} panel_header;

PINF_INLINE __m256i widen(const void *bytes) {
    return _mm256_cvtepi8_epi16(_mm_loadu_si128(bytes));
}

/* A pixel of the input, which has `used` channels from here on. */
PINF_INLINE __m128i load_channels(const uint8_t *pixel, ptrdiff_t used) {
    uint8_t spare[LANES];
    return _mm_loadu_si128(pinf_overread(pixel, used, spare));
}

PINF_INLINE lanes interleave(__m256i first, __m256i second) {
    return (lanes){_mm256_unpacklo_epi16(first, second), _mm256_unpackhi_epi16(first, second)};
}

PINF_INLINE lanes multiply_add(lanes sums, lanes values, const lanes *weights) {
    return (lanes){_mm256_add_epi32(sums.low, _mm256_madd_epi16(values.low, weights->low)),
                   _mm256_add_epi32(sums.high, _mm256_madd_epi16(values.high, weights->high))};
}

PINF_INLINE lanes load_words(const uint8_t *words) {
    return (lanes){_mm256_loadu2_m128i((const void *)(words + 32), (const void *)words),
                   _mm256_loadu2_m128i((const void *)(words + 48), (const void *)(words + 16))};
}

PINF_INLINE panel_header load_header(const uint8_t *panel, rounding_kind kind) {
    lanes multipliers = load_words(panel + 4 * LANES), shifts = load_words(panel + 8 * LANES);
    return (panel_header){load_words(panel), make_scales(multipliers.low, shifts.low, kind),
                          make_scales(multipliers.high, shifts.high, kind)};
}

PINF_INLINE __m256i load_weights(const pinf_integer_filter *filter, const uint8_t *panel,
                                 uint32_t tap) {
    __m256i stored = widen(panel + (size_t)(PINF_CHANNEL_HEADER_BYTES + tap) * LANES);
    return _mm256_sub_epi16(stored, _mm256_set1_epi16(filter->weight_zero_point));
}

PINF_INLINE __m256i finish(lanes sums, const panel_header *header, const output_grid *grid,
                           rounding_kind kind) {
    return narrow(rescale(sums.low, &header->low, kind), rescale(sums.high, &header->high, kind),
                  grid);
}

/* Rows to finish for one panel before the next: their cache lines should stay in the first level
 * for the panels that share them. */
PINF_INLINE uint32_t rows_per_pass(const pinf_geometry *geometry) {
    uint64_t pixels_per_row = (uint64_t)geometry->input_columns * geometry->rows.stride;
    return pixels_per_row > 200 ? 1 : (uint32_t)(200 / pixels_per_row);
}

#endif
