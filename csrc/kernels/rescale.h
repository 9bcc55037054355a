/* Integer rescaling with TFLite Micro's double rounding; graph/fixed_point.py is the reference.
 * Shifts come from weights that may be damaged, so they are masked and sums wrap. */
#ifndef PINF_RESCALE_H
#define PINF_RESCALE_H

#include "../core/kernel.h"

PINF_INLINE int32_t pinf_wrapping_add(int32_t a, int32_t b) {
    return (int32_t)((uint32_t)a + (uint32_t)b);
}

/* a * b / 2^31, with halves rounded up. */
PINF_INLINE int32_t pinf_high_product(int32_t a, int32_t b) {
    return (int32_t)(((int64_t)a * b + (1 << 30)) >> 31);
}

/* value / 2^bits, with halves rounded away from zero. */
PINF_INLINE int32_t pinf_rounding_shift(int32_t value, uint32_t bits) {
    uint32_t mask = (1u << (bits & 31)) - 1;
    uint32_t threshold = (mask >> 1) + (value < 0);
    return (value >> (bits & 31)) + (((uint32_t)value & mask) > threshold);
}

PINF_INLINE int32_t pinf_rescale(int32_t value, int32_t multiplier, int32_t shift) {
    if (shift > 0) {
        return pinf_high_product((int32_t)((uint32_t)value << (shift & 31)), multiplier);
    }
    return pinf_rounding_shift(pinf_high_product(value, multiplier), 0 - (uint32_t)shift);
}

/* For 48-bit accumulators: a 16-bit multiplier, and one rounding with halves up. */
PINF_INLINE int32_t pinf_rescale_wide(int64_t value, int32_t multiplier, int32_t shift) {
    int32_t reduced = multiplier < 0x7FFF0000 ? (multiplier + (1 << 15)) >> 16 : 0x7FFF;
    uint32_t bits = (14 - (uint32_t)shift) & 63;
    int64_t halves = (int64_t)((uint64_t)value * (uint64_t)(int64_t)reduced) >> bits;
    return (int32_t)((halves >> 1) + (halves & 1));
}

/* sum / count for a positive count, with halves rounded away from zero. */
PINF_INLINE int32_t pinf_rounding_divide(int32_t sum, int32_t count) {
    return pinf_wrapping_add(sum, sum > 0 ? count / 2 : -(count / 2)) / count;
}

#endif
