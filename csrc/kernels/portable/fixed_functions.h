/* Functions in 32-bit fixed point; graph/ops/fixed_functions.py is the reference. Qn has n integer
 * bits and 31 - n fraction bits. Any argument is safe. */
#ifndef PINF_FIXED_FUNCTIONS_H
#define PINF_FIXED_FUNCTIONS_H

#include "../elements.h"

uint32_t pinf_bit_length(uint32_t value);

/* In Q0, the reciprocal of a positive integer that is first halved until it lies in [1, 2). */
int32_t pinf_fixed_reciprocal(uint32_t value);

/* From Q12 to Q5, for one and above. */
int32_t pinf_fixed_log(int32_t value);

/* 1 / sqrt of a whole number below 2^31. Zero counts as one. */
pinf_scale pinf_fixed_inverse_root(uint32_t value);

/* A rounding shift by any number of bits. */
PINF_INLINE int32_t pinf_shift_out(int32_t value, uint32_t bits) {
    return bits < 32 ? pinf_rounding_shift(value, bits) : 0;
}

#endif
