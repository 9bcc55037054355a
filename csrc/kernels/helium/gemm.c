/* Tile: 2 pixels by 4 channels, 16 weights deep.
 *
 * VMLADAVA adds 16 products to an even-numbered core register, and the tile takes all eight. Six
 * loads then feed eight multiplies and hide behind them. Panels are the outer loop, so weights in
 * slow memory are fetched once. The depth loop is unrolled eight times and entered part-way.
 *
 *   r0 r2 r4 r6, r8 r10 r12 lr  sums      r1 weights   r3 r5 patches   r7 output
 *   r9 the panel's end                    r11 the pinf_gemm
 *   q0 q1 patches   q2 weights   q3 bias   q4 multiplier   q5 shift   q6 low   q7 high */
#include "gemm.h"

PINF_FIELD_AT(pinf_gemm, panel_weights, 4);
PINF_FIELD_AT(pinf_gemm, input_end, 16);
PINF_FIELD_AT(pinf_gemm, loop_entry, 20);
PINF_FIELD_AT(pinf_gemm, input, 24);
PINF_FIELD_AT(pinf_gemm, output, 32);
PINF_FIELD_AT(pinf_gemm, depth, 36);
PINF_FIELD_AT(pinf_gemm, weights, 40);
PINF_FIELD_AT(pinf_gemm, weights_end, 44);
PINF_FIELD_AT(pinf_gemm, low, 48);

/* clang-format off */
#define ENTER \
    "push {r4-r11, lr}\n" \
    "vpush {d8-d15}\n" \
    "mov r11, r0\n" \
    "ldrd r2, r3, [r11, #48]\n" \
    "vdup.32 q6, r2\n" \
    "vdup.32 q7, r3\n"

#define LEAVE \
    "vpop {d8-d15}\n" \
    "pop {r4-r11, pc}\n"

/* r10 = where to enter the loop that ends at label 4, so that it makes every step but the first. */
#define FIND_LOOP_ENTRY(step_bytes) \
    "ldr r2, [r11, #36]\n" \
    "subs r2, #16\n" \
    "ubfx r2, r2, #4, #3\n" \
    "movs r3, #" step_bytes "\n" \
    "adr.w r10, 4f\n" \
    "mls r10, r2, r3, r10\n" \
    "orr r10, r10, #1\n"

#define LOAD_HEADER \
    "vldrw.32 q3, [r1], #16\n" \
    "vldrw.32 q4, [r1], #16\n" \
    "vldrw.32 q5, [r1], #16\n"

/* VRSHL rounds halves up. Taking one from negative values first rounds them away from zero. */
#define ROUND_UP(sums) ""
#define ROUND_AWAY(sums) \
    "vshr.s32 q2, " sums ", #31\n" \
    "vadd.i32 " sums ", " sums ", q2\n"

#define PAIR_STEP(multiply) \
    "vldrb.8 q2, [r1], #16\n" \
    "vldrb.8 q0, [r3], #16\n" \
    multiply " r0, q0, q2\n" \
    "vldrb.8 q1, [r5], #16\n" \
    multiply " r8, q1, q2\n" \
    "vldrb.8 q2, [r1], #16\n" \
    multiply " r2, q0, q2\n" \
    multiply " r10, q1, q2\n" \
    "vldrb.8 q2, [r1], #16\n" \
    multiply " r4, q0, q2\n" \
    multiply " r12, q1, q2\n" \
    "vldrb.8 q2, [r1], #16\n" \
    multiply " r6, q0, q2\n" \
    multiply " lr, q1, q2\n"

#define PAIRS(round) \
    ENTER \
    FIND_LOOP_ENTRY("56") \
    "str r10, [r11, #20]\n" \
    "ldr r1, [r11, #40]\n" \
    "1:\n" /* each panel */ \
    LOAD_HEADER \
    "str r1, [r11, #4]\n" \
    "ldrd r3, r5, [r11, #24]\n" \
    "ldrd r7, r0, [r11, #32]\n" \
    "add r9, r1, r0, lsl #2\n" \
    "adds r0, r7, #4\n" \
    "str r0, [r11, #32]\n" \
    "2:\n" /* each pair of pixels */ \
    PAIR_STEP("vmladav.s8") \
    "ldr pc, [r11, #20]\n" \
    "3: .rept 8\n" \
    PAIR_STEP("vmladava.s8") \
    ".endr\n" \
    "4: cmp r1, r9\n" \
    "bne 3b\n" \
    "vmov q0[2], q0[0], r0, r4\n" \
    "vmov q0[3], q0[1], r2, r6\n" \
    "vmov q1[2], q1[0], r8, r12\n" \
    "vmov q1[3], q1[1], r10, lr\n" \
    "ldm r11, {r0, r1, r2, r4, r6}\n" \
    "vadd.i32 q0, q0, q3\n" \
    "vqrdmulh.s32 q0, q0, q4\n" \
    "vadd.i32 q1, q1, q3\n" \
    "vqrdmulh.s32 q1, q1, q4\n" \
    round("q0") \
    "vrshl.s32 q0, q0, q5\n" \
    "add r3, r2\n" \
    "vadd.i32 q0, q0, r0\n" \
    "add r5, r2\n" \
    "vmax.s32 q0, q0, q6\n" \
    round("q1") \
    "vrshl.s32 q1, q1, q5\n" \
    "vmin.s32 q0, q0, q7\n" \
    "vstrb.32 q0, [r7]\n" \
    "vadd.i32 q1, q1, r0\n" \
    "add r7, r4\n" \
    "vmax.s32 q1, q1, q6\n" \
    "cmp r3, r6\n" \
    "vmin.s32 q1, q1, q7\n" \
    "vstrb.32 q1, [r7]\n" \
    "add r7, r4\n" \
    "bne 2b\n" \
    "ldr r0, [r11, #44]\n" \
    "mov r1, r9\n" \
    "cmp r1, r0\n" \
    "bne 1b\n" \
    LEAVE

#define SINGLE_STEP(multiply, patch) \
    "vldrb.8 q2, [r1], #16\n" \
    multiply " r0, " patch ", q2\n" \
    "vldrb.8 q2, [r1], #16\n" \
    multiply " r2, " patch ", q2\n" \
    "vldrb.8 q2, [r1], #16\n" \
    multiply " r4, " patch ", q2\n" \
    "vldrb.8 q2, [r1], #16\n" \
    multiply " r6, " patch ", q2\n"

/* One pixel. q1 keeps the patch's first group, r5 to r9 span the others, r8 is the zero point and
 * r12 the weights' end. */
#define SINGLE(round) \
    ENTER \
    FIND_LOOP_ENTRY("36") \
    "ldr r8, [r11]\n" \
    "ldr r5, [r11, #24]\n" \
    "ldrd r7, r9, [r11, #32]\n" \
    "ldrd r1, r12, [r11, #40]\n" \
    "add r9, r5\n" \
    "vldrb.8 q1, [r5], #16\n" \
    "1:\n" /* each panel */ \
    LOAD_HEADER \
    "mov r3, r5\n" \
    SINGLE_STEP("vmladav.s8", "q1") \
    "bx r10\n" \
    "3: .rept 8\n" \
    "vldrb.8 q0, [r3], #16\n" \
    SINGLE_STEP("vmladava.s8", "q0") \
    ".endr\n" \
    "4: cmp r3, r9\n" \
    "bne 3b\n" \
    "vmov q0[2], q0[0], r0, r4\n" \
    "vmov q0[3], q0[1], r2, r6\n" \
    "vadd.i32 q0, q0, q3\n" \
    "vqrdmulh.s32 q0, q0, q4\n" \
    round("q0") \
    "vrshl.s32 q0, q0, q5\n" \
    "vadd.i32 q0, q0, r8\n" \
    "vmax.s32 q0, q0, q6\n" \
    "cmp r1, r12\n" \
    "vmin.s32 q0, q0, q7\n" \
    "vstrb.32 q0, [r7], #4\n" \
    "bne 1b\n" \
    LEAVE
/* clang-format on */

PINF_NAKED void rectified_pairs(PINF_IN_R0 pinf_gemm *gemm) {
    __asm__(PAIRS(ROUND_UP));
}

PINF_NAKED void signed_pairs(PINF_IN_R0 pinf_gemm *gemm) {
    __asm__(PAIRS(ROUND_AWAY));
}

PINF_NAKED void rectified_single(PINF_IN_R0 pinf_gemm *gemm) {
    __asm__(SINGLE(ROUND_UP));
}

PINF_NAKED void signed_single(PINF_IN_R0 pinf_gemm *gemm) {
    __asm__(SINGLE(ROUND_AWAY));
}

PINF_INLINE int32x4_t rescale_any(int32x4_t sums, int32x4_t multiplier, int32x4_t shift) {
    int32x4_t right = vminq_s32(shift, vdupq_n_s32(0));
    int32x4_t high = vqrdmulhq_s32(vshlq_s32(sums, vsubq_s32(shift, right)), multiplier);
    return vrshlq_s32(vaddq_s32(high, vshrq_n_s32(vandq_s32(high, right), 31)), right);
}

PINF_INLINE int32x4_t panel_sums(const int8_t *patch, const int8_t *weights, uint32_t groups) {
    int32_t first = 0, second = 0, third = 0, fourth = 0;
    __asm__("dls lr, %[groups]\n"
            "1: vldrb.8 q0, [%[patch]], #16\n"
            ".irp sum, %[first], %[second], %[third], %[fourth]\n"
            "vldrb.8 q1, [%[weights]], #16\n"
            "vmladava.s8 \\sum, q0, q1\n"
            ".endr\n"
            "le lr, 1b\n"
            : [first] "+&Te"(first), [second] "+&Te"(second), [third] "+&Te"(third),
              [fourth] "+&Te"(fourth), [patch] "+&r"(patch), [weights] "+&r"(weights)
            : [groups] "r"(groups)
            : "q0", "q1", "lr", "memory");
    return (int32x4_t){first, second, third, fourth};
}

/* Each pass takes one field of every byte, moved to the byte's top so that it keeps its sign. */
PINF_NOINLINE int32x4_t narrow_panel_sums(const pinf_gemm *gemm, const int8_t *patch,
                                          const int8_t *fields) {
    const int32_t bits = (int32_t)gemm->weight_bits;
    const int8x16_t top = vdupq_n_s8((int8_t)(-128 >> (bits - 1)));
    const uint32_t step = PINF_GEMM_GROUP * 8 / gemm->weight_bits;
    int32_t first = 0, second = 0, third = 0, fourth = 0;
    for (int32_t shift = 8 - bits, start = 0; shift >= 0; shift -= bits, start += PINF_GEMM_GROUP) {
        const int8x16_t up = vdupq_n_s8((int8_t)shift);
        const int8_t *next = fields;
        for (uint32_t k = (uint32_t)start; k < gemm->depth; k += step, next += 64) {
            int8x16_t values = vldrbq_s8(patch + k);
            first = vmladavaq_s8(first, values, vshlq_s8(vldrbq_s8(next), up) & top);
            second = vmladavaq_s8(second, values, vshlq_s8(vldrbq_s8(next + 16), up) & top);
            third = vmladavaq_s8(third, values, vshlq_s8(vldrbq_s8(next + 32), up) & top);
            fourth = vmladavaq_s8(fourth, values, vshlq_s8(vldrbq_s8(next + 48), up) & top);
        }
    }
    int32x4_t sums = {first, second, third, fourth};
    const uint8_t *steps = (const uint8_t *)fields + gemm->panel_bytes -
                           PINF_GEMM_LANES * (PINF_CHANNEL_HEADER_BYTES + 1);
    return vmulq_s32(vshlq_r_s32(sums, bits - 8), vreinterpretq_s32_u32(vldrbq_u32(steps)));
}

/* One pixel of the channels that the tiles leave: a last, partial panel, or all of a layer with
 * left shifts, a weight zero point or weights of less than a byte. */
PINF_NOINLINE void other_channels(const pinf_gemm *gemm, const int8_t *patch, uint8_t *output) {
    int32_t patch_sum = 0;
    for (uint32_t k = 0; gemm->weight_zero_point && k < gemm->depth; k += PINF_GEMM_GROUP) {
        patch_sum = vaddvaq_s8(patch_sum, vldrbq_s8(patch + k));
    }
    int32_t correction = (int32_t)((uint32_t)patch_sum * (uint32_t)-gemm->weight_zero_point);
    const uint8_t *panel = gemm->weights_end;
    for (int32_t left = (int32_t)gemm->other_channels; left > 0; left -= PINF_GEMM_LANES) {
        const int32_t *header = (const void *)panel;
        const int8_t *weights = (const int8_t *)panel + PINF_GEMM_LANES * PINF_CHANNEL_HEADER_BYTES;
        int32x4_t sums = gemm->weight_bits == 8
                             ? panel_sums(patch, weights, gemm->depth / PINF_GEMM_GROUP)
                             : narrow_panel_sums(gemm, patch, weights);
        sums = vaddq_n_s32(vaddq_s32(sums, vldrwq_s32(header)), correction);
        sums = rescale_any(sums, vldrwq_s32(header + 4), vldrwq_s32(header + 8));
        sums = vmaxq_s32(vqaddq_n_s32(sums, gemm->zero_point), vdupq_n_s32(gemm->low));
        sums = vminq_s32(sums, vdupq_n_s32(gemm->high));
        vstrbq_p_s32((int8_t *)output, sums, vctp32q((uint32_t)left));
        panel += gemm->panel_bytes;
        output += PINF_GEMM_LANES;
    }
}

void pinf_gemm_prepare_helium(pinf_gemm *gemm, const pinf_call *call, const pinf_window *window,
                              uint32_t input_step) {
    const pinf_integer_filter *filter = call->params;
    uint32_t channels = window->channel_end - window->channel_begin;
    gemm->rescale = pinf_rescale_kind_of(filter);
    bool is_plain = gemm->rescale != PINF_RESCALE_ANY && filter->weight_zero_point == 0 &&
                    call->op->weight_bits == 8;
    uint32_t panels = is_plain ? channels / PINF_GEMM_LANES : 0;
    gemm->depth = pinf_round_up(pinf_depth(&filter->geometry), PINF_GEMM_GROUP);
    gemm->panel_bytes = call->op->panel_bytes;
    gemm->weight_bits = call->op->weight_bits;
    gemm->input_step = input_step;
    gemm->input_skip = 2 * input_step - gemm->depth;
    gemm->output_step = call->op->channels;
    gemm->weights = window->weights;
    gemm->weights_end = window->weights + panels * call->op->panel_bytes;
    gemm->tiled_channels = panels * PINF_GEMM_LANES;
    gemm->other_channels = channels - gemm->tiled_channels;
    gemm->weight_zero_point = filter->weight_zero_point;
    gemm->zero_point = filter->output_zero_point;
    gemm->low = filter->low;
    gemm->high = filter->high;
}

void pinf_gemm_i8_2x4_helium(pinf_gemm *gemm, const uint8_t *input, uint8_t *output,
                             uint32_t pixels) {
    uint32_t paired = pixels & ~1u;
    bool is_signed = gemm->rescale == PINF_RESCALE_SIGNED;
    if (gemm->tiled_channels && paired) {
        gemm->input = input;
        gemm->second_input = input + gemm->input_step;
        gemm->input_end = input + paired * gemm->input_step;
        gemm->output = output;
        (is_signed ? signed_pairs : rectified_pairs)(gemm);
    }
    if (gemm->tiled_channels && paired < pixels) {
        gemm->input = input + paired * gemm->input_step;
        gemm->output = output + paired * gemm->output_step;
        (is_signed ? signed_single : rectified_single)(gemm);
    }
    for (uint32_t i = 0; gemm->other_channels && i < pixels; i++) {
        other_channels(gemm, (const int8_t *)input + i * gemm->input_step,
                       output + i * gemm->output_step + gemm->tiled_channels);
    }
}
