/* The residual addition. The input with the larger scale is always multiplied by exactly a half,
 * which needs no rounding, so an element takes two rescalings instead of three. */
#ifndef PINF_SCALAR_ADD_H
#define PINF_SCALAR_ADD_H

#include "requantize.h"

PINF_INLINE bool pinf_is_half(const pinf_scale *scale) {
    return scale->multiplier == 1 << 30 && scale->shift == 0;
}

/* Which input is halved: 0, 1, or -1 in a file that the converter did not write. */
PINF_INLINE int pinf_halved_input(const pinf_add_i8_params *add) {
    return pinf_is_half(&add->input_scales[0]) ? 0 : pinf_is_half(&add->input_scales[1]) ? 1 : -1;
}

/* (centred << 20) rescaled. Nine bits by 31 fit two 32-bit products, so no long multiply. */
PINF_INLINE int32_t pinf_scale_addend(int32_t centred, int32_t multiplier, uint32_t right,
                                      int32_t half) {
    int32_t high = centred * (multiplier >> 11) + ((centred * (multiplier & 2047) + 1024) >> 11);
    return (high + half + (right ? high >> 31 : 0)) >> right;
}

#endif
