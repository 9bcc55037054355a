/* Integer attention.
 *
 * Scores: 2 queries by 3 keys, which takes all the even registers that VMLADAV can sum into.
 * Mixing: 2 queries by 12 channels in 6 vectors; a widening load of four values serves both. */
#include "../portable/attention_i8_loops.h"
#include "helium.h"

/* The last key stands in for those past the end, whose scores are not kept. */
PINF_NOINLINE void score(const pinf_head *head) {
    const uint32_t size = head->params->size, last = head->params->keys - 1;
    /* Both queries, 16 elements of each in turn, with zeros to the end of a vector. */
    int8_t *queries = (int8_t *)head->wide_queries[0];
    for (uint32_t i = 0; i < size; i += 16) {
        vstrbq_s8(queries + 2 * i, vldrbq_z_s8(head->queries[0] + i, vctp8q(size - i)));
        vstrbq_s8(queries + 2 * i + 16, vldrbq_z_s8(head->queries[1] + i, vctp8q(size - i)));
    }
    for (uint32_t j = 0; j <= last; j += 3) {
        const uint32_t second = pinf_min(j + 1, last), third = pinf_min(j + 2, last);
        const int8_t *keys[3] = {head->keys + j * head->stride, head->keys + second * head->stride,
                                 head->keys + third * head->stride};
        int32_t a0 = 0, a1 = 0, a2 = 0, b0 = 0, b1 = 0, b2 = 0;
        for (uint32_t i = 0; i < size; i += 16) {
            const int8x16_t a = vldrbq_s8(queries + 2 * i), b = vldrbq_s8(queries + 2 * i + 16);
            int8x16_t key = vldrbq_s8(keys[0] + i);
            a0 = vmladavaq_s8(a0, a, key);
            b0 = vmladavaq_s8(b0, b, key);
            key = vldrbq_s8(keys[1] + i);
            a1 = vmladavaq_s8(a1, a, key);
            b1 = vmladavaq_s8(b1, b, key);
            key = vldrbq_s8(keys[2] + i);
            a2 = vmladavaq_s8(a2, a, key);
            b2 = vmladavaq_s8(b2, b, key);
        }
        int32_t *a = head->scores[0], *b = head->scores[1];
        a[j] = a0, a[second] = a1, a[third] = a2;
        b[j] = b0, b[second] = b1, b[third] = b2;
    }
}

PINF_NOINLINE uint32_t weigh(const pinf_attention_i8_params *params, int32_t *scores,
                             const int16_t *mask, int16_t *weights) {
    const pinf_scale scale = params->logit_scale;
    const uint32_t keys = params->keys;
    int32_t largest = INT32_MIN, total = 0;
    for (uint32_t j = 0; j < keys; j += 4) {
        int32x4_t logits = vshlq_r_s32(vldrwq_s32(scores + j), scale.shift);
        logits = vqrdmulhq_n_s32(logits, scale.multiplier);
        if (mask) {
            logits = vmlaq_n_s32(logits, vldrhq_s32(mask + j), PINF_MASK_STEP);
        }
        vstrwq_s32(scores + j, logits);
        largest = vmaxvq_p_s32(largest, logits, vctp32q(keys - j));
    }
    const int32x4_t tops = vdupq_n_s32(largest), lowest = vdupq_n_s32(PINF_LOWEST_LOGIT);
    const int32x4_t spare = vdupq_n_s32(-params->spare_bits);
    for (uint32_t j = 0; j < keys; j += 4) {
        const int32x4_t below = vminq_s32(vqsubq_s32(tops, vldrwq_s32(scores + j)), lowest);
        const int32x4_t fraction = vandq_s32(below, vdupq_n_s32((1 << PINF_OCTAVE_BITS) - 1));
        const int32x4_t bend =
            vshrq_n_s32(vmulq_n_s32(fraction, PINF_POWER_BEND), PINF_OCTAVE_BITS);
        const int32x4_t slope = vsubq_s32(vdupq_n_s32(PINF_POWER_SLOPE), bend);
        const int32x4_t fall = vshrq_n_s32(vmulq_s32(fraction, slope), PINF_OCTAVE_BITS);
        const int32x4_t weight = vrshlq_s32(vsubq_s32(vdupq_n_s32(1 << 15), fall),
                                            vsubq_s32(spare, vshrq_n_s32(below, PINF_OCTAVE_BITS)));
        vstrhq_s32(weights + j, weight);
        total = vaddvaq_p_s32(total, weight, vctp32q(keys - j));
    }
    return (uint32_t)total;
}

PINF_INLINE void store_channels(const pinf_head *head, uint32_t query, uint32_t first,
                                int32x4_t sums, const pinf_divider *by) {
    sums = vqrdmulhq_n_s32(vaddq_n_s32(sums, by->offset), by->multiplier);
    sums = vaddq_n_s32(vrshlq_n_s32(sums, -(int32_t)by->shift), head->params->output_zero_point);
    sums = vminq_s32(vmaxq_s32(sums, vdupq_n_s32(INT8_MIN)), vdupq_n_s32(INT8_MAX));
    vstrbq_p_s32(head->outputs[query] + first, sums, vctp32q(head->params->size - first));
}

PINF_INLINE void mix_channels(const pinf_head *head, const pinf_divider dividers[2], uint32_t first,
                              uint32_t vectors) {
    const int16_t *a = head->weights[0], *b = head->weights[1];
    const int8_t *values = head->values + first;
    const size_t stride = head->stride;
    int32x4_t a0 = vdupq_n_s32(0), a1 = a0, a2 = a0, b0 = a0, b1 = a0, b2 = a0;
    for (uint32_t left = head->params->keys; left; left--, values += stride) {
        const int32_t first_weight = *a++, second_weight = *b++;
        int32x4_t value = vldrbq_s32(values);
        a0 = vmlaq_n_s32(a0, value, first_weight);
        b0 = vmlaq_n_s32(b0, value, second_weight);
        if (vectors > 1) {
            value = vldrbq_s32(values + 4);
            a1 = vmlaq_n_s32(a1, value, first_weight);
            b1 = vmlaq_n_s32(b1, value, second_weight);
        }
        if (vectors > 2) {
            value = vldrbq_s32(values + 8);
            a2 = vmlaq_n_s32(a2, value, first_weight);
            b2 = vmlaq_n_s32(b2, value, second_weight);
        }
    }
    store_channels(head, 0, first, a0, &dividers[0]);
    store_channels(head, 1, first, b0, &dividers[1]);
    if (vectors > 1) {
        store_channels(head, 0, first + 4, a1, &dividers[0]);
        store_channels(head, 1, first + 4, b1, &dividers[1]);
    }
    if (vectors > 2) {
        store_channels(head, 0, first + 8, a2, &dividers[0]);
        store_channels(head, 1, first + 8, b2, &dividers[1]);
    }
}

PINF_NOINLINE void mix(const pinf_head *head, const pinf_divider dividers[2]) {
    for (uint32_t first = 0, size = head->params->size; first < size; first += 12) {
        if (size - first > 8) {
            mix_channels(head, dividers, first, 3);
        } else if (size - first > 4) {
            mix_channels(head, dividers, first, 2);
        } else {
            mix_channels(head, dividers, first, 1);
        }
    }
}

int pinf_attention_i8_helium(const pinf_call *call, const pinf_window *window) {
    return pinf_attend_i8(call, window, score, weigh, mix);
}
