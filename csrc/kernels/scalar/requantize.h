/* The double rounding of rescale.h, arranged for 32-bit cores: what depends on the channel alone
 * is worked out once, and a value is rescaled as a magnitude, so that it needs one clamp.
 * Multipliers are never negative in a sound file; in a damaged one, results are only wrong. */
#ifndef PINF_SCALAR_REQUANTIZE_H
#define PINF_SCALAR_REQUANTIZE_H

#include "../rescale.h"

/* Keeps the compiler from gathering loads and products ahead of their use, and then spilling. */
#define PINF_KEEP_ORDER(value) __asm__ volatile("" : "+r"(value))

typedef struct {
    uint32_t doubled; /* twice the multiplier */
    uint32_t left, right;
    uint32_t half; /* of 2^right */
} pinf_scaler;

/* The output's range, as distances from its zero point. */
typedef struct {
    int32_t zero;
    uint32_t below, above;
} pinf_bounds;

/* For a shift of 0 or less. */
PINF_INLINE pinf_scaler pinf_shrinking_scaler(int32_t multiplier, int32_t shift) {
    uint32_t right = 0 - (uint32_t)shift;
    return (pinf_scaler){2 * (uint32_t)multiplier, 0, right, 1u << (right & 31) >> 1};
}

PINF_INLINE pinf_scaler pinf_scaler_of(int32_t multiplier, int32_t shift) {
    if (__builtin_expect(shift > 0, 0)) {
        return (pinf_scaler){2 * (uint32_t)multiplier, (uint32_t)shift & 31, 0, 0};
    }
    return pinf_shrinking_scaler(multiplier, shift);
}

/* A range that leaves out the zero point is widened; a second pass then narrows the output. */
PINF_INLINE pinf_bounds pinf_bounds_of(int32_t zero, int32_t low, int32_t high) {
    return (pinf_bounds){zero, low < zero ? (uint32_t)(zero - low) : 0,
                         high > zero ? (uint32_t)(high - zero) : 0};
}

/* (a * b + 2^31 - down) / 2^32, for `a` up to 2^31; `down` rounds halves down. */
PINF_INLINE uint32_t pinf_rounded_top(uint32_t a, uint32_t b, bool down) {
#if defined(__ARM_ARCH_6M__) || defined(__ARM_ARCH_8M_BASE__)
    /* No long multiply here, and the library's takes 64-bit factors. */
    uint32_t a_low = a & 0xFFFF, a_high = a >> 16, b_low = b & 0xFFFF, b_high = b >> 16;
    uint32_t lowest = a_low * b_low;
    uint32_t first = a_high * b_low + (lowest >> 16) + 0x8000 - (down && !(lowest << 16));
    uint32_t second = a_low * b_high + (first & 0xFFFF);
    return a_high * b_high + (first >> 16) + (second >> 16);
#else
    uint64_t product = (uint64_t)a * b;
    uint32_t low = (uint32_t)product;
    return (uint32_t)(product >> 32) + (down ? low > 0x80000000u : low >> 31);
#endif
}

PINF_INLINE uint32_t pinf_scale_magnitude(uint32_t magnitude, const pinf_scaler *scaler, bool down,
                                          uint32_t most) {
    uint32_t top = pinf_rounded_top(magnitude, scaler->doubled, down);
    return pinf_min((top + scaler->half) >> (scaler->right & 31), most);
}

PINF_INLINE int8_t pinf_requantize(int32_t sum, const pinf_scaler *scaler,
                                   const pinf_bounds *bounds) {
    uint32_t value = (uint32_t)sum << scaler->left, result = (uint32_t)bounds->zero;
    if ((int32_t)value >= 0) {
        result += pinf_scale_magnitude(value, scaler, false, bounds->above);
    } else if (bounds->below) {
        result -= pinf_scale_magnitude(0 - value, scaler, true, bounds->below);
    }
    /* Else each branch would extend the sign of its own byte. */
    PINF_KEEP_ORDER(result);
    return (int8_t)result;
}

PINF_INLINE void pinf_clamp_run(int8_t *values, uint32_t count, int32_t low, int32_t high) {
    for (uint32_t i = 0; i < count; i++) {
        values[i] = (int8_t)pinf_clamp(values[i], low, high);
    }
}

/* That second pass, for a convolution. */
PINF_INLINE int pinf_finish_filter(const pinf_call *call, const pinf_window *window) {
    const pinf_integer_filter *filter = call->params;
    if (filter->low <= filter->output_zero_point && filter->output_zero_point <= filter->high) {
        return PINF_OK;
    }
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        int8_t *row = (int8_t *)pinf_row(&call->operands[1], y) + window->channel_begin;
        for (uint32_t x = window->column_begin; x < window->column_end; x++) {
            pinf_clamp_run(row + x * call->op->channels,
                           window->channel_end - window->channel_begin, filter->low, filter->high);
        }
    }
    return PINF_OK;
}

#endif
