/* Integer attention, for AArch64 and Armv7 alike.
 *
 * Scores: 2 queries by 2 keys. Two products of bytes could overflow 16 bits, so each is widened
 * before it is added. Mixing: 2 queries by 16 channels in 8 accumulators. */
#include <arm_neon.h>

#include "../portable/attention_i8_loops.h"

PINF_INLINE int32x4_t add_products(int32x4_t sums, int8x16_t a, int8x16_t b) {
    sums = vpadalq_s16(sums, vmull_s8(vget_low_s8(a), vget_low_s8(b)));
    return vpadalq_s16(sums, vmull_s8(vget_high_s8(a), vget_high_s8(b)));
}

PINF_INLINE int32x2_t sum_each(int32x4_t a, int32x4_t b) {
    return vpadd_s32(vadd_s32(vget_low_s32(a), vget_high_s32(a)),
                     vadd_s32(vget_low_s32(b), vget_high_s32(b)));
}

PINF_NOINLINE void score(const pinf_head *head) {
    const size_t size = head->params->size, keys = head->params->keys;
    int8_t *first = (int8_t *)head->wide_queries[0], *second = (int8_t *)head->wide_queries[1];
    for (size_t i = 0; i < size; i += 16) {
        vst1q_s8(first + i, vld1q_s8(head->queries[0] + i));
        vst1q_s8(second + i, vld1q_s8(head->queries[1] + i));
    }
    for (size_t i = size; i % 16; i++) {
        first[i] = second[i] = 0;
    }
    for (size_t j = 0; j < keys; j += 2) {
        const int8_t *even = head->keys + j * head->stride;
        const int8_t *odd = j + 1 < keys ? even + head->stride : even;
        int32x4_t a0 = vdupq_n_s32(0), a1 = a0, b0 = a0, b1 = a0;
        for (size_t i = 0; i < size; i += 16) {
            const int8x16_t a = vld1q_s8(first + i), b = vld1q_s8(second + i);
            const int8x16_t key0 = vld1q_s8(even + i), key1 = vld1q_s8(odd + i);
            a0 = add_products(a0, a, key0);
            a1 = add_products(a1, a, key1);
            b0 = add_products(b0, b, key0);
            b1 = add_products(b1, b, key1);
        }
        vst1_s32(head->scores[0] + j, sum_each(a0, a1));
        vst1_s32(head->scores[1] + j, sum_each(b0, b1));
    }
}

/* Turns scores into logits, and gives the largest. Lanes past the end get no weight. */
PINF_INLINE int32_t find_logits(const pinf_attention_i8_params *params, int32_t *scores,
                                const int16_t *mask) {
    static const uint32_t lanes[4] = {0, 1, 2, 3};
    const pinf_scale scale = params->logit_scale;
    const uint32_t keys = params->keys;
    const int32x4_t hidden = vdupq_n_s32(-(1 << 30));
    int32x4_t largest = hidden;
    for (uint32_t j = 0; j < keys; j += 4) {
        int32x4_t logits = vshlq_s32(vld1q_s32(scores + j), vdupq_n_s32(scale.shift));
        logits = vqrdmulhq_n_s32(logits, scale.multiplier);
        if (mask) {
            logits = vmlal_n_s16(logits, vld1_s16(mask + j), PINF_MASK_STEP);
        }
        if (keys - j < 4) {
            logits = vbslq_s32(vcltq_u32(vld1q_u32(lanes), vdupq_n_u32(keys - j)), logits, hidden);
        }
        vst1q_s32(scores + j, logits);
        largest = vmaxq_s32(largest, logits);
    }
    const int32x2_t pair = vmax_s32(vget_low_s32(largest), vget_high_s32(largest));
    return vget_lane_s32(vpmax_s32(pair, pair), 0);
}

PINF_NOINLINE uint32_t weigh(const pinf_attention_i8_params *params, int32_t *scores,
                             const int16_t *mask, int16_t *weights) {
    const int32x4_t largest = vdupq_n_s32(find_logits(params, scores, mask));
    const int32x4_t spare = vdupq_n_s32(-params->spare_bits);
    const uint32_t keys = params->keys;
    int32x4_t totals = vdupq_n_s32(0);
    for (uint32_t j = 0; j < keys; j += 4) {
        const int32x4_t below =
            vminq_s32(vsubq_s32(largest, vld1q_s32(scores + j)), vdupq_n_s32(PINF_LOWEST_LOGIT));
        const int32x4_t fraction = vandq_s32(below, vdupq_n_s32((1 << PINF_OCTAVE_BITS) - 1));
        const int32x4_t bend =
            vshrq_n_s32(vmulq_n_s32(fraction, PINF_POWER_BEND), PINF_OCTAVE_BITS);
        const int32x4_t slope = vsubq_s32(vdupq_n_s32(PINF_POWER_SLOPE), bend);
        const int32x4_t fall = vshrq_n_s32(vmulq_s32(fraction, slope), PINF_OCTAVE_BITS);
        const int32x4_t weight = vrshlq_s32(vsubq_s32(vdupq_n_s32(1 << 15), fall),
                                            vsubq_s32(spare, vshrq_n_s32(below, PINF_OCTAVE_BITS)));
        vst1_s16(weights + j, vmovn_s32(weight));
        totals = vaddq_s32(totals, weight);
    }
    return (uint32_t)vget_lane_s32(sum_each(totals, totals), 0);
}

PINF_INLINE int16x4_t divided(int32x4_t sums, const pinf_divider *by) {
    sums = vqrdmulhq_n_s32(vaddq_s32(sums, vdupq_n_s32(by->offset)), by->multiplier);
    return vqmovn_s32(vrshlq_s32(sums, vdupq_n_s32(-(int32_t)by->shift)));
}

PINF_INLINE void store_channels(const pinf_head *head, size_t query, size_t first,
                                const int32x4_t sums[4], const pinf_divider *by) {
    const int16x8_t zero_point = vdupq_n_s16(head->params->output_zero_point);
    const int16x8_t low = vcombine_s16(divided(sums[0], by), divided(sums[1], by));
    const int16x8_t high = vcombine_s16(divided(sums[2], by), divided(sums[3], by));
    const int8x16_t bytes = vcombine_s8(vqmovn_s16(vqaddq_s16(low, zero_point)),
                                        vqmovn_s16(vqaddq_s16(high, zero_point)));
    if (head->params->size - first >= 16) {
        vst1q_s8(head->outputs[query] + first, bytes);
    } else {
        memcpy(head->outputs[query] + first, &bytes, head->params->size - first);
    }
}

PINF_INLINE void add_weighted(int32x4_t sums[4], int16x8_t low, int16x8_t high, int16_t weight) {
    sums[0] = vmlal_n_s16(sums[0], vget_low_s16(low), weight);
    sums[1] = vmlal_n_s16(sums[1], vget_high_s16(low), weight);
    sums[2] = vmlal_n_s16(sums[2], vget_low_s16(high), weight);
    sums[3] = vmlal_n_s16(sums[3], vget_high_s16(high), weight);
}

PINF_NOINLINE void mix(const pinf_head *head, const pinf_divider dividers[2]) {
    const int32x4_t zero = vdupq_n_s32(0);
    for (size_t first = 0; first < head->params->size; first += 16) {
        int32x4_t a[4] = {zero, zero, zero, zero}, b[4] = {zero, zero, zero, zero};
        for (size_t j = 0; j < head->params->keys; j++) {
            const int8x16_t values = vld1q_s8(head->values + j * head->stride + first);
            const int16x8_t low = vmovl_s8(vget_low_s8(values));
            const int16x8_t high = vmovl_s8(vget_high_s8(values));
            add_weighted(a, low, high, head->weights[0][j]);
            add_weighted(b, low, high, head->weights[1][j]);
        }
        store_channels(head, 0, first, a, &dividers[0]);
        store_channels(head, 1, first, b, &dividers[1]);
    }
}

int pinf_attention_i8_neon(const pinf_call *call, const pinf_window *window) {
    return pinf_attend_i8(call, window, score, weigh, mix);
}
