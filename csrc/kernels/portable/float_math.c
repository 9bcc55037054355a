/* Roots, logarithms, powers and remainders. */
#include "float_math.h"

#define MANTISSA 0x007fffffu
#define SMALLEST_NORMAL 0x00800000u

static int is_positive_and_finite(float x) {
    return pinf_float_bits(x) - 1u < PINF_FLOAT_INFINITY - 1u;
}

/* Write a positive finite x as result * 2^power, with the result between sqrt(1/2) and sqrt(2). */
static float split_power(float x, int32_t *power) {
    const uint32_t root_half = 0x3f3504f3u;
    int subnormal = pinf_float_bits(x) < SMALLEST_NORMAL;
    uint32_t bits = pinf_float_bits(subnormal ? x * 16777216.0f : x) + (0x3f800000u - root_half);
    *power = (int32_t)(bits >> 23) - (subnormal ? 151 : 127);
    return pinf_float_from((bits & MANTISSA) + root_half);
}

/* The compiler's own square root may call libm to set errno, so the instructions are named. */
#if defined(__GNUC__) && defined(__x86_64__)
#define SQRT_INSTRUCTION(x) __asm__("sqrtss %0, %0" : "+x"(x))
#elif defined(__GNUC__) && defined(__aarch64__)
#define SQRT_INSTRUCTION(x) __asm__("fsqrt %s0, %s0" : "+w"(x))
#endif

float pinf_sqrt(float x) {
#ifdef SQRT_INSTRUCTION
    SQRT_INSTRUCTION(x);
    return x;
#else
    if (!is_positive_and_finite(x)) {
        return x < 0.0f ? pinf_float_from(PINF_FLOAT_NAN) : x;
    }
    int32_t power;
    float square = split_power(x, &power);
    if (power % 2 != 0) {
        square *= 2.0f;
        power -= 1;
    }
    float inverse = 1.25f - 0.25f * square;
    for (int step = 0; step < 3; step++) {
        inverse *= 1.5f - 0.5f * square * inverse * inverse;
    }
    /* Halves of 12 bits multiply exactly, so the last step sees the true residual. */
    float root = square * inverse;
    float high = pinf_float_from(pinf_float_bits(root) & 0xfffff000u);
    float low = root - high;
    float residual = ((square - high * high) - 2.0f * high * low) - low * low;
    return (root + 0.5f * inverse * residual) * pinf_float_from((uint32_t)(power / 2 + 127) << 23);
#endif
}

/* log(1 + f) = 2 atanh(s) with s = f / (2 + f), arranged so that the leading term f is exact. */
float pinf_log(float x) {
    if (x == 0.0f) {
        return -pinf_float_from(PINF_FLOAT_INFINITY);
    }
    if (!is_positive_and_finite(x)) {
        return x < 0.0f ? pinf_float_from(PINF_FLOAT_NAN) : x;
    }
    int32_t power;
    float f = split_power(x, &power) - 1.0f;
    float s = f / (2.0f + f);
    float t = s * s;
    float series = t * (2.0f / 3 + t * (2.0f / 5 + t * (2.0f / 7 + t * (2.0f / 9))));
    float small = s * (series - f) - (float)power * 2.12194440e-4f;
    return (small + f) + (float)power * 0.693359375f;
}

float pinf_log1p(float x) {
    float sum = 1.0f + x;
    if (!is_positive_and_finite(sum)) {
        return pinf_log(sum);
    }
    return pinf_log(sum) + (x - (sum - 1.0f)) / sum;
}

/* In double precision, because the exponent multiplies the logarithm's error. */
static float positive_power(float base, float exponent) {
    const double ln2 = 0.69314718055994531;
    int32_t power;
    double fraction = (double)split_power(base, &power);
    double s = (fraction - 1.0) / (fraction + 1.0);
    double series = 0.0;
    for (int odd = 15; odd > 0; odd -= 2) {
        series = series * s * s + 2.0 / odd;
    }
    double binary_log = (double)exponent * (power + s * series / ln2);
    if (binary_log > 129.0 || binary_log < -151.0) {
        return binary_log > 0.0 ? pinf_float_from(PINF_FLOAT_INFINITY) : 0.0f;
    }
    uint32_t biased = (uint32_t)(binary_log + 254.5);
    double r = (binary_log - ((double)biased - 254.0)) * ln2;
    double result = 1.0;
    for (int term = 10; term > 0; term--) {
        result = 1.0 + result * r / term;
    }
    result *= (double)pinf_float_from(biased / 2 << 23);
    return (float)(result * (double)pinf_float_from((biased - biased / 2) << 23));
}

float pinf_pow(float base, float exponent) {
    if (exponent == 0.0f || base == 1.0f) {
        return 1.0f;
    }
    if (base != base || exponent != exponent) {
        return base + exponent;
    }
    float magnitude = pinf_abs(base);
    int is_whole = pinf_round(exponent) == exponent;
    int is_odd = is_whole && pinf_round(0.5f * exponent) != 0.5f * exponent;
    float result = 1.0f;
    if (!is_positive_and_finite(magnitude)) {
        result =
            (magnitude > 1.0f) == (exponent > 0.0f) ? pinf_float_from(PINF_FLOAT_INFINITY) : 0.0f;
    } else if (base < 0.0f && !is_whole) {
        return pinf_float_from(PINF_FLOAT_NAN);
    } else if (magnitude != 1.0f) {
        result = positive_power(magnitude, exponent);
    }
    return is_odd ? pinf_copy_sign(result, base) : result;
}

/* Long division. Each subtraction is of numbers within a factor of two, so it is exact. */
float pinf_fmod(float dividend, float divisor) {
    float rest = pinf_abs(dividend);
    float unit = pinf_abs(divisor);
    if (!(unit > 0.0f) || pinf_float_bits(rest) >= PINF_FLOAT_INFINITY) {
        return pinf_float_from(PINF_FLOAT_NAN);
    }
    float step = unit;
    int doublings = 0;
    /* The bound matters only where the core flushes subnormal numbers to zero. */
    for (; doublings < 280 && 2.0f * step <= rest; doublings++) {
        step *= 2.0f;
    }
    for (; doublings >= 0; doublings--) {
        if (rest >= step) {
            rest -= step;
        }
        step *= 0.5f;
    }
    return pinf_copy_sign(rest, dividend);
}
