/* The inner loop of the int8 convolutions. The including file supplies BLOCK_BYTES and, as
 * assembly that may use ymm0 to ymm3 and r11, PREPARE and MULTIPLY_GROUP, which takes four depths
 * of every row and steps `weights` on. The sums of row r are the operands a<r> and b<r>, and the
 * weights follow a header of 96 bytes. */
#include "requantize.h"

enum { TILE = 6, GROUPS_PER_BLOCK = 8 };

// clang-format off
#define FOR_ROW(row, first, second)                                                                \
    ".if %c[rows] > " #row "\n" first ".if %c[panels] > 1\n" second ".endif\n.endif\n"
#define EACH_ROW(X, odd) X(0, odd) X(1, odd) X(2, odd) X(3, odd) X(4, odd) X(5, odd)

#define START_ROW(row, odd) FOR_ROW(row,                                                           \
    "vmovdqu (%[weights]), %[a" #row "]\n",                                                        \
    "vmovdqu (%[weights],%[apart]), %[b" #row "]\n")

#define SUMS(row) [a##row] "=&x"(sums[row][0]), [b##row] "=&x"(sums[row][1])

/* In assembly, because with no register to spare compilers spill the sums. The assembler leaves
 * out the rows and the panel that a smaller tile lacks. */
#define accumulate(sums, patches, panel, panel_bytes, groups, table, row_count, panel_count)       \
    do {                                                                                           \
        const uint8_t *packed = (patches), *weights = (panel);                                     \
        uint32_t done = 0;                                                                         \
        __asm__(EACH_ROW(START_ROW, 0) PREPARE                                                     \
                "1:\n"                                                                             \
                MULTIPLY_GROUP                                                                     \
                "add $4, %[packed]\n"                                                              \
                "inc %[done]\n"                                                                    \
                "cmp %[end], %[done]\n"                                                            \
                "je 2f\n"                                                                          \
                "test $7, %[done]\n"                                                               \
                "jne 1b\n"                                                                         \
                "add $6*%c[block]-32, %[packed]\n"                                                  \
                "jmp 1b\n"                                                                         \
                "2:\n"                                                                             \
                : SUMS(0), SUMS(1), SUMS(2), SUMS(3), SUMS(4), SUMS(5),                            \
                  [packed] "+&r"(packed), [weights] "+&r"(weights), [done] "+&r"(done)             \
                : [apart] "r"(panel_bytes), [end] "r"(groups), [fields] "r"(table),                \
                  [rows] "i"(row_count), [panels] "i"(panel_count), [block] "i"(BLOCK_BYTES)       \
                : "xmm0", "xmm1", "xmm2", "xmm3", "r11", "cc", "memory");                          \
    } while (0)
// clang-format on
