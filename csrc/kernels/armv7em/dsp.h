/* What the kernels for the DSP extension share.
 *
 * Loops that need all 14 registers are naked functions. Their arguments are records of words, in
 * the order that they load them.
 *
 * They rescale with two SMMLARs. A multiplier m is at least 2^30, so 2m wraps to 2m - 2^32, and
 * smmlar(sum, 2m, sum) is the rounded high product. A second one, by 2^(32 + shift) and onto the
 * zero point, is the rounding shift with halves up. For a multiplier of 0, that factor is 0. */
#ifndef PINF_DSP_H
#define PINF_DSP_H

#include "../scalar/naked.h"
#include "../scalar/requantize.h"
#include "../scalar/words.h"

#ifndef __ARM_FEATURE_DSP
#error "These kernels need Arm's DSP extension. Without it, convert with --target cortex-m0."
#endif

/* Bytes 0 and 2, as signed halves. */
PINF_INLINE uint32_t pinf_even_bytes(uint32_t word) {
    uint32_t halves;
    __asm__("sxtb16 %0, %1" : "=r"(halves) : "r"(word));
    return halves;
}

/* Bytes 1 and 3. */
PINF_INLINE uint32_t pinf_odd_bytes(uint32_t word) {
    uint32_t halves;
    __asm__("sxtb16 %0, %1, ror #8" : "=r"(halves) : "r"(word));
    return halves;
}

#define PINF_DEFINE_BINARY(name, instruction)                                                      \
    PINF_INLINE uint32_t name(uint32_t a, uint32_t b) {                                            \
        uint32_t result;                                                                           \
        __asm__(instruction : "=r"(result) : "r"(a), "r"(b));                                      \
        return result;                                                                             \
    }
PINF_DEFINE_BINARY(pinf_low_halves, "pkhbt %0, %1, %2, lsl #16")
PINF_DEFINE_BINARY(pinf_high_halves, "pkhtb %0, %2, %1, asr #16")
PINF_DEFINE_BINARY(pinf_subtract_halves, "ssub16 %0, %1, %2")

#define PINF_DEFINE_ACCUMULATION(instruction)                                                      \
    PINF_INLINE int32_t pinf_##instruction(uint32_t a, uint32_t b, int32_t sum) {                  \
        int32_t result;                                                                            \
        __asm__(#instruction " %0, %1, %2, %3" : "=r"(result) : "r"(a), "r"(b), "r"(sum));         \
        return result;                                                                             \
    }
PINF_DEFINE_ACCUMULATION(smlad)
PINF_DEFINE_ACCUMULATION(smlabb)
PINF_DEFINE_ACCUMULATION(smlatt)
PINF_DEFINE_ACCUMULATION(smmlar)

/* The greater of each pair of bytes. */
PINF_INLINE uint32_t pinf_greater_bytes(uint32_t a, uint32_t b) {
    uint32_t result;
    __asm__("ssub8 %0, %1, %2\n sel %0, %1, %2" : "=&r"(result) : "r"(a), "r"(b) : "cc");
    return result;
}

PINF_INLINE uint32_t pinf_clamp_bytes(uint32_t word, uint32_t low, uint32_t high) {
    return ~pinf_greater_bytes(~pinf_greater_bytes(word, low), ~high);
}

PINF_INLINE int8_t pinf_saturate(int32_t value) {
    __asm__("ssat %0, #8, %1" : "=r"(value) : "r"(value));
    return (int8_t)value;
}

/* The factor of the second SMMLAR, for a shift of -2 or less. */
PINF_INLINE uint32_t pinf_shift_factor(int32_t multiplier, int32_t shift) {
    return (uint32_t)multiplier >> 30 << (shift & 31);
}

/* Each of these rescales a sum and saturates it to int8. This one takes a shift of -2 or less. */
PINF_INLINE int8_t pinf_finish_small(int32_t sum, int32_t multiplier, int32_t shift, int32_t zero) {
    int32_t high = pinf_smmlar((uint32_t)sum, 2 * (uint32_t)multiplier, sum);
    uint32_t away = (uint32_t)high + (uint32_t)(high >> 31);
    return pinf_saturate(pinf_smmlar(away, pinf_shift_factor(multiplier, shift), zero));
}

/* For a shift of -1 or more. The product is counted in halves, to round a shift of -1. */
PINF_INLINE int8_t pinf_finish_large(int32_t sum, int32_t multiplier, int32_t shift, int32_t zero) {
    uint32_t raised = (uint32_t)sum << (shift > 0 ? shift & 31 : 0);
    int32_t high = pinf_smmlar(raised, 2 * (uint32_t)multiplier, (int32_t)raised);
    __asm__("ssat %0, #16, %1" : "=r"(high) : "r"(high));
    int32_t halves = high * (multiplier ? 1 + (shift >= 0) : 0);
    return pinf_saturate((halves + (halves >> 31) + 2 * zero + 1) >> 1);
}

PINF_INLINE int8_t pinf_finish_sum(int32_t sum, int32_t multiplier, int32_t shift, int32_t zero) {
    return __builtin_expect(shift > -2, 0) ? pinf_finish_large(sum, multiplier, shift, zero)
                                           : pinf_finish_small(sum, multiplier, shift, zero);
}

void pinf_dsp_clamp_run(int8_t *values, uint32_t count, int32_t low, int32_t high);
void pinf_dsp_clamp_window(const pinf_call *call, const pinf_window *window, int32_t low,
                           int32_t high);

/* Kernels saturate to int8, which is nearly always the clamp too. Else a second pass narrows it. */
PINF_INLINE int pinf_finish_window(const pinf_call *call, const pinf_window *window, int32_t low,
                                   int32_t high) {
    if (low > INT8_MIN || high < INT8_MAX) {
        pinf_dsp_clamp_window(call, window, low, high);
    }
    return PINF_OK;
}

#endif
