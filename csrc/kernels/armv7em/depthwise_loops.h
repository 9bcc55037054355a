/* The depthwise convolution's inner loops: a row of outputs, 4 channels at a time.
 *
 * SMLAD wants two taps of one channel in a word, so the input is repacked into columns. For each
 * pair of rows, a column holds a word for each of the 4 channels; an odd last row adds two words,
 * channels (0, 2) and (1, 3). Weights are packed alike. A window is then one run of words, and 8
 * products cost two LDMs and four SMLADs.
 *
 *     r0 table    r1 window    r2-r5 sums    r6-r9 activations    r10-r12, lr weights
 *
 * The table is bias[4], the packed weights, the two factors[4] of dsp.h, and the zero point. */
#ifndef PINF_DSP_DEPTHWISE_LOOPS_H
#define PINF_DSP_DEPTHWISE_LOOPS_H

#include "dsp.h"

enum { LANES = 4, TABLE_WORDS = 3 * LANES + 1 };

typedef struct {
    const pinf_word *table;
    const pinf_word *columns;
    uint32_t output_step;         /* bytes between outputs */
    int32_t window_step;          /* bytes from the end of a window to the start of the next */
    const pinf_word *columns_end; /* where the window after the last would start */
} sweep;

typedef void sweep_loop(const sweep *job, void *output);

/* Packs the words at offsets back, back + step, ... -step. */
typedef struct {
    pinf_word *to;
    int32_t back;
    uint32_t step;
} packing;

/* clang-format off */

PINF_NAKED void pack_three_rows(PINF_IN_REGISTER const packing *job,
                                PINF_IN_REGISTER const uint8_t *const *rows,
                                PINF_IN_REGISTER size_t offset) {
    __asm__("push {r4-r10, lr}\n"
            "ldm r1, {r9, r10, r12}\n"
            "add r9, r2\n add r10, r2\n add r12, r2\n"
            "ldm r0, {r0, r1, r2}\n"
            "1: ldr r3, [r9, r1]\n ldr r4, [r10, r1]\n ldr r7, [r12, r1]\n"
            "pkhtb r5, r4, r3, asr #16\n pkhbt r3, r3, r4, lsl #16\n"
            "sxtb16 r4, r3, ror #8\n sxtb16 r3, r3\n"
            "sxtb16 r6, r5, ror #8\n sxtb16 r5, r5\n"
            "sxtb16 r8, r7, ror #8\n sxtb16 r7, r7\n"
            "stm r0!, {r3-r8}\n"
            "adds r1, r1, r2\n bne 1b\n"
            "pop {r4-r10, pc}\n");
}

#define LOAD_FOUR "ldm r1!, {r6-r9}\n ldm r0!, {r10-r12, lr}\n"
#define LOAD_TWO "ldrd r6, r7, [r1], #8\n ldrd r10, r11, [r0], #8\n"
#define PAIRS_01(a, w, b, v) "smlad r2, " a ", " w ", r2\n smlad r3, " b ", " v ", r3\n"
#define PAIRS_23(a, w, b, v) "smlad r4, " a ", " w ", r4\n smlad r5, " b ", " v ", r5\n"
#define SINGLES(a, w, b, v)                                                                        \
    "smlabb r2, " a ", " w ", r2\n smlabb r3, " b ", " v ", r3\n"                                  \
    "smlatt r4, " a ", " w ", r4\n smlatt r5, " b ", " v ", r5\n"
#define FOUR_WORDS(first, second)                                                                  \
    LOAD_FOUR first("r6", "r10", "r7", "r11") second("r8", "r12", "r9", "lr")
#define REPEAT(count, text) ".rept " count "\n" text ".endr\n"

/* For an odd size. Two columns at a time keep every load four words long. */
#define WINDOW(pairs)                                                                              \
    REPEAT(#pairs,                                                                                 \
           REPEAT(#pairs, FOUR_WORDS(PAIRS_01, PAIRS_23))                                          \
           FOUR_WORDS(SINGLES, PAIRS_01)                                                           \
           REPEAT(#pairs " - 1", FOUR_WORDS(PAIRS_23, PAIRS_01))                                   \
           FOUR_WORDS(PAIRS_23, SINGLES))                                                          \
    REPEAT(#pairs, FOUR_WORDS(PAIRS_01, PAIRS_23))                                                 \
    LOAD_TWO SINGLES("r6", "r10", "r7", "r11")

#define RESCALE                                                                                    \
    "ldm r0!, {r6-r9}\n"                                                                           \
    "smmlar r2, r2, r6, r2\n smmlar r3, r3, r7, r3\n"                                              \
    "smmlar r4, r4, r8, r4\n smmlar r5, r5, r9, r5\n"                                              \
    "ldm r0, {r6-r10}\n"                                                                           \
    "smmlar r2, r2, r6, r10\n smmlar r3, r3, r7, r10\n"                                            \
    "smmlar r4, r4, r8, r10\n smmlar r5, r5, r9, r10\n"                                            \
    "ssat r2, #8, r2\n ssat r3, #8, r3\n ssat r4, #8, r4\n ssat r5, #8, r5\n"
#define STORE_BYTES                                                                                \
    "strb r2, [r6]\n strb r3, [r6, #1]\n strb r4, [r6, #2]\n strb r5, [r6, #3]\n add r6, r7\n"
#define STORE_SUMS "stm r6!, {r2-r5}\n"

#define DEFINE_SWEEP(name, pairs, finish, store)                                                   \
    PINF_NAKED void name(PINF_IN_REGISTER const sweep *job, PINF_IN_REGISTER void *output) {       \
        __asm__(                                                                                   \
            "push {r4-r11, lr}\n"                                                                  \
            "mov r6, r1\n"                                                                         \
            "ldm r0, {r0, r1, r7, r8, r9}\n"                                                       \
            "push {r0, r6, r7, r8, r9}\n"                                                          \
            ".p2align 2\n"                                                                         \
            "1: ldm r0!, {r2-r5}\n"                                                                \
            WINDOW(pairs)                                                                          \
            finish                                                                                 \
            "ldm sp, {r0, r6, r7, r8, r9}\n"                                                       \
            store                                                                                  \
            "str r6, [sp, #4]\n"                                                                   \
            "add r1, r8\n cmp r1, r9\n bne 1b\n"                                                   \
            "add sp, #20\n"                                                                        \
            "pop {r4-r11, pc}\n");                                                                 \
    }

/* These write int8 outputs. */
DEFINE_SWEEP(rescale_3x3, 1, RESCALE, STORE_BYTES)
DEFINE_SWEEP(rescale_5x5, 2, RESCALE, STORE_BYTES)
DEFINE_SWEEP(rescale_7x7, 3, RESCALE, STORE_BYTES)

/* These write int32 sums, one output's after another's. */
DEFINE_SWEEP(sum_3x3, 1, "", STORE_SUMS)
DEFINE_SWEEP(sum_5x5, 2, "", STORE_SUMS)
DEFINE_SWEEP(sum_7x7, 3, "", STORE_SUMS)

/* clang-format on */

#endif
