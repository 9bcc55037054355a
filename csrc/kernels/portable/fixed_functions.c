#include "fixed_functions.h"

enum { ROOT_HALF = 1518500250, FOURTH_ROOT_HALF = 1805811301, LOG_2 = 1488522236 };

/* Out of line: these run once for a line of elements, and should be small. */
PINF_NOINLINE int32_t product(int32_t a, int32_t b) {
    return pinf_high_product(a, b);
}

static int32_t saturating_shift(int32_t value, uint32_t bits) {
    const int32_t limit = INT32_MAX >> bits;
    return value > limit ? INT32_MAX : value < -limit ? INT32_MIN : value * (1 << bits);
}

uint32_t pinf_bit_length(uint32_t value) {
    uint32_t length = 0;
    for (; value; value >>= 1) {
        length++;
    }
    return length;
}

/* Three Newton steps in Q2, from the line 48/17 - 32/17 x. */
int32_t pinf_fixed_reciprocal(uint32_t value) {
    const int32_t half = (int32_t)(value << (32 - pinf_bit_length(value | 1)) >> 1 | 1u << 30);
    int32_t estimate = 1515870810 + product(half, -1010580540);
    for (int step = 0; step < 3; step++) {
        estimate += 4 * product(estimate, (1 << 29) - product(half, estimate));
    }
    return saturating_shift(estimate, 1);
}

/* Quarter octaves, and a rational function of what remains. */
int32_t pinf_fixed_log(int32_t value) {
    value = value < 1 << 19 ? 1 << 19 : value;
    const int32_t length = (int32_t)pinf_bit_length((uint32_t)value);
    const int32_t lowered_length = (int32_t)pinf_bit_length((uint32_t)product(value, ROOT_HALF));
    const int32_t above = saturating_shift(product(value << (31 - length), ROOT_HALF), 1);
    const int32_t below = saturating_shift(value, (uint32_t)(31 - lowered_length));
    const int32_t rest = above < below ? above : below;
    const int32_t quarters = length == lowered_length ? 4 * length - 77 : 4 * length - 79;

    const int32_t offset = 2 * (rest - FOURTH_ROOT_HALF);
    const int32_t square = product(offset, offset);
    const int32_t numerator = product(offset, rest) + product(product(offset, square), 117049297);
    const int32_t series = 1057819769 + offset + product(127690142, square);
    const int32_t middle = (int32_t)(((uint32_t)rest + FOURTH_ROOT_HALF + 1) >> 1);
    const int32_t excess = product(middle, series) + product(638450708, offset);
    const int32_t reciprocal = pinf_fixed_reciprocal((uint32_t)excess | 1u << 31);
    const int32_t fraction = product(pinf_rounding_shift(numerator, 6), reciprocal);
    return 2 * (product(quarters * (1 << 23), LOG_2) + fraction);
}

/* Five Newton steps in Q3, on the value moved by pairs of bits to between 2^27 and 2^29. */
pinf_scale pinf_fixed_inverse_root(uint32_t value) {
    pinf_scale root = {INT32_MAX, 0};
    if (value <= 1) {
        return root;
    }
    for (root.shift = -11; value >= 1u << 29; root.shift--) {
        value >>= 2;
    }
    for (; value < 1u << 27; root.shift++) {
        value <<= 2;
    }
    const int32_t half = pinf_rounding_shift((int32_t)(value >> 1), 1);
    int32_t estimate = 1 << 28;
    for (int step = 0; step < 5; step++) {
        int32_t cube = saturating_shift(product(product(estimate, estimate), estimate), 6);
        estimate = saturating_shift(product(3 << 27, estimate) - product(half, cube), 3);
    }
    root.multiplier = product(estimate, ROOT_HALF);
    if (root.shift > 0) {
        root.multiplier = saturating_shift(root.multiplier, (uint32_t)root.shift);
        root.shift = 0;
    }
    return root;
}
