/* Tile: 2 pixels by 8 channels, read from a padded strip in which a pixel is 16 bytes.
 *
 * Helium cannot multiply two vectors and accumulate, and widening to 32 bits takes four
 * instructions for eight products. So each sum is kept in two 16-bit lanes, which takes three:
 * `low` adds the products and wraps, and `rough` adds their top bytes (VQDMLAH by 128). rough is
 * short of sum / 256 by less than the number of taps, so up to 128 taps it settles the top half.
 *
 * A tile is a `sum` fragment, chosen by the window, and then a `finish` fragment, chosen by the
 * rescaling. They jump to each other, so that each is in the firmware once.
 *
 *   r0 the tile_job   r1 r2 the pixels' taps   r3 weights   r4 output   r5 the tile's first tap
 *   r6 128   r7 the strip's pitch   r8 zero point   r9 pixel_step   r10 output_step
 *   r11 spare   r12 columns left
 *   q0 q1, q2 q3  low and rough of each pixel   q4 input   q5 weights   q6 q7 products */
#ifndef PINF_HELIUM_DEPTHWISE_TILE_H
#define PINF_HELIUM_DEPTHWISE_TILE_H

#include "helium.h"

enum { TILE_LANES = 8, STRIP_LANES = 16, MAX_TAPS = 128 };

typedef void fragment(void);

/* The assembly advances `strip` and `output`, and counts `rows` down. */
typedef struct {
    uint32_t pitch;
    int32_t zero_point;
    uint32_t pixel_step, output_step;
    const uint8_t *strip;
    uint8_t *output;
    uint32_t strip_row_step, output_row_step;
    uint32_t columns, rows;
    const uint8_t *panel;
    uint32_t lanes;
    fragment *sum, *finish;
    int32_t low, high;
    uint32_t tap_rows, tap_columns;
    uint32_t tap_step;
    int32_t weight_zero_point;
} tile_job;

PINF_FIELD_AT(tile_job, strip, 16);
PINF_FIELD_AT(tile_job, strip_row_step, 24);
PINF_FIELD_AT(tile_job, columns, 32);
PINF_FIELD_AT(tile_job, panel, 40);
PINF_FIELD_AT(tile_job, sum, 48);
PINF_FIELD_AT(tile_job, low, 56);
PINF_FIELD_AT(tile_job, tap_rows, 64);
PINF_FIELD_AT(tile_job, tap_step, 72);

/* clang-format off */
#define TO_SUM "ldr pc, [r0, #48]\n"
#define TO_FINISH "ldr pc, [r0, #52]\n"

#define START(low, rough, product) \
    "vmul.i16 " low ", q4, q5\n" \
    "vshr.s16 " rough ", " low ", #8\n"
#define ADD(low, rough, product) \
    "vmul.i16 " product ", q4, q5\n" \
    "vadd.i16 " low ", " low ", " product "\n" \
    "vqdmlah.s16 " rough ", " product ", r6\n"

#define CLEAR_SUMS \
    ".irp sums, q0, q1, q2, q3\n" \
    "vmov.i16 \\sums, #0\n" \
    ".endr\n"

/* At stride 1, what a tap loads for the second pixel is the next tap's input for the first. */
#define ADJACENT_TAP(take, column) \
    "vldrb.s16 q5, [r3], #8\n" \
    take("q0", "q1", "q6") \
    "vldrb.s16 q4, [r1, #16 * " column " + 16]\n" \
    take("q2", "q3", "q7")
#define ADJACENT_ROW(take, later_columns) \
    "vldrb.s16 q4, [r1]\n" \
    ADJACENT_TAP(take, "0") \
    ".irp column, " later_columns "\n" \
    ADJACENT_TAP(ADD, "\\column") \
    ".endr\n"
#define ADJACENT_BEGIN "mov r1, r5\n"
#define ADJACENT_DOWN "add r1, r7\n"

#define STRIDED_TAP(take, column) \
    "vldrb.s16 q5, [r3], #8\n" \
    "vldrb.s16 q4, [r1, #16 * " column "]\n" \
    take("q0", "q1", "q6") \
    "vldrb.s16 q4, [r2, #16 * " column "]\n" \
    take("q2", "q3", "q7")
#define STRIDED_ROW(take, later_columns) \
    STRIDED_TAP(take, "0") \
    ".irp column, " later_columns "\n" \
    STRIDED_TAP(ADD, "\\column") \
    ".endr\n"
#define STRIDED_BEGIN "mov r1, r5\n add r2, r5, r9\n"
#define STRIDED_DOWN "add r1, r7\n add r2, r7\n"

#define SUM_3X3(kind) \
    kind##_BEGIN \
    kind##_ROW(START, "1, 2") \
    kind##_DOWN \
    kind##_ROW(ADD, "1, 2") \
    kind##_DOWN \
    kind##_ROW(ADD, "1, 2") \
    TO_FINISH

#define SUM_ROWS(kind, later_columns) \
    kind##_BEGIN \
    CLEAR_SUMS \
    "ldr lr, [r0, #64]\n" \
    "dls lr, lr\n" \
    "1:\n" \
    kind##_ROW(ADD, later_columns) \
    kind##_DOWN \
    "le lr, 1b\n" \
    TO_FINISH

/* Any width, dilation and weight zero point. It borrows r4, r5 and r8. */
#define SUM_ANY \
    "push {r4, r5, r8}\n" \
    CLEAR_SUMS \
    "ldr r11, [r0, #64]\n" \
    "ldrd r4, r8, [r0, #72]\n" \
    "1:\n" \
    STRIDED_BEGIN \
    "ldr lr, [r0, #68]\n" \
    "dls lr, lr\n" \
    "2: vldrb.s16 q5, [r3], #8\n" \
    "vsub.i16 q5, q5, r8\n" \
    "vldrb.s16 q4, [r1]\n" \
    ADD("q0", "q1", "q6") \
    "vldrb.s16 q4, [r2]\n" \
    "add r1, r4\n" \
    ADD("q2", "q3", "q7") \
    "add r2, r4\n" \
    "le lr, 2b\n" \
    "add r5, r7\n" \
    "subs r11, #1\n" \
    "bne 1b\n" \
    "pop {r4, r5, r8}\n" \
    TO_FINISH

/* Leaves the 32-bit sums of the even channels in `low`, and of the odd ones in `rough`. */
#define WIDEN(low, rough) \
    "vshr.u16 q6, " low ", #8\n" \
    "vsub.i16 " rough ", " rough ", q6\n" \
    "vrshr.s16 " rough ", " rough ", #8\n" \
    "vmov q6, " low "\n" \
    "vsli.32 " low ", " rough ", #16\n" \
    "vsri.32 " rough ", q6, #16\n"

/* The next field of the panel's header: even channels, and odd ones. */
#define LOAD_FIELD(even, odd) \
    "vld20.32 {" even ", " odd "}, [r3]\n" \
    "vld21.32 {" even ", " odd "}, [r3]!\n"

#define EACH_SUM(operation, even, odd) \
    operation("q0", even) operation("q1", odd) operation("q2", even) operation("q3", odd)
#define BIAS(sums, bias) "vadd.i32 " sums ", " sums ", " bias "\n"
#define MULTIPLY(sums, multiplier) "vqrdmulh.s32 " sums ", " sums ", " multiplier "\n"
#define SHIFT(sums, shift) "vrshl.s32 " sums ", " sums ", " shift "\n"
#define SHIFT_AWAY(sums, shift) \
    "vshr.s32 q6, " sums ", #31\n" \
    "vadd.i32 " sums ", " sums ", q6\n" \
    SHIFT(sums, shift)

#define SHRINK(shift) \
    LOAD_FIELD("q6", "q7") \
    EACH_SUM(MULTIPLY, "q6", "q7") \
    LOAD_FIELD("q4", "q5") \
    EACH_SUM(shift, "q4", "q5")

#define SHIFT_LEFT(sums, shift) \
    "vmov.i32 q6, #0\n" \
    "vmax.s32 q6, q6, " shift "\n" \
    "vshl.s32 " sums ", " sums ", q6\n"
#define SHIFT_RIGHT(sums, shift) \
    "vand q6, " sums ", " shift "\n" \
    "vshr.s32 q6, q6, #31\n" \
    "vadd.i32 " sums ", " sums ", q6\n" \
    SHIFT(sums, shift)
#define RESCALE_ANY \
    "add r1, r3, #32\n" \
    "vld20.32 {q4, q5}, [r1]\n" \
    "vld21.32 {q4, q5}, [r1]\n" \
    EACH_SUM(SHIFT_LEFT, "q4", "q5") \
    LOAD_FIELD("q6", "q7") \
    EACH_SUM(MULTIPLY, "q6", "q7") \
    "adds r3, #32\n" \
    "vmov.i32 q6, #0\n" \
    "vmin.s32 q4, q4, q6\n" \
    "vmin.s32 q5, q5, q6\n" \
    EACH_SUM(SHIFT_RIGHT, "q4", "q5")

#define STORE_ALL(values) "vstrb.16 " values ", [r4]\n"
#define STORE_LANES(values) \
    "ldr r1, [r0, #44]\n" \
    "vctp.16 r1\n" \
    "vpst\n" \
    "vstrbt.16 " values ", [r4]\n"

#define NARROW(even, odd) \
    "vqmovnb.s32 " even ", " even "\n" \
    "vqmovnt.s32 " even ", " odd "\n" \
    "vqadd.s16 " even ", " even ", r8\n" \
    "vmax.s16 " even ", " even ", q6\n" \
    "vmin.s16 " even ", " even ", q7\n"

/* Reading the header leaves r3 at the weights, as the next tile needs it. */
#define FINISH(rescale, store) \
    "ldr r3, [r0, #40]\n" \
    WIDEN("q0", "q1") \
    LOAD_FIELD("q4", "q5") \
    WIDEN("q2", "q3") \
    EACH_SUM(BIAS, "q4", "q5") \
    rescale \
    "ldrd r1, r2, [r0, #56]\n" \
    "vdup.16 q6, r1\n" \
    "vdup.16 q7, r2\n" \
    NARROW("q0", "q1") \
    store("q0") \
    "subs r12, #2\n" \
    "bmi 1f\n" \
    "add r4, r10\n" \
    NARROW("q2", "q3") \
    store("q2") \
    "beq 1f\n" \
    "add r4, r10\n" \
    "add r5, r5, r9, lsl #1\n" \
    TO_SUM \
    "1: ldrd r12, r1, [r0, #32]\n" /* the next row */ \
    "subs r1, #1\n" \
    "beq 2f\n" \
    "str r1, [r0, #36]\n" \
    "ldrd r5, r4, [r0, #16]\n" \
    "ldrd r1, r2, [r0, #24]\n" \
    "add r5, r1\n" \
    "add r4, r2\n" \
    "strd r5, r4, [r0, #16]\n" \
    TO_SUM \
    "2: vpop {d8-d15}\n" \
    "pop {r4-r11, pc}\n"

#define FRAGMENT(name, code) PINF_NAKED void name(void) { __asm__(code); }
FRAGMENT(sum_3x3, SUM_3X3(ADJACENT))
FRAGMENT(sum_3x3_strided, SUM_3X3(STRIDED))
FRAGMENT(sum_5_wide, SUM_ROWS(ADJACENT, "1, 2, 3, 4"))
FRAGMENT(sum_5_wide_strided, SUM_ROWS(STRIDED, "1, 2, 3, 4"))
FRAGMENT(sum_7_wide, SUM_ROWS(ADJACENT, "1, 2, 3, 4, 5, 6"))
FRAGMENT(sum_7_wide_strided, SUM_ROWS(STRIDED, "1, 2, 3, 4, 5, 6"))
FRAGMENT(sum_any, SUM_ANY)
FRAGMENT(finish_rectified, FINISH(SHRINK(SHIFT), STORE_ALL))
FRAGMENT(finish_signed, FINISH(SHRINK(SHIFT_AWAY), STORE_ALL))
FRAGMENT(finish_any, FINISH(RESCALE_ANY, STORE_LANES))

/* Computes rows x columns pixels of one panel. */
PINF_NAKED void run_tiles(PINF_IN_R0 tile_job *job) {
    __asm__("push {r4-r11, lr}\n"
            "vpush {d8-d15}\n"
            "ldm r0, {r7-r10}\n"
            "ldrd r5, r4, [r0, #16]\n"
            "ldr r12, [r0, #32]\n"
            "ldr r3, [r0, #40]\n"
            "adds r3, #96\n"
            "movs r6, #128\n"
            TO_SUM);
}
/* clang-format on */

#endif
