/* What the Helium kernels share.
 *
 * The hot loops are assembly: they need every register, and gcc 12 makes no low-overhead loops of
 * intrinsics. The M55 overlaps a vector instruction with the next if that uses another unit, so
 * loads, multiplies and adds alternate where they can. */
#ifndef PINF_HELIUM_H
#define PINF_HELIUM_H

#include <arm_mve.h>
#include <stddef.h>

#include "../filter.h"

/* ADR counts from a multiple of 4, and gcc aligns functions to 2 unless it optimizes for speed. */
#define PINF_NAKED static __attribute__((naked, noinline, aligned(4)))
#define PINF_IN_R0 __attribute__((unused))

/* Ties an offset that assembly spells out to its field. */
#define PINF_FIELD_AT(type, field, offset)                                                         \
    typedef char type##_##field##_offset[offsetof(type, field) == (offset) ? 1 : -1]

/* How much of the rescaling a layer needs. */
typedef enum {
    PINF_RESCALE_RECTIFIED, /* right shifts, and the clamp hides how negative values round */
    PINF_RESCALE_SIGNED,    /* right shifts */
    PINF_RESCALE_ANY
} pinf_rescale_kind;

PINF_INLINE pinf_rescale_kind pinf_rescale_kind_of(const pinf_integer_filter *filter) {
    if (filter->greatest_shift >= 0) {
        return PINF_RESCALE_ANY;
    }
    return filter->low >= filter->output_zero_point ? PINF_RESCALE_RECTIFIED : PINF_RESCALE_SIGNED;
}

/* The two loops below take any length, and touch no byte past it. */

PINF_INLINE void pinf_copy_bytes(uint8_t *to, const uint8_t *from, uint32_t bytes) {
    __asm__ volatile("wlstp.8 lr, %[bytes], 2f\n"
                     "1: vldrb.8 q0, [%[from]], #16\n"
                     "vstrb.8 q0, [%[to]], #16\n"
                     "letp lr, 1b\n"
                     "2:\n"
                     : [to] "+&r"(to), [from] "+&r"(from)
                     : [bytes] "r"(bytes)
                     : "q0", "lr", "memory");
}

PINF_INLINE void pinf_fill_bytes(uint8_t *to, int32_t value, uint32_t bytes) {
    __asm__ volatile("vdup.8 q0, %[value]\n"
                     "wlstp.8 lr, %[bytes], 2f\n"
                     "1: vstrb.8 q0, [%[to]], #16\n"
                     "letp lr, 1b\n"
                     "2:\n"
                     : [to] "+&r"(to)
                     : [value] "r"(value), [bytes] "r"(bytes)
                     : "q0", "lr", "memory");
}

#endif
