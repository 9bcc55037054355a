/* The residual addition, with the rescaling of dsp.h and every constant in a register. */
#include "../scalar/add.h"
#include "dsp.h"

typedef struct {
    uint32_t centre, doubled, right; /* of the input that is rescaled */
    int32_t half;
    uint32_t halved_centre;
    uint32_t output_doubled, output_factor;
    int32_t zero;
} constants;

PINF_INLINE int8_t add_one(int32_t halved, int32_t other, const constants *known, bool shifts) {
    uint32_t centred = known->centre + ((uint32_t)other << 20);
    int32_t high = pinf_smmlar(centred, known->doubled, (int32_t)centred);
    if (shifts) {
        high = (high + (high >> 31) + known->half) >> known->right;
    }
    uint32_t sum = (uint32_t)high + known->halved_centre + ((uint32_t)halved << 19);
    high = pinf_smmlar(sum, known->output_doubled, (int32_t)sum);
    return pinf_saturate(
        pinf_smmlar((uint32_t)(high + (high >> 31)), known->output_factor, known->zero));
}

PINF_INLINE void add_run(const int8_t *halved, const int8_t *other, int8_t *output, uint32_t count,
                         constants known, bool shifts) {
    const int8_t *end = output + count;
    if (count % 2) {
        *output++ = add_one(*halved++, *other++, &known, shifts);
    }
    while (output != end) {
        *output++ = add_one(*halved++, *other++, &known, shifts);
        *output++ = add_one(*halved++, *other++, &known, shifts);
    }
}

PINF_NOINLINE void add_row(const int8_t *halved, const int8_t *other, int8_t *output,
                           uint32_t count, const constants *known) {
    if (known->right) {
        add_run(halved, other, output, count, *known, true);
    } else {
        add_run(halved, other, output, count, *known, false);
    }
}

int pinf_add_i8_dsp(const pinf_call *call, const pinf_window *window) {
    const pinf_add_i8_params *add = call->params;
    const int halved = pinf_halved_input(add), other = !halved;
    const pinf_scale *scale = &add->input_scales[other], *output = &add->output_scale;
    if (halved < 0 || scale->multiplier < 1 << 30) {
        return pinf_add_i8_portable(call, window);
    }
    const constants known = {(uint32_t)-add->input_zero_points[other] << 20,
                             2 * (uint32_t)scale->multiplier,
                             (uint32_t)-scale->shift,
                             (int32_t)(1u << -scale->shift >> 1),
                             (uint32_t)-add->input_zero_points[halved] << 19,
                             2 * (uint32_t)output->multiplier,
                             pinf_shift_factor(output->multiplier, output->shift),
                             add->output_zero_point};
    const uint32_t x = window->column_begin, count = window->column_end - x;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        int8_t *sums = (int8_t *)pinf_row(&call->operands[2], y) + x;
        add_row((int8_t *)pinf_row(&call->operands[halved], y) + x,
                (int8_t *)pinf_row(&call->operands[other], y) + x, sums, count, &known);
        if (add->low > INT8_MIN || add->high < INT8_MAX) {
            pinf_dsp_clamp_run(sums, count, add->low, add->high);
        }
    }
    return PINF_OK;
}
