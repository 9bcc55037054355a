/* Elements whose type is a parameter. Where the type is a constant, the switches fold away. */
#ifndef PINF_ELEMENTS_H
#define PINF_ELEMENTS_H

#include "rescale.h"

/* Before a loop whose output is an input or lies apart from it, so that it vectorizes in place. */
#if defined(__OPTIMIZE_SIZE__) || !defined(__GNUC__)
#define PINF_ELEMENTWISE
#elif defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed"
#define PINF_ELEMENTWISE _Pragma("clang loop vectorize(assume_safety)")
#else
#define PINF_ELEMENTWISE _Pragma("GCC ivdep")
#endif

/* For checks: a product that sticks at a number larger than any operand. */
PINF_INLINE uint32_t pinf_times(uint32_t a, uint32_t b) {
    uint64_t product = (uint64_t)a * b;
    return product > UINT32_MAX ? UINT32_MAX : (uint32_t)product;
}

PINF_INLINE int pinf_verdict(bool sound) {
    return sound ? 0 : PINF_ERROR_MALFORMED;
}

/* 0 for a number that is no type. */
PINF_INLINE uint32_t pinf_element_bytes(uint32_t type) {
    static const uint8_t bytes[] = {0, 4, 1, 1, 2, 4, 8, 1, 2, 4, 8};
    return type < sizeof bytes ? bytes[type] : 0;
}

/* Whether `type` is an integer or bool of at most `bytes`. */
PINF_INLINE bool pinf_is_integer(uint32_t type, uint32_t bytes) {
    return type != PINF_ELEMENT_TYPE_FLOAT32 && pinf_element_bytes(type) - 1 < bytes;
}

PINF_INLINE bool pinf_is_signed(uint32_t type) {
    return type == PINF_ELEMENT_TYPE_INT8 || type == PINF_ELEMENT_TYPE_INT16 ||
           type == PINF_ELEMENT_TYPE_INT32 || type == PINF_ELEMENT_TYPE_INT64;
}

/* For integers of 8 or 16 bits. */
PINF_INLINE int32_t pinf_lowest(uint32_t type) {
    return !pinf_is_signed(type) ? 0 : pinf_element_bytes(type) == 1 ? INT8_MIN : INT16_MIN;
}

PINF_INLINE int32_t pinf_highest(uint32_t type) {
    return pinf_lowest(type) + (pinf_element_bytes(type) == 1 ? UINT8_MAX : UINT16_MAX);
}

/* An integer of up to 32 bits. */
PINF_INLINE int32_t pinf_load(uint32_t type, const void *data, size_t index) {
    switch (type) {
    case PINF_ELEMENT_TYPE_INT8:
        return ((const int8_t *)data)[index];
    case PINF_ELEMENT_TYPE_INT16:
        return ((const int16_t *)data)[index];
    case PINF_ELEMENT_TYPE_UINT16:
        return ((const uint16_t *)data)[index];
    case PINF_ELEMENT_TYPE_INT32:
    case PINF_ELEMENT_TYPE_UINT32:
        return ((const int32_t *)data)[index];
    default:
        return ((const uint8_t *)data)[index];
    }
}

/* Any integer. A uint64 keeps its bits. */
PINF_INLINE int64_t pinf_load_wide(uint32_t type, const void *data, size_t index) {
    if (type == PINF_ELEMENT_TYPE_INT64 || type == PINF_ELEMENT_TYPE_UINT64) {
        return ((const int64_t *)data)[index];
    }
    int32_t value = pinf_load(type, data, index);
    return type == PINF_ELEMENT_TYPE_UINT32 ? (int64_t)(uint32_t)value : (int64_t)value;
}

/* Keeps the low `bytes` of the value. */
PINF_INLINE void pinf_store(uint32_t bytes, void *data, size_t index, int64_t value) {
    if (bytes == 1) {
        ((uint8_t *)data)[index] = (uint8_t)value;
    } else if (bytes == 2) {
        ((uint16_t *)data)[index] = (uint16_t)value;
    } else if (bytes == 4) {
        ((uint32_t *)data)[index] = (uint32_t)value;
    } else {
        ((int64_t *)data)[index] = value;
    }
}

/* The usual element sizes become single moves. The bytes may be unaligned, or overlap. */
PINF_INLINE void pinf_move(void *to, const void *from, size_t bytes) {
    if (bytes == 1) {
        *(uint8_t *)to = *(const uint8_t *)from;
    } else if (bytes == 4) {
        memmove(to, from, 4);
    } else if (bytes == 2) {
        memmove(to, from, 2);
    } else {
        memmove(to, from, bytes);
    }
}

PINF_INLINE int32_t pinf_scaled(int32_t value, pinf_scale scale) {
    return pinf_rescale(value, scale.multiplier, scale.shift);
}

PINF_INLINE int32_t pinf_on_grid(int32_t steps, pinf_output_range range) {
    return pinf_clamp(pinf_wrapping_add(steps, range.zero_point), range.low, range.high);
}

PINF_INLINE int32_t pinf_wrapping_subtract(int32_t a, int32_t b) {
    return (int32_t)((uint32_t)a - (uint32_t)b);
}

PINF_INLINE int32_t pinf_wrapping_multiply(int32_t a, int32_t b) {
    return (int32_t)((uint32_t)a * (uint32_t)b);
}

/* An `Arithmetic` on plain integers, as pinf_load_wide gives them. */
int64_t pinf_integer_arithmetic(uint32_t function, uint32_t type, int64_t left, int64_t right);

/* NaN wins, as in NumPy. */
PINF_INLINE float pinf_float_min(float a, float b) {
    return ((a < b) | (a != a)) ? a : b;
}

PINF_INLINE float pinf_float_max(float a, float b) {
    return ((a > b) | (a != a)) ? a : b;
}

#endif
