/* Single-precision maths without libm, within 5 ulp, with C's results for infinities and NaN.
 *
 * The inline functions have no branches, so that loops over them vectorize. They choose with bit
 * masks because a compiler that honours floating-point traps keeps `?:` as a branch.
 */
#ifndef PINF_FLOAT_MATH_H
#define PINF_FLOAT_MATH_H

#include <stdint.h>

#define PINF_FLOAT_SIGN 0x80000000u
#define PINF_FLOAT_INFINITY 0x7f800000u
#define PINF_FLOAT_NAN 0x7fc00000u

typedef union {
    float value;
    uint32_t bits;
} pinf_float_word;

static inline uint32_t pinf_float_bits(float value) {
    pinf_float_word word;
    word.value = value;
    return word.bits;
}

static inline float pinf_float_from(uint32_t bits) {
    pinf_float_word word;
    word.bits = bits;
    return word.value;
}

/* `condition` is 0 or 1. */
static inline float pinf_choose(int condition, float chosen, float otherwise) {
    uint32_t mask = 0u - (uint32_t)condition;
    return pinf_float_from((pinf_float_bits(chosen) & mask) | (pinf_float_bits(otherwise) & ~mask));
}

static inline float pinf_abs(float x) {
    return pinf_float_from(pinf_float_bits(x) & ~PINF_FLOAT_SIGN);
}

static inline float pinf_copy_sign(float magnitude, float sign) {
    return pinf_float_from(pinf_float_bits(pinf_abs(magnitude)) |
                           (pinf_float_bits(sign) & PINF_FLOAT_SIGN));
}

/* NaN passes through. */
static inline float pinf_clip(float x, float low, float high) {
    x = x < low ? low : x;
    return x > high ? high : x;
}

/* Halves go to even: adding 2^23 leaves no room for a fraction. */
static inline float pinf_round(float x) {
    float magnitude = pinf_abs(x);
    float lifted = magnitude + 8388608.0f;
    return pinf_choose(magnitude < 8388608.0f, pinf_copy_sign(lifted - 8388608.0f, x), x);
}

static inline float pinf_floor(float x) {
    float nearest = pinf_round(x);
    return nearest - pinf_choose(nearest > x, 1.0f, 0.0f);
}

static inline float pinf_ceil(float x) {
    return -pinf_floor(-x);
}

/* Split exp(x) into (1 + result) * 2^power, for |x| below 128. `power` is two's complement. */
static inline float pinf_exp_split(float x, uint32_t *power) {
    const float rounder = 12582912.0f;
    float lifted = x * 1.44269504f + rounder;
    float whole = lifted - rounder;
    float r = (x - whole * 0.693359375f) + whole * 2.12194440e-4f;
    float tail = 0.0416665541f + r * (0.00836324667f + r * 0.00139262681f);
    *power = pinf_float_bits(lifted) - pinf_float_bits(rounder);
    return r + r * r * (0.5f + r * (0.166665766f + r * tail));
}

static inline float pinf_exp(float x) {
    uint32_t power;
    float fraction = 1.0f + pinf_exp_split(pinf_clip(x, -104.0f, 89.0f), &power);
    /* Two factors reach the subnormal numbers and infinity, which one cannot. */
    uint32_t biased = power + 254u;
    uint32_t half = biased >> 1;
    return fraction * pinf_float_from(half << 23) * pinf_float_from((biased - half) << 23);
}

/* exp(x) - 1, for x up to 88. */
static inline float pinf_expm1(float x) {
    uint32_t power;
    float fraction = pinf_exp_split(pinf_clip(x, -32.0f, 88.0f), &power);
    float scale = pinf_float_from((power + 127u) << 23);
    return fraction * scale + (scale - 1.0f);
}

/* Results stay normal numbers, which are many times faster than subnormal ones on some cores. */
static inline float pinf_sigmoid(float x) {
    uint32_t power;
    float fraction = 1.0f + pinf_exp_split(pinf_clip(-x, -32.0f, 87.0f), &power);
    float result = 1.0f / (1.0f + fraction * pinf_float_from((power + 127u) << 23));
    return pinf_choose(x < -87.0f, 0.0f, result);
}

static inline float pinf_tanh(float x) {
    float grown = pinf_expm1(2.0f * pinf_abs(x));
    return pinf_copy_sign(grown / (grown + 2.0f), x);
}

/* With e = exp(-|x|), log(1 + e) is 2 atanh(e / (2 + e)), whose argument is at most a third. */
static inline float pinf_softplus(float x) {
    float e = pinf_exp(-pinf_abs(x));
    float ratio = e / (1.0f + 0.5f * e);
    float t = pinf_choose(e < 1e-4f, 0.0f, 0.5f * ratio);
    t *= t;
    float tail = 1.0f / 7 + t * (1.0f / 9 + t * (1.0f / 11 + t * (1.0f / 13)));
    float logarithm = ratio + ratio * t * (1.0f / 3 + t * (1.0f / 5 + t * tail));
    return pinf_choose(x > 0.0f, x, 0.0f) + logarithm;
}

/* Below 1, a polynomial in x^2; above it, one for the logarithm of 1 - erf. */
static inline float pinf_erf(float x) {
    float a = pinf_clip(pinf_abs(x), 0.0f, 4.0f);
    float t = a * a;
    float u = a - 1.0f;
    float inner = 0.00518908742f + t * (-0.000801686429f + t * 7.87587506e-05f);
    float outer =
        -0.00205430096f + u * (0.000320239568f + u * (-3.29608318e-05f + u * 1.63715145e-06f));
    inner =
        0.128379166f + t * (-0.376126267f + t * (0.112835947f + t * (-0.026854212f + t * inner)));
    outer = -0.843104742f + u * (-0.0415757404f + u * (0.010077808f + u * outer));
    outer = -1.84960551f + u * (-2.6389677f + u * outer);
    return pinf_copy_sign(pinf_choose(a < 1.0f, a + a * inner, -pinf_expm1(outer)), x);
}

float pinf_sqrt(float x);
float pinf_log(float x);
float pinf_log1p(float x);
float pinf_pow(float base, float exponent);
float pinf_fmod(float dividend, float divisor);

float pinf_sin(float x);
float pinf_cos(float x);
float pinf_tan(float x);
float pinf_atan2(float y, float x);
float pinf_asin(float x);
float pinf_acos(float x);
float pinf_sinh(float x);
float pinf_cosh(float x);
float pinf_asinh(float x);
float pinf_acosh(float x);
float pinf_atanh(float x);

#endif
