/* The exponential of attention and of the gate. The includer defines `lanes`. */
#ifndef PINF_EXP_LANES_H
#define PINF_EXP_LANES_H

/* For x <= 87. It is 0 below 2^-63, which keeps subnormal numbers out of what follows: the power
 * of two is 2^63 too small, so that it ends there, and the polynomial makes up for it. */
PINF_INLINE lanes lanes_exp(lanes x) {
    const float rounder = 12582912.0f + 64.0f, lift = 9223372036854775808.0f;
    x = lanes_max(lanes_of(-64.0f), lanes_multiply(x, lanes_of(1.44269504f)));
    const lanes lifted = lanes_add(x, lanes_of(rounder));
    const lanes r = lanes_add_scaled(x, lanes_add(lifted, lanes_of(-rounder)), -1.0f);
    lanes sum = lanes_add_scaled(lanes_of(9.67554133e-3f * lift), r, 1.32764722e-3f * lift);
    sum = lanes_multiply_add(lanes_of(5.55071327e-2f * lift), sum, r);
    sum = lanes_multiply_add(lanes_of(0.240221197f * lift), sum, r);
    sum = lanes_multiply_add(lanes_of(0.693146967f * lift), sum, r);
    sum = lanes_multiply_add(lanes_of(lift), sum, r);
    return lanes_multiply(sum, lanes_to_exponent(lifted));
}

#endif
