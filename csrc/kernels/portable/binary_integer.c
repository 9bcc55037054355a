/* Arithmetic on plain integers of any type: indices, counters and masks. It is done in 64 bits,
 * and the store wraps it. */
#include "../walk.h"

static uint64_t magnitude(int64_t value, bool is_negative) {
    return is_negative ? 0 - (uint64_t)value : (uint64_t)value;
}

static uint64_t divide(uint32_t function, bool is_signed, int64_t left, int64_t right) {
    if (right == 0) {
        return 0;
    }
    const bool left_negative = is_signed && left < 0, right_negative = is_signed && right < 0;
    const bool floors =
        function == PINF_ARITHMETIC_FLOOR_DIV || function == PINF_ARITHMETIC_FLOOR_MOD;
    uint64_t quotient = magnitude(left, left_negative) / magnitude(right, right_negative);
    if (left_negative != right_negative) {
        quotient = 0 - quotient;
        quotient -= floors && quotient * (uint64_t)right != (uint64_t)left;
    }
    bool wants_quotient = function == PINF_ARITHMETIC_DIV || function == PINF_ARITHMETIC_FLOOR_DIV;
    return wants_quotient ? quotient : (uint64_t)left - quotient * (uint64_t)right;
}

static uint64_t power(bool is_signed, int64_t base, int64_t exponent) {
    if (is_signed && exponent < 0 && base != 1 && base != -1) {
        return 0;
    }
    uint64_t result = 1, square = (uint64_t)base;
    for (uint64_t bits = (uint64_t)exponent; bits; bits >>= 1, square *= square) {
        result *= bits & 1 ? square : 1;
    }
    return result;
}

static uint64_t shift_right(bool is_signed, int64_t value, uint64_t bits) {
    const uint64_t sign = is_signed && value < 0 ? UINT64_MAX : 0;
    return bits < 64 ? (((uint64_t)value ^ sign) >> bits) ^ sign : sign;
}

static uint64_t arithmetic(uint32_t function, bool is_signed, int64_t left, int64_t right) {
    const uint64_t a = (uint64_t)left, b = (uint64_t)right;
    const bool less = is_signed ? left < right : a < b;
    switch (function) {
    case PINF_ARITHMETIC_ADD:
        return a + b;
    case PINF_ARITHMETIC_SUB:
        return a - b;
    case PINF_ARITHMETIC_MUL:
        return a * b;
    case PINF_ARITHMETIC_DIV:
    case PINF_ARITHMETIC_FLOOR_DIV:
    case PINF_ARITHMETIC_MOD:
    case PINF_ARITHMETIC_FLOOR_MOD:
        return divide(function, is_signed, left, right);
    case PINF_ARITHMETIC_MIN:
        return less ? a : b;
    case PINF_ARITHMETIC_MAX:
        return less ? b : a;
    case PINF_ARITHMETIC_SQUARED_DIFFERENCE:
        return (a - b) * (a - b);
    case PINF_ARITHMETIC_PRELU:
        return is_signed && left < 0 ? a * b : a;
    case PINF_ARITHMETIC_POW:
        return power(is_signed, left, right);
    case PINF_ARITHMETIC_AND:
        return a & b;
    case PINF_ARITHMETIC_OR:
        return a | b;
    case PINF_ARITHMETIC_XOR:
        return a ^ b;
    case PINF_ARITHMETIC_SHIFT_LEFT:
        return b < 64 ? a << b : 0;
    case PINF_ARITHMETIC_SHIFT_RIGHT:
        return shift_right(is_signed, left, b);
    default:
        return pinf_compare(function, less, a == b, !less && a != b);
    }
}

int64_t pinf_integer_arithmetic(uint32_t function, uint32_t type, int64_t left, int64_t right) {
    uint64_t result = arithmetic(function, pinf_is_signed(type), left, right);
    return type == PINF_ELEMENT_TYPE_BOOL ? result != 0 : (int64_t)result;
}

int pinf_check_binary_integer(const pinf_call *call) {
    const pinf_binary_walk *walk = call->params;
    bool known =
        pinf_is_comparison(walk->function) ||
        (walk->function <= PINF_ARITHMETIC_SHIFT_RIGHT && walk->function != PINF_ARITHMETIC_ATAN2);
    return pinf_verdict(known && pinf_is_integer(walk->type, 8) &&
                        pinf_binary_walk_fits(call, walk));
}

static void integer_tile(const pinf_tile *tile) {
    const pinf_binary_walk *walk = tile->params;
    const size_t left_mask = pinf_tile_mask(tile, 0), right_mask = pinf_tile_mask(tile, 1);
    const uint32_t output_bytes = (uint32_t)pinf_tile_step(tile, 2);
    for (uint32_t line = 0; line < tile->lines; line++) {
        const void *left = pinf_tile_line(tile, 0, line), *right = pinf_tile_line(tile, 1, line);
        void *output = pinf_tile_line(tile, 2, line);
        for (size_t x = 0; x < tile->count; x++) {
            const int64_t a = pinf_load_wide(walk->type, left, x & left_mask);
            const int64_t b = pinf_load_wide(walk->type, right, x & right_mask);
            pinf_store(output_bytes, output, x,
                       pinf_integer_arithmetic(walk->function, walk->type, a, b));
        }
    }
}

int pinf_binary_integer_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_binary_walk *walk = call->params;
    return pinf_each_tile(call, window, &walk->loops, walk->strides, integer_tile);
}
