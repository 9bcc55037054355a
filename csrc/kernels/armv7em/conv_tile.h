/* The convolution's inner loops: up to 3 pixels by 2 channels, over panels of 2 x 4 weights.
 *
 * The pixels' patches are widened to 16 bits beforehand and interleaved: for each 4 of depth, every
 * pixel's even bytes and then every pixel's odd ones. So one LDM serves three pixels, and a weight
 * is fetched from flash and widened once for all three: 19 instructions for 24 products.
 *
 *     r0 patches    r2-r4 activations    r7 widened weights    r8, r10, r12 sums of channel 0
 *     r1 panel      r5, r6 weights                             r9, r11, lr  sums of channel 1
 *
 * The loop is unrolled, and entered part of the way. For int8 weights, a first step adds onto the
 * bias. Sub-byte weights are masked at the top of their bytes, and the sums scaled down after. */
#ifndef PINF_DSP_CONV_TILE_H
#define PINF_DSP_CONV_TILE_H

#include "dsp.h"

enum { TILE_PIXELS = 3, TILE_CHANNELS = 2, DEPTH_GROUP = 4 };

/* A loop keeps a copy on its stack. */
typedef struct {
    const pinf_word *patches;
    void *outputs[TILE_PIXELS];
    const uint8_t *panels_end;
    uint32_t odd_steps;   /* before the first whole turn; on the stack, the entry point */
    uint32_t blocks;      /* groups of depth; on the stack, the end of the patches */
    uint32_t scales_back; /* from a panel's end to its multipliers */
    uint32_t has_negatives;
    int32_t zero_point;
} tile;

typedef void tile_loop(const tile *job, const uint8_t *panels);

/* clang-format off */

/* Widens `blocks` words of three pixels, in the order that the loops read them. */
PINF_NAKED void widen_three_runs(PINF_IN_REGISTER pinf_word *to,
                                 PINF_IN_REGISTER const uint8_t *first,
                                 PINF_IN_REGISTER const uint8_t *second,
                                 PINF_IN_REGISTER const uint8_t *third,
                                 PINF_IN_REGISTER uint32_t blocks) {
    __asm__("ldr r12, [sp]\n"
            "push {r4-r8, lr}\n"
            "1: ldr r4, [r1], #4\n ldr r5, [r2], #4\n ldr r6, [r3], #4\n"
            "sxtb16 r7, r4, ror #8\n sxtb16 r8, r5, ror #8\n sxtb16 lr, r6, ror #8\n"
            "sxtb16 r4, r4\n sxtb16 r5, r5\n sxtb16 r6, r6\n"
            "stm r0!, {r4-r8, lr}\n"
            "subs r12, #1\n bne 1b\n"
            "pop {r4-r8, pc}\n");
}

/* A block multiplies 4 of depth by the weights in r5 and r6, and adds onto the given registers. */
#define ONTO_SUMS "r8", "r9", "r10", "r11", "r12", "lr"
#define ONTO_BIAS "r8", "r9", "r8", "r9", "r8", "r9"
#define APPLY(macro, ...) macro(__VA_ARGS__)

#define HALF_BLOCK_3(rotation, onto0, onto1, onto2, onto3, onto4, onto5)                           \
    "ldm.w r0!, {r2, r3, r4}\n"                                                                    \
    "sxtb16 r7, r5" rotation "\n"                                                                  \
    "smlad r12, r4, r7, " onto4 "\n smlad r10, r3, r7, " onto2 "\n smlad r8, r2, r7, " onto0 "\n"  \
    "sxtb16 r7, r6" rotation "\n"                                                                  \
    "smlad lr, r4, r7, " onto5 "\n smlad r11, r3, r7, " onto3 "\n smlad r9, r2, r7, " onto1 "\n"
#define BLOCK_3(...)                                                                               \
    HALF_BLOCK_3("", __VA_ARGS__)                                                                  \
    HALF_BLOCK_3(", ror #8", "r8", "r9", "r10", "r11", "r12", "lr")
#define BLOCK_BYTES_3 "72"

#define BLOCK_2(onto0, onto1, onto2, onto3, ...)                                                   \
    "ldm.w r0!, {r2, r3, r4, r12}\n"                                                               \
    "sxtb16 r7, r5\n smlad r10, r3, r7, " onto2 "\n smlad r8, r2, r7, " onto0 "\n"                 \
    "sxtb16 r7, r6\n smlad r11, r3, r7, " onto3 "\n smlad r9, r2, r7, " onto1 "\n"                 \
    "sxtb16 r7, r5, ror #8\n smlad r10, r12, r7, r10\n smlad r8, r4, r7, r8\n"                     \
    "sxtb16 r7, r6, ror #8\n smlad r11, r12, r7, r11\n smlad r9, r4, r7, r9\n"
#define BLOCK_BYTES_2 "52"

#define BLOCK_1(...)                                                                               \
    "ldrd r2, r3, [r0], #8\n"                                                                      \
    "sxtb16 r7, r5\n smlad r8, r2, r7, r8\n"                                                       \
    "sxtb16 r7, r6\n smlad r9, r2, r7, r9\n"                                                       \
    "sxtb16 r7, r5, ror #8\n smlad r8, r3, r7, r8\n"                                               \
    "sxtb16 r7, r6, ror #8\n smlad r9, r3, r7, r9\n"
#define BLOCK_BYTES_1 "36"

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

/* For each width of weights: a panel's start, a step, its length in bytes, and the sums' repair. */

#define NEXT_WEIGHTS "ldrd r5, r6, [r1], #8\n"
#define START_8(pixels) "ldrd r8, r9, [r1], #24\n" NEXT_WEIGHTS APPLY(BLOCK_##pixels, ONTO_BIAS)
#define STEP_8(pixels) NEXT_WEIGHTS APPLY(BLOCK_##pixels, ONTO_SUMS)
#define STEP_BYTES_8(pixels) "4 + " BLOCK_BYTES_##pixels
#define REPAIR_8(each) ""

#define CLEAR(a, b, output) "mov " a ", #0\n mov " b ", #0\n"
#define LOWER_FIELD(mask, up, pixels)                                                              \
    "ldrd r5, r6, [r1]\n mov.w r7, #" mask "\n"                                                    \
    "and.w r5, r7, r5, lsl #" up "\n and.w r6, r7, r6, lsl #" up "\n"                              \
    APPLY(BLOCK_##pixels, ONTO_SUMS)
#define TOP_FIELD(mask, pixels)                                                                    \
    NEXT_WEIGHTS "and.w r5, r5, #" mask "\n and.w r6, r6, #" mask "\n"                             \
    APPLY(BLOCK_##pixels, ONTO_SUMS)
#define STEPS_AND_BIASES                                                                           \
    "ldrb r3, [r1, #1]\n ldrb r2, [r1], #4\n subs r7, r1, r6\n ldrd r4, r5, [r7, #-8]\n"
#define SCALE_DOWN(bits, a, b)                                                                     \
    "asr " a ", " a ", #" bits "\n mla " a ", " a ", r2, r4\n"                                     \
    "asr " b ", " b ", #" bits "\n mla " b ", " b ", r3, r5\n"

#define START_4(pixels) "adds r1, #24\n" EACH_##pixels(CLEAR)
#define STEP_4(pixels) LOWER_FIELD("0xF0F0F0F0", "4", pixels) TOP_FIELD("0xF0F0F0F0", pixels)
#define STEP_BYTES_4(pixels) "28 + 2 * " BLOCK_BYTES_##pixels
#define SCALE_DOWN_4(a, b, output) SCALE_DOWN("4", a, b)
#define REPAIR_4(each) STEPS_AND_BIASES each(SCALE_DOWN_4)

#define START_2(pixels) START_4(pixels)
#define STEP_2(pixels)                                                                             \
    LOWER_FIELD("0xC0C0C0C0", "6", pixels) LOWER_FIELD("0xC0C0C0C0", "4", pixels)                  \
    LOWER_FIELD("0xC0C0C0C0", "2", pixels) TOP_FIELD("0xC0C0C0C0", pixels)
#define STEP_BYTES_2(pixels) "60 + 4 * " BLOCK_BYTES_##pixels
#define SCALE_DOWN_2(a, b, output) SCALE_DOWN("6", a, b)
#define REPAIR_2(each) STEPS_AND_BIASES each(SCALE_DOWN_2)

/* A turn of the loop is 32 of depth, which is `bits` steps. Aligning it also aligns the section,
 * without which ADR could be off by 2. */
#define DEFINE_TILE_LOOP(name, bits, pixels, finish, store)                                        \
    PINF_NAKED void name(PINF_IN_REGISTER const tile *job,                                         \
                         PINF_IN_REGISTER const uint8_t *panels) {                                 \
        __asm__(                                                                                   \
            "push {r4-r11, lr}\n"                                                                  \
            "ldm r0, {r0, r2-r10}\n"                                                               \
            "movw r11, #" STEP_BYTES_##bits(pixels) "\n"                                           \
            "adr.w r12, 3f\n"                                                                      \
            "mls r6, r6, r11, r12\n"                                                               \
            "adds r6, #1\n"                                                                        \
            "mov r11, #8 * " #pixels "\n"                                                          \
            "mla r7, r7, r11, r0\n"                                                                \
            "push {r0, r2-r10}\n"                                                                  \
            ".p2align 2\n"                                                                         \
            "1:\n" START_##bits(pixels)                                                            \
            "ldr pc, [sp, #20]\n"                                                                  \
            "2:\n .rept " #bits "\n" STEP_##bits(pixels) ".endr\n"                                 \
            "3: ldrd r5, r6, [sp, #24]\n"                                                          \
            "cmp r0, r5\n"                                                                         \
            "bne 2b\n"                                                                             \
            REPAIR_##bits(EACH_##pixels)                                                           \
            finish                                                                                 \
            "ldm sp, {r0, r2, r3, r4, r5}\n"                                                       \
            EACH_##pixels(store)                                                                   \
            "stm sp, {r0, r2, r3, r4}\n"                                                           \
            "cmp r1, r5\n"                                                                         \
            "bne 1b\n"                                                                             \
            "add sp, #40\n"                                                                        \
            "pop {r4-r11, pc}\n");                                                                 \
    }

/* Tables by the number of pixels, less 1: of loops that write int8 outputs, and int32 sums. */
#define DEFINE_TILE_LOOPS(bits)                                                                    \
    DEFINE_TILE_LOOP(rescale_##bits##_1, bits, 1, RESCALE(EACH_1), STORE_BYTES)                    \
    DEFINE_TILE_LOOP(rescale_##bits##_2, bits, 2, RESCALE(EACH_2), STORE_BYTES)                    \
    DEFINE_TILE_LOOP(rescale_##bits##_3, bits, 3, RESCALE(EACH_3), STORE_BYTES)                    \
    DEFINE_TILE_LOOP(sum_##bits##_1, bits, 1, "", STORE_SUMS)                                      \
    DEFINE_TILE_LOOP(sum_##bits##_2, bits, 2, "", STORE_SUMS)                                      \
    DEFINE_TILE_LOOP(sum_##bits##_3, bits, 3, "", STORE_SUMS)                                      \
    static tile_loop *const rescaling_##bits[] = {rescale_##bits##_1, rescale_##bits##_2,          \
                                                  rescale_##bits##_3};                             \
    static tile_loop *const summing_##bits[] = {sum_##bits##_1, sum_##bits##_2, sum_##bits##_3};

DEFINE_TILE_LOOPS(8)
DEFINE_TILE_LOOPS(4)
DEFINE_TILE_LOOPS(2)

/* For weights with a zero point: each pixel's correction follows the patches. */
#define SUBTRACT(a, b, excess) "sub " a ", " excess "\n sub " b ", " excess "\n"
#define CORRECT_AND_RESCALE(each) "ldm r0, {r2, r3, r4}\n" each(SUBTRACT) RESCALE(each)
DEFINE_TILE_LOOP(correct_8_1, 8, 1, CORRECT_AND_RESCALE(EACH_1), STORE_BYTES)
DEFINE_TILE_LOOP(correct_8_2, 8, 2, CORRECT_AND_RESCALE(EACH_2), STORE_BYTES)
DEFINE_TILE_LOOP(correct_8_3, 8, 3, CORRECT_AND_RESCALE(EACH_3), STORE_BYTES)
static tile_loop *const correcting_8[] = {correct_8_1, correct_8_2, correct_8_3};

/* clang-format on */

#endif
