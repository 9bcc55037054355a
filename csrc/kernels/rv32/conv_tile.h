/* The convolution's main loop: 4 pixels by 4 channels, over panels of 4 x 4 weights.
 *
 * RV32IMC has no multiply-add and no SIMD, so a product costs two instructions, and all that is
 * left to save is loads: 40 instructions for 16 products. That takes all 28 registers, so it is a
 * naked function. Products go in pairs, so that no addition waits for the multiplication just
 * before it.
 *
 *     a0-a3 patches    t3-t6 activations    a5 weight    s0-s11, a6, a7, t2, ra sums
 *     a4 panel                              t0, t1 products
 *
 * A turn of the loop takes two groups of depth; an odd number of groups enters it half way. */
#ifndef PINF_RV32_CONV_TILE_H
#define PINF_RV32_CONV_TILE_H

#include "../scalar/naked.h"
#include "arithmetic.h"

/* With the offsets that the loop reads. */
typedef struct {
    const int8_t *patches[4]; /* 0 */
    int8_t *outputs[4];       /* 16; advanced by the loop */
    const void *panels_end;   /* 32 */
    uint32_t weight_bytes;    /* 36; of a panel */
    uint32_t rectifies;       /* 40 */
    pinf_limits range;        /* 44 */
} tile_job;

/* clang-format off */

#define LANE_0 "s0", "s1", "s2", "s3"
#define LANE_1 "s4", "s5", "s6", "s7"
#define LANE_2 "s8", "s9", "s10", "s11"
#define LANE_3 "a6", "a7", "t2", "ra"
#define APPLY(macro, ...) macro(__VA_ARGS__)
#define EACH_LANE(macro, argument)                                                                 \
    APPLY(macro, argument, "0", LANE_0) APPLY(macro, argument, "1", LANE_1)                        \
    APPLY(macro, argument, "2", LANE_2) APPLY(macro, argument, "3", LANE_3)

#define START(unused, lane, a, b, c, d)                                                            \
    "lw " a ", 4 * " lane "(a4)\n mv " b ", " a "\n mv " c ", " a "\n mv " d ", " a "\n"

#define PRODUCTS(offset, lane, a, b, c, d)                                                         \
    "lb a5, " offset " + 4 * " lane "(a4)\n"                                                       \
    "mul t0, t3, a5\n mul t1, t4, a5\n add " a ", " a ", t0\n add " b ", " b ", t1\n"              \
    "mul t0, t5, a5\n mul t1, t6, a5\n add " c ", " c ", t0\n add " d ", " d ", t1\n"

#define GROUP(patch, panel)                                                                        \
    ".irp k, 0, 1, 2, 3\n"                                                                         \
    "lb t3, " patch " + \\k(a0)\n lb t4, " patch " + \\k(a1)\n"                                    \
    "lb t5, " patch " + \\k(a2)\n lb t6, " patch " + \\k(a3)\n"                                    \
    EACH_LANE(PRODUCTS, panel " + \\k")                                                            \
    ".endr\n"

/* Now a0-a3 are outputs, a4 the panel's header, and t3-t5 the range. */
#define FINISH_ONE(rescale, lane, sum, output)                                                     \
    rescale("a5", sum, "t0", "t1", "t3", "t4", "t5") "sb a5, " lane "(" output ")\n"
#define FINISH(rescale, negate, lane, a, b, c, d)                                                  \
    "lw t0, 16 + 4 * " lane "(a4)\n lw t1, 32 + 4 * " lane "(a4)\n"                                \
    "slli t0, t0, 1\n" negate " t1, t1\n"                                                          \
    FINISH_ONE(rescale, lane, a, "a0") FINISH_ONE(rescale, lane, b, "a1")                          \
    FINISH_ONE(rescale, lane, c, "a2") FINISH_ONE(rescale, lane, d, "a3")
#define FINISH_RECTIFIED(unused, ...) FINISH(PINF_RECTIFY, "neg", __VA_ARGS__)
#define FINISH_SIGNED(unused, ...) FINISH(PINF_RESCALE, "not", __VA_ARGS__)

#define SAVED_REGISTERS(instruction)                                                               \
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11\n"                                               \
    instruction " s\\n, 16 + 4 * \\n(sp)\n"                                                        \
    ".endr\n"                                                                                      \
    instruction " ra, 12(sp)\n"

/* The stack holds the record's address, the panel's start, and its end less the header's size. */
PINF_NAKED void multiply_tile(PINF_IN_REGISTER tile_job *job, PINF_IN_REGISTER const void *panels) {
    __asm__("addi sp, sp, -64\n"
            SAVED_REGISTERS("sw")
            "sw a0, 0(sp)\n"
            "mv t6, a0\n mv a4, a1\n"

            "1: sw a4, 4(sp)\n"
            EACH_LANE(START, "")
            "lw a0, 0(t6)\n lw a1, 4(t6)\n lw a2, 8(t6)\n lw a3, 12(t6)\n"
            "lw t0, 36(t6)\n"
            "add t1, a4, t0\n sw t1, 8(sp)\n"
            "andi t0, t0, 16\n"
            "beqz t0, 2f\n"
            "addi a4, a4, -16\n"
            "addi a0, a0, -4\n addi a1, a1, -4\n addi a2, a2, -4\n addi a3, a3, -4\n"
            "j 3f\n"

            "2:\n" GROUP("0", "48")
            "3:\n" GROUP("4", "64")
            "lw t0, 8(sp)\n"
            "addi a4, a4, 32\n"
            "addi a0, a0, 8\n addi a1, a1, 8\n addi a2, a2, 8\n addi a3, a3, 8\n"
            "bne a4, t0, 2b\n"

            "lw t6, 0(sp)\n lw a4, 4(sp)\n lw t0, 40(t6)\n"
            "lw a0, 16(t6)\n lw a1, 20(t6)\n lw a2, 24(t6)\n lw a3, 28(t6)\n"
            "lw t3, 44(t6)\n lw t4, 48(t6)\n lw t5, 52(t6)\n"
            "bnez t0, 4f\n"
            EACH_LANE(FINISH_SIGNED, "")
            "j 5f\n"
            "4:\n" EACH_LANE(FINISH_RECTIFIED, "")
            "5: lw a4, 8(sp)\n lw t0, 32(t6)\n"
            "addi a4, a4, 48\n"
            "beq a4, t0, 6f\n"
            "addi a0, a0, 4\n addi a1, a1, 4\n addi a2, a2, 4\n addi a3, a3, 4\n"
            "sw a0, 16(t6)\n sw a1, 20(t6)\n sw a2, 24(t6)\n sw a3, 28(t6)\n"
            "j 1b\n"

            "6:\n" SAVED_REGISTERS("lw")
            "addi sp, sp, 64\n"
            "ret\n");
}

/* clang-format on */

#endif
