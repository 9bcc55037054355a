/* Four bytes at a time, on little-endian cores that may or may not allow unaligned access. */
#ifndef PINF_SCALAR_WORDS_H
#define PINF_SCALAR_WORDS_H

#include "../../core/kernel.h"

#ifdef __ARM_FEATURE_UNALIGNED
enum { PINF_ANY_ALIGNMENT = 1 };
#else
enum { PINF_ANY_ALIGNMENT = 0 };
#endif

typedef uint32_t __attribute__((may_alias)) pinf_word;
typedef struct __attribute__((packed, may_alias)) {
    uint32_t value;
} pinf_unaligned_word;

PINF_INLINE uint32_t pinf_load_word(const void *address) {
    return ((const pinf_unaligned_word *)address)->value;
}

PINF_INLINE void pinf_store_word(void *address, uint32_t value) {
    ((pinf_unaligned_word *)address)->value = value;
}

PINF_INLINE uint32_t pinf_repeat_byte(int32_t value) {
    return (uint8_t)value * 0x01010101u;
}

/* Runs are short, so these two beat a call to the C library. Each takes a count above 0, and may
 * write up to 3 bytes too many. */

PINF_INLINE void pinf_copy_run(uint8_t *to, const uint8_t *from, size_t count) {
    const uint8_t *end = to + count;
    if (PINF_ANY_ALIGNMENT) {
        do {
            pinf_store_word(to, pinf_load_word(from));
            to += 4, from += 4;
        } while (to < end);
    } else if (((uintptr_t)to | (uintptr_t)from | count) % 8 == 0) {
        do {
            ((pinf_word *)(void *)to)[0] = ((const pinf_word *)(const void *)from)[0];
            ((pinf_word *)(void *)to)[1] = ((const pinf_word *)(const void *)from)[1];
            to += 8, from += 8;
        } while (to < end);
    } else {
        do {
            to[0] = from[0];
            to[1] = from[1];
            to[2] = from[2];
            to += 3, from += 3;
        } while (to < end);
    }
}

PINF_INLINE void pinf_fill_run(uint8_t *to, uint32_t repeated, size_t count) {
    const uint8_t *end = to + count;
    while (!PINF_ANY_ALIGNMENT && (uintptr_t)to % 4) {
        *to++ = (uint8_t)repeated;
    }
    for (; to < end; to += 4) {
        if (PINF_ANY_ALIGNMENT) {
            pinf_store_word(to, repeated);
        } else {
            *(pinf_word *)(void *)to = repeated;
        }
    }
}

#endif
