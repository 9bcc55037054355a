/* A matrix times a vector: 4 channels by 4 of depth a step, with no scratch.
 *
 * Each weight is used once, so the cost is in fetching and widening it. One LDM brings 16 from
 * flash in a burst, and the vector is widened once for all four: 20 instructions for 16 products.
 *
 *     r0 vector    r2 steps left    r3-r6 sums    r7, r8 activations    r9-r12 weights    lr wide
 *     r1 weights */
#include "../filter.h"
#include "dsp.h"

enum { LANES = 4, DEPTH_GROUP = 4 };

/* clang-format off */

#ifdef __ARM_FEATURE_UNALIGNED
#define LOAD_VECTOR "ldr r7, [r0], #4\n"
#else
#define LOAD_VECTOR                                                                                \
    "ldrb r7, [r0], #1\n"                                                                          \
    ".irp bits, 8, 16, 24\n ldrb r8, [r0], #1\n orr r7, r7, r8, lsl #\\bits\n .endr\n"
#endif

#define LANE(sum, weights)                                                                         \
    "sxtb16 lr, " weights "\n smlad " sum ", lr, r7, " sum "\n"                                    \
    "sxtb16 lr, " weights ", ror #8\n smlad " sum ", lr, r8, " sum "\n"

#define STEP                                                                                       \
    LOAD_VECTOR                                                                                    \
    "ldm r1!, {r9-r12}\n"                                                                          \
    "sxtb16 r8, r7, ror #8\n sxtb16 r7, r7\n"                                                      \
    LANE("r3", "r9") LANE("r4", "r10") LANE("r5", "r11") LANE("r6", "r12")

PINF_NAKED void sum_panel(PINF_IN_REGISTER const void *vector, PINF_IN_REGISTER const void *panel,
                          PINF_IN_REGISTER uint32_t steps, PINF_IN_REGISTER int32_t *sums) {
    __asm__("push {r3-r11, lr}\n"
            "ldm r1, {r3-r6}\n"
            "adds r1, #48\n"
            "subs r2, #8\n blo 2f\n"
            "1:\n .rept 8\n" STEP ".endr\n"
            "subs r2, #8\n bhs 1b\n"
            "2: adds r2, #8\n beq 4f\n"
            "3:\n" STEP
            "subs r2, #1\n bne 3b\n"
            "4: ldr r0, [sp]\n"
            "stm r0, {r3-r6}\n"
            "pop {r3-r11, pc}\n");
}

/* clang-format on */

int pinf_conv_i8_dense_dsp(const pinf_call *call, const pinf_window *window) {
    const pinf_integer_filter *filter = call->params;
    const uint32_t steps = (filter->geometry.input_channels + DEPTH_GROUP - 1) / DEPTH_GROUP;
    const int32_t zero = filter->output_zero_point;
    const int32_t *panel = (const void *)window->weights;
    int8_t *output = (int8_t *)call->operands[1].data + window->channel_begin;
    for (uint32_t left = window->channel_end - window->channel_begin; left;) {
        int32_t sums[LANES];
        sum_panel(call->operands[0].data, panel, steps, sums);
        uint32_t lanes = pinf_min(left, LANES);
        for (uint32_t i = 0; i < lanes; i++) {
            *output++ = pinf_finish_sum(sums[i], panel[LANES + i], panel[2 * LANES + i], zero);
        }
        left -= lanes;
        panel += LANES * (3 + steps);
    }
    return pinf_finish_window(call, window, filter->low, filter->high);
}
