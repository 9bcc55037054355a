/* The multiply-add and the rescaling of the RV32 kernels, as text for assembly and as functions.
 *
 * With m twice the multiplier and n = -shift at least 2, double rounding is
 *     h = (sum * m + 2^31) >> 32;    (((h - (h < 0)) >> (n - 1)) + 2 * zero + 1) >> 1
 * Where the zero point is the least output, a negative sum needs no arithmetic, and a positive one
 * may be doubled as an unsigned number, which saves the low half of the product. */
#ifndef PINF_RV32_ARITHMETIC_H
#define PINF_RV32_ARITHMETIC_H

#include "../scalar/requantize.h"

/* clang-format off */

/* Each leaves its result in `out` and destroys `sum`. `count` is n here, and n - 1 below. */
#define PINF_RECTIFY(out, sum, m, count, offset, low, high)                                        \
    "mv " out ", " low "\n"                                                                        \
    "bltz " sum ", 9f\n"                                                                           \
    "slli " sum ", " sum ", 1\n"                                                                   \
    "mulhu " sum ", " sum ", " m "\n"                                                              \
    "addi " sum ", " sum ", 1\n"                                                                   \
    "srl " sum ", " sum ", " count "\n"                                                            \
    "add " sum ", " sum ", " offset "\n"                                                           \
    "srai " out ", " sum ", 1\n"                                                                   \
    "ble " out ", " high ", 9f\n"                                                                  \
    "mv " out ", " high "\n"                                                                       \
    "9:\n"

#define PINF_RESCALE(out, sum, m, count, offset, low, high)                                        \
    "mulhsu " out ", " sum ", " m "\n"                                                             \
    "mul " sum ", " sum ", " m "\n"                                                                \
    "srli " sum ", " sum ", 31\n"                                                                  \
    "add " out ", " out ", " sum "\n"                                                              \
    "srai " sum ", " out ", 31\n"                                                                  \
    "add " out ", " out ", " sum "\n"                                                              \
    "sra " out ", " out ", " count "\n"                                                            \
    "add " out ", " out ", " offset "\n"                                                           \
    "srai " out ", " out ", 1\n"                                                                   \
    "bge " out ", " low ", 8f\n"                                                                   \
    "mv " out ", " low "\n"                                                                        \
    "8: ble " out ", " high ", 9f\n"                                                               \
    "mv " out ", " high "\n"                                                                       \
    "9:\n"

/* clang-format on */

typedef struct {
    int32_t offset; /* 2 * zero + 1 */
    int32_t low, high;
} pinf_limits;

PINF_INLINE pinf_limits pinf_limits_of(const pinf_integer_filter *filter) {
    return (pinf_limits){2 * filter->output_zero_point + 1, filter->low, filter->high};
}

PINF_INLINE bool pinf_rectifies(const pinf_integer_filter *filter) {
    return filter->low == filter->output_zero_point;
}

/* `rectifies` is meant to be a constant. */
PINF_INLINE int32_t pinf_finish_sum(uint32_t sum, int32_t multiplier, int32_t shift,
                                    pinf_limits range, bool rectifies) {
    const uint32_t doubled = 2 * (uint32_t)multiplier, count = ~(uint32_t)shift + rectifies;
    int32_t result;
    if (rectifies) {
        __asm__(PINF_RECTIFY("%0", "%1", "%2", "%3", "%4", "%5", "%6")
                : "=&r"(result), "+&r"(sum)
                : "r"(doubled), "r"(count), "r"(range.offset), "r"(range.low), "r"(range.high));
    } else {
        __asm__(PINF_RESCALE("%0", "%1", "%2", "%3", "%4", "%5", "%6")
                : "=&r"(result), "+&r"(sum)
                : "r"(doubled), "r"(count), "r"(range.offset), "r"(range.low), "r"(range.high));
    }
    return result;
}

#endif
