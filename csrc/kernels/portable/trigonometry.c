/* Circular and hyperbolic functions, and their inverses. */
#include "float_math.h"

#define HALF_PI 1.57079637f
#define HALF_PI_ERROR (-4.37113883e-8f)
#define LN2 0.693147181f
/* From here up, 1 is lost beside x * x. */
#define LARGE 4096.0f

/* 32 bits of 2 / pi, from `position` bits after the start of a word that holds its whole part. */
static uint64_t two_over_pi(uint32_t position) {
    static const uint32_t words[] = {0,           0xa2f9836eu, 0x4e441529u, 0xfc2757d1u,
                                     0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu};
    uint64_t pair = (uint64_t)words[position / 32] << 32 | words[position / 32 + 1];
    return (uint32_t)(pair >> (32 - position % 32));
}

/* Write |x| as quadrant * pi / 2 + result. Bits of 2 / pi that add only whole turns are skipped. */
static float reduce_angle(float x, uint32_t *quadrant) {
    uint32_t bits = pinf_float_bits(pinf_abs(x));
    *quadrant = 0;
    if (bits >= PINF_FLOAT_INFINITY) {
        return pinf_float_from(PINF_FLOAT_NAN);
    }
    if (pinf_abs(x) <= 0.5f * HALF_PI) {
        return pinf_abs(x);
    }
    uint64_t mantissa = (bits & 0x007fffffu) | 0x00800000u;
    uint32_t position = (bits >> 23) - 120;
    uint64_t turns = (mantissa * two_over_pi(position) << 32) +
                     mantissa * two_over_pi(position + 32) +
                     (mantissa * two_over_pi(position + 64) >> 32);
    const uint64_t eighth = (uint64_t)1 << 61;
    *quadrant = (uint32_t)((turns + eighth) >> 62);
    int64_t rest = (int64_t)((turns + eighth) & (2 * eighth - 1)) - (int64_t)eighth;
    return (float)rest * (HALF_PI / 4611686018427387904.0f);
}

static float sine_in_quadrant(float angle, uint32_t quadrant) {
    float t = angle * angle;
    float result;
    if (quadrant & 1) {
        float tail = -1.0f / 720 + t * (1.0f / 40320 - t * (1.0f / 3628800));
        result = 1.0f + t * (-0.5f + t * (1.0f / 24 + t * tail));
    } else {
        float tail = -1.0f / 5040 + t * (1.0f / 362880);
        result = angle + angle * t * (-1.0f / 6 + t * (1.0f / 120 + t * tail));
    }
    return quadrant & 2 ? -result : result;
}

float pinf_sin(float x) {
    uint32_t quadrant;
    float angle = reduce_angle(x, &quadrant);
    return sine_in_quadrant(angle, quadrant) * pinf_copy_sign(1.0f, x);
}

float pinf_cos(float x) {
    uint32_t quadrant;
    float angle = reduce_angle(x, &quadrant);
    return sine_in_quadrant(angle, quadrant + 1);
}

float pinf_tan(float x) {
    return pinf_sin(x) / pinf_cos(x);
}

static float atan_up_to_one(float x) {
    static const float terms[] = {-0.0023869973f, 0.0135077714f,  -0.0358715389f,
                                  0.0625016943f,  -0.0865688042f, 0.110337641f,
                                  -0.142785687f,  0.199997393f,   -0.333333317f};
    float t = x * x;
    float series = 0.0f;
    for (unsigned term = 0; term < sizeof terms / sizeof terms[0]; term++) {
        series = series * t + terms[term];
    }
    return x + x * t * series;
}

float pinf_atan2(float y, float x) {
    float rise = pinf_abs(y);
    float run = pinf_abs(x);
    float angle;
    if (rise == run) {
        angle = rise == 0.0f ? 0.0f : 0.5f * HALF_PI;
    } else if (rise < run) {
        angle = atan_up_to_one(rise / run);
    } else {
        angle = HALF_PI + (HALF_PI_ERROR - atan_up_to_one(run / rise));
    }
    if (pinf_float_bits(x) & PINF_FLOAT_SIGN) {
        angle = 2.0f * HALF_PI + (2.0f * HALF_PI_ERROR - angle);
    }
    return pinf_copy_sign(angle, y);
}

float pinf_asin(float x) {
    return pinf_atan2(x, pinf_sqrt((1.0f - x) * (1.0f + x)));
}

float pinf_acos(float x) {
    return pinf_atan2(pinf_sqrt((1.0f - x) * (1.0f + x)), x);
}

float pinf_cosh(float x) {
    if (pinf_abs(x) > 80.0f) {
        /* exp(x) overflows before its half does. */
        float root = pinf_exp(0.5f * pinf_abs(x));
        return 0.5f * root * root;
    }
    float grown = pinf_exp(pinf_abs(x));
    return 0.5f * (grown + 1.0f / grown);
}

float pinf_sinh(float x) {
    if (pinf_abs(x) > 16.0f) {
        return pinf_copy_sign(pinf_cosh(x), x);
    }
    float grown = pinf_expm1(pinf_abs(x));
    return pinf_copy_sign(0.5f * (grown + grown / (grown + 1.0f)), x);
}

float pinf_asinh(float x) {
    float a = pinf_abs(x);
    if (a > LARGE) {
        return pinf_copy_sign(pinf_log(a) + LN2, x);
    }
    return pinf_copy_sign(pinf_log1p(a + a * a / (1.0f + pinf_sqrt(1.0f + a * a))), x);
}

float pinf_acosh(float x) {
    if (x > LARGE || x < 0.0f) {
        return pinf_log(x) + LN2;
    }
    return pinf_log1p((x - 1.0f) + pinf_sqrt((x - 1.0f) * (x + 1.0f)));
}

float pinf_atanh(float x) {
    float a = pinf_abs(x);
    return pinf_copy_sign(0.5f * pinf_log1p(2.0f * a / (1.0f - a)), x);
}
