/* The convolution's inner loops: up to 3 pixels by 2 channels, over panels of 2 x 4 weights.
 *
 * The pixels' patches are widened to 16 bits beforehand and interleaved: for each 4 of depth, every
 * pixel's even bytes and then every pixel's odd ones. So one LDM serves three pixels, and a weight
 * is fetched from flash and widened once for all three: 19 instructions for 24 products.
 *
 *     r0 patches    r2-r4 activations    r7 widened weights    r8, r10, r12 sums of channel 0
 *     r1 panel      r5, r6 weights                             r9, r11, lr  sums of channel 1
 *
 * The first step adds onto the bias. The loop is unrolled 8 times, and entered part of the way. Its
 * alignment also aligns the section, without which ADR would be off by 2. */
#ifndef PINF_DSP_CONV_TILE_H
#define PINF_DSP_CONV_TILE_H

#include "dsp.h"

enum { TILE_PIXELS = 3, TILE_CHANNELS = 2, DEPTH_GROUP = 4 };

/* A loop keeps a copy on its stack. */
typedef struct {
    const pinf_word *patches;
    void *outputs[TILE_PIXELS];
    const uint8_t *panels_end;
    uint32_t odd_steps;   /* (steps - 1) % 8; on the stack, the entry point */
    uint32_t steps;       /* groups of depth; on the stack, the end of the patches */
    uint32_t scales_back; /* from a panel's end to its multipliers */
    uint32_t has_negatives;
    int32_t zero_point;
} tile;

typedef void tile_loop(const tile *job, const uint8_t *panels);

/* clang-format off */

#define HALF_STEP_3(rotation, onto0, onto1, onto2, onto3, onto4, onto5)                            \
    "ldm.w r0!, {r2, r3, r4}\n"                                                                    \
    "sxtb16 r7, r5" rotation "\n"                                                                  \
    "smlad r12, r4, r7, " onto4 "\n smlad r10, r3, r7, " onto2 "\n smlad r8, r2, r7, " onto0 "\n"  \
    "sxtb16 r7, r6" rotation "\n"                                                                  \
    "smlad lr, r4, r7, " onto5 "\n smlad r11, r3, r7, " onto3 "\n smlad r9, r2, r7, " onto1 "\n"
#define STEP_3(...)                                                                                \
    "ldrd r5, r6, [r1], #8\n"                                                                      \
    HALF_STEP_3("", __VA_ARGS__)                                                                   \
    HALF_STEP_3(", ror #8", "r8", "r9", "r10", "r11", "r12", "lr")
#define STEP_BYTES_3 "76"

#define STEP_2(onto0, onto1, onto2, onto3, ...)                                                    \
    "ldrd r5, r6, [r1], #8\n"                                                                      \
    "ldm.w r0!, {r2, r3, r4, r12}\n"                                                               \
    "sxtb16 r7, r5\n smlad r10, r3, r7, " onto2 "\n smlad r8, r2, r7, " onto0 "\n"                 \
    "sxtb16 r7, r6\n smlad r11, r3, r7, " onto3 "\n smlad r9, r2, r7, " onto1 "\n"                 \
    "sxtb16 r7, r5, ror #8\n smlad r10, r12, r7, r10\n smlad r8, r4, r7, r8\n"                     \
    "sxtb16 r7, r6, ror #8\n smlad r11, r12, r7, r11\n smlad r9, r4, r7, r9\n"
#define STEP_BYTES_2 "56"

#define STEP_1(...)                                                                                \
    "ldrd r5, r6, [r1], #8\n"                                                                      \
    "ldrd r2, r3, [r0], #8\n"                                                                      \
    "sxtb16 r7, r5\n smlad r8, r2, r7, r8\n"                                                       \
    "sxtb16 r7, r6\n smlad r9, r2, r7, r9\n"                                                       \
    "sxtb16 r7, r5, ror #8\n smlad r8, r3, r7, r8\n"                                               \
    "sxtb16 r7, r6, ror #8\n smlad r9, r3, r7, r9\n"
#define STEP_BYTES_1 "40"

/* Applies a macro to each pixel's two sums and its output pointer. */
#define EACH_1(apply) apply("r8", "r9", "r2")
#define EACH_2(apply) EACH_1(apply) apply("r10", "r11", "r3")
#define EACH_3(apply) EACH_2(apply) apply("r12", "lr", "r4")

#define HIGH_PRODUCT(a, b, output) "smmlar " a ", " a ", r2, " a "\n smmlar " b ", " b ", r3, " b "\n"
#define HALVES_AWAY(a, b, output) "add " a ", " a ", " a ", asr #31\n add " b ", " b ", " b ", asr #31\n"
#define SHIFT(a, b, output) "smmlar " a ", " a ", r2, r7\n smmlar " b ", " b ", r3, r7\n"
#define SATURATE(a, b, output) "ssat " a ", #8, " a "\n ssat " b ", #8, " b "\n"
#define STORE_BYTES(a, b, output) "strb " b ", [" output ", #1]\n strb " a ", [" output "], #2\n"
#define STORE_SUMS(a, b, output) "strd " a ", " b ", [" output "], #8\n"

#define RESCALE(each)                                                                              \
    "subs r6, r1, r6\n"                                                                            \
    "ldm r6, {r2, r3, r4, r5}\n"                                                                   \
    "ldrd r6, r7, [sp, #32]\n"                                                                     \
    "lsls r2, r2, #1\n lsls r3, r3, #1\n"                                                          \
    each(HIGH_PRODUCT)                                                                             \
    "and r2, r2, #0x80000000\n mvns r4, r4\n lsrs r2, r2, r4\n"                                    \
    "and r3, r3, #0x80000000\n mvns r5, r5\n lsrs r3, r3, r5\n"                                    \
    "cbz r6, 4f\n"                                                                                 \
    each(HALVES_AWAY)                                                                              \
    "4:\n"                                                                                         \
    each(SHIFT) each(SATURATE)

#define DEFINE_TILE_LOOP(name, pixels, finish, store)                                              \
    PINF_NAKED void name(PINF_IN_REGISTER const tile *job,                                         \
                         PINF_IN_REGISTER const uint8_t *panels) {                                 \
        __asm__(                                                                                   \
            "push {r4-r11, lr}\n"                                                                  \
            "ldm r0, {r0, r2-r10}\n"                                                               \
            "movs r11, #" STEP_BYTES_##pixels "\n"                                                 \
            "adr.w r12, 3f\n"                                                                      \
            "mls r6, r6, r11, r12\n"                                                               \
            "adds r6, #1\n"                                                                        \
            "movs r11, #8 * " #pixels "\n"                                                         \
            "mla r7, r7, r11, r0\n"                                                                \
            "push {r0, r2-r10}\n"                                                                  \
            ".p2align 2\n"                                                                         \
            "1: ldrd r8, r9, [r1], #24\n"                                                          \
            STEP_##pixels("r8", "r9", "r8", "r9", "r8", "r9")                                      \
            "ldr pc, [sp, #20]\n"                                                                  \
            "2:\n .rept 8\n"                                                                       \
            STEP_##pixels("r8", "r9", "r10", "r11", "r12", "lr")                                   \
            ".endr\n"                                                                              \
            "3: ldrd r5, r6, [sp, #24]\n"                                                          \
            "cmp r0, r5\n"                                                                         \
            "bne 2b\n"                                                                             \
            finish                                                                                 \
            "ldm sp, {r0, r2, r3, r4, r5}\n"                                                       \
            EACH_##pixels(store)                                                                   \
            "stm sp, {r0, r2, r3, r4}\n"                                                           \
            "cmp r1, r5\n"                                                                         \
            "bne 1b\n"                                                                             \
            "add sp, #40\n"                                                                        \
            "pop {r4-r11, pc}\n");                                                                 \
    }

/* These write int8 outputs. */
DEFINE_TILE_LOOP(rescale_1, 1, RESCALE(EACH_1), STORE_BYTES)
DEFINE_TILE_LOOP(rescale_2, 2, RESCALE(EACH_2), STORE_BYTES)
DEFINE_TILE_LOOP(rescale_3, 3, RESCALE(EACH_3), STORE_BYTES)

/* These write int32 sums. */
DEFINE_TILE_LOOP(sum_1, 1, "", STORE_SUMS)
DEFINE_TILE_LOOP(sum_2, 2, "", STORE_SUMS)
DEFINE_TILE_LOOP(sum_3, 3, "", STORE_SUMS)

/* clang-format on */

#endif
