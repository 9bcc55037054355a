/* The last step of global average pooling, for the kernels of every ISA. */
#ifndef PINF_MEAN_H
#define PINF_MEAN_H

#include "rescale.h"

PINF_INLINE int32_t pinf_finish_mean(const pinf_integer_mean *mean, int32_t sum) {
    int32_t value = mean->divisor > 0
                        ? pinf_rounding_divide(sum, mean->divisor)
                        : pinf_rescale(sum, mean->scale.multiplier, mean->scale.shift);
    return pinf_clamp(pinf_wrapping_add(value, mean->output_zero_point), mean->low, mean->high);
}

#endif
