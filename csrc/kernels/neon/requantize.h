/* Accumulators to int8, bit for bit as rescale.h does it.
 *
 * SQRDMULH is the rounded high product. The rounding shift after it takes halves up, not away from
 * zero, so one is first taken from negative values; where they are all clamped away, it is not. */
#ifndef PINF_NEON_REQUANTIZE_H
#define PINF_NEON_REQUANTIZE_H

#include "../filter.h"
#include "vectors.h"

typedef enum {
    ROUND_RECTIFIED, /* no shift is above 0, and no output is below the zero point */
    ROUND_SIGNED,    /* every shift is below 0 */
    ROUND_ANY_SCALE
} rounding_kind;

typedef struct {
    int16x8_t zero_point;
    int8x16_t low, high;
} output_grid;

PINF_INLINE output_grid make_grid(int16_t zero_point, int16_t low, int16_t high) {
    return (output_grid){vdupq_n_s16(zero_point), vdupq_n_s8((int8_t)low),
                         vdupq_n_s8((int8_t)high)};
}

PINF_INLINE output_grid grid_of(const pinf_integer_filter *filter) {
    return make_grid(filter->output_zero_point, filter->low, filter->high);
}

PINF_INLINE output_grid grid_of_range(pinf_output_range range) {
    return make_grid((int16_t)range.zero_point, (int16_t)range.low, (int16_t)range.high);
}

PINF_INLINE rounding_kind rounding_of(const pinf_integer_filter *filter) {
    if (filter->greatest_shift <= 0 && filter->low >= filter->output_zero_point) {
        return ROUND_RECTIFIED;
    }
    return filter->greatest_shift < 0 ? ROUND_SIGNED : ROUND_ANY_SCALE;
}

/* For a shift that is not above 0. */
PINF_INLINE int32x4_t scale_down(int32x4_t values, int32x4_t multiplier, int32x4_t shift) {
    values = vqrdmulhq_s32(values, multiplier);
    return vrshlq_s32(vsraq_n_s32(values, vandq_s32(values, shift), 31), shift);
}

PINF_INLINE int32x4_t rescale(int32x4_t values, int32x4_t multiplier, int32x4_t shift,
                              rounding_kind kind) {
    if (kind == ROUND_ANY_SCALE) {
        const int32x4_t zero = vdupq_n_s32(0);
        values = vshlq_s32(values, vmaxq_s32(shift, zero));
        return scale_down(values, multiplier, vminq_s32(shift, zero));
    }
    values = vqrdmulhq_s32(values, multiplier);
    return vrshlq_s32(kind == ROUND_SIGNED ? vsraq_n_s32(values, values, 31) : values, shift);
}

/* A tile's sums: a row for each pixel, and a column for each four channels. */
typedef int32x4_t sum_row[4];

/* Where a tile's multipliers are: those of columns 2 and 3 are `apart` bytes after the first two,
 * and each shift is `to_shifts` bytes after its multiplier. */
typedef struct {
    const uint8_t *multipliers;
    size_t apart, to_shifts;
} tile_scales;

PINF_INLINE void rescale_as(sum_row *sums, const int rows, const int columns, tile_scales scales,
                            rounding_kind kind) {
    UNROLLED
    for (int column = 0; column < columns; column++) {
        const uint8_t *at = scales.multipliers + column / 2 * scales.apart + column % 2 * 16;
        const int32x4_t multiplier = load_words(at), shift = load_words(at + scales.to_shifts);
        UNROLLED
        for (int row = 0; row < rows; row++) {
            sums[row][column] = rescale(sums[row][column], multiplier, shift, kind);
        }
    }
}

PINF_INLINE void rescale_tile(sum_row *sums, const int rows, const int columns, tile_scales scales,
                              rounding_kind kind) {
    if (USUALLY(kind == ROUND_RECTIFIED)) {
        rescale_as(sums, rows, columns, scales, ROUND_RECTIFIED);
    } else if (kind == ROUND_SIGNED) {
        rescale_as(sums, rows, columns, scales, ROUND_SIGNED);
    } else {
        rescale_as(sums, rows, columns, scales, ROUND_ANY_SCALE);
    }
}

/* Sixteen rescaled values, two vectors from each of `first` and `second`, on the grid. */
PINF_INLINE int8x16_t to_bytes(const int32x4_t *first, const int32x4_t *second,
                               const output_grid *grid) {
    const int16x8_t low = vqaddq_s16(narrow_words(first[0], first[1]), grid->zero_point);
    const int16x8_t high = vqaddq_s16(narrow_words(second[0], second[1]), grid->zero_point);
    return vminq_s8(vmaxq_s8(narrow_halves(low, high), grid->low), grid->high);
}

PINF_INLINE int8x8_t to_half(const int32x4_t *values, const output_grid *grid) {
    const int8x8_t bytes =
        vqmovn_s16(vqaddq_s16(narrow_words(values[0], values[1]), grid->zero_point));
    return vmin_s8(vmax_s8(bytes, vget_low_s8(grid->low)), vget_low_s8(grid->high));
}

#endif
