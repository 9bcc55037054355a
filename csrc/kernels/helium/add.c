/* The residual addition, four elements at a time under tail predication.
 *
 * Adding a negative value's sign before VRSHL rounds halves away from zero. It is multiplied by
 * `away`, which is 0 where there is no shift. */
#include "helium.h"

typedef struct {
    int32_t offset; /* the zero point's share of an input << 20 */
    int32_t multiplier, shift, away;
} rescaler;

PINF_INLINE rescaler rescaler_of(const pinf_scale *scale, int32_t zero_point) {
    return (rescaler){-zero_point * (1 << 20), scale->multiplier, scale->shift, scale->shift < 0};
}

PINF_INLINE int32x4_t rescale(int32x4_t values, const rescaler *by) {
    values = vqrdmulhq_n_s32(values, by->multiplier);
    return vrshlq_n_s32(vmlaq_n_s32(values, vshrq_n_s32(values, 31), by->away), by->shift);
}

PINF_INLINE int32x4_t load_rescaled(const int8_t *values, const rescaler *by) {
    return rescale(vaddq_n_s32(vshlq_n_s32(vldrbq_s32(values), 20), by->offset), by);
}

PINF_NOINLINE void add_any(const pinf_add_i8_params *add, const int8_t *left, const int8_t *right,
                           int8_t *output, uint32_t count) {
    const rescaler first = rescaler_of(&add->input_scales[0], add->input_zero_points[0]);
    const rescaler second = rescaler_of(&add->input_scales[1], add->input_zero_points[1]);
    const rescaler last = rescaler_of(&add->output_scale, 0);
    for (uint32_t i = 0; i < count; i += 4) {
        int32x4_t sum =
            vaddq_s32(load_rescaled(left + i, &first), load_rescaled(right + i, &second));
        sum = vaddq_n_s32(rescale(sum, &last), add->output_zero_point);
        sum = vminq_s32(vmaxq_s32(sum, vdupq_n_s32(add->low)), vdupq_n_s32(add->high));
        vstrbq_p_s32(output + i, sum, vctp32q(count - i));
    }
}

/* The input with the coarser grid is scaled by exactly a half, which is only a shift. */
PINF_NOINLINE void add_to_halved(const pinf_add_i8_params *add, uint32_t halved,
                                 const int8_t *coarse, const int8_t *fine, int8_t *output,
                                 uint32_t count) {
    const rescaler by = rescaler_of(&add->input_scales[!halved], add->input_zero_points[!halved]);
    const int32_t constants[] = {by.offset,
                                 by.multiplier,
                                 by.shift,
                                 by.away,
                                 -add->input_zero_points[halved] * (1 << 19),
                                 add->output_scale.multiplier,
                                 add->output_scale.shift,
                                 add->output_zero_point,
                                 add->low,
                                 add->high};
    register const int8_t *coarse_r0 __asm__("r0") = coarse;
    register const int8_t *fine_r1 __asm__("r1") = fine;
    register int8_t *output_r2 __asm__("r2") = output;
    register const int32_t *constants_r3 __asm__("r3") = constants;
    register uint32_t count_r12 __asm__("r12") = count;
    __asm__ volatile("ldrd r4, r5, [r3, #32]\n"
                     "vdup.32 q6, r4\n"
                     "vdup.32 q7, r5\n"
                     "ldrd r4, r5, [r3]\n"
                     "vdup.32 q3, r5\n"
                     "ldrd r5, r6, [r3, #16]\n"
                     "vdup.32 q4, r6\n"
                     "vmov.i32 q5, #0x100000\n"
                     "ldrd r6, r8, [r3, #8]\n"
                     "ldrd r3, r10, [r3, #24]\n"
                     "dlstp.32 lr, r12\n"
                     "mov r12, #0x80000\n"
                     "1: vldrb.s32 q0, [r1], #4\n"
                     "vmlas.s32 q0, q5, r4\n"
                     "vldrb.s32 q1, [r0], #4\n"
                     "vqrdmulh.s32 q0, q0, q3\n"
                     "vshr.s32 q2, q0, #31\n"
                     "vmla.s32 q0, q2, r8\n"
                     "vrshl.s32 q0, r6\n"
                     "vmla.s32 q0, q1, r12\n"
                     "vadd.i32 q0, q0, r5\n"
                     "vqrdmulh.s32 q0, q0, q4\n"
                     "vshr.s32 q2, q0, #31\n"
                     "vadd.i32 q0, q0, q2\n"
                     "vrshl.s32 q0, r3\n"
                     "vadd.i32 q0, q0, r10\n"
                     "vmax.s32 q0, q0, q6\n"
                     "vmin.s32 q0, q0, q7\n"
                     "vstrb.32 q0, [r2], #4\n"
                     "letp lr, 1b\n"
                     : "+r"(coarse_r0), "+r"(fine_r1), "+r"(output_r2), "+r"(constants_r3),
                       "+r"(count_r12)
                     :
                     : "r4", "r5", "r6", "r8", "r10", "lr", "q0", "q1", "q2", "q3", "q4", "q5",
                       "q6", "q7", "memory");
}

PINF_INLINE bool is_half(const pinf_scale *scale) {
    return scale->multiplier == 1 << 30 && scale->shift == 0;
}

int pinf_add_i8_helium(const pinf_call *call, const pinf_window *window) {
    const pinf_add_i8_params *add = call->params;
    const uint32_t halved = is_half(&add->input_scales[1]);
    const bool is_usual = is_half(&add->input_scales[halved]) && add->output_scale.shift < 0;
    const uint32_t columns = window->column_end - window->column_begin;
    for (uint32_t y = window->row_begin, rows; y < window->row_end; y += rows) {
        int8_t *row[3];
        rows = columns == call->op->columns ? window->row_end - y : 1;
        for (uint32_t i = 0; i < 3; i++) {
            row[i] = (int8_t *)pinf_row(&call->operands[i], y) + window->column_begin;
            rows = pinf_adjacent_rows(&call->operands[i], y, rows);
        }
        if (is_usual) {
            add_to_halved(add, halved, row[halved], row[!halved], row[2], rows * columns);
        } else {
            add_any(add, row[0], row[1], row[2], rows * columns);
        }
    }
    return PINF_OK;
}
