/* Layer, RMS and L2 norms. */
#include "fixed_functions.h"
#include "float_lines.h"

int pinf_check_norm_f32(const pinf_call *call) {
    const pinf_norm_f32_params *norm = call->params;
    const uint32_t inputs = call->op->input_count, length = norm->lines.length;
    bool sound = inputs >= 1 && inputs <= 3 && norm->kind <= PINF_NORM_KIND_L2 &&
                 pinf_lines_are(&norm->lines, PINF_ELEMENT_TYPE_FLOAT32) &&
                 norm->lines.stride == 1 && pinf_lines_fit(call, inputs, 1, length);
    for (uint32_t i = 1; sound && i < inputs; i++) {
        sound = pinf_is_whole(&call->operands[i], (uint64_t)length * sizeof(float));
    }
    return pinf_verdict(sound);
}

static void normalize(const pinf_line *line) {
    const pinf_call *call = line->call;
    const pinf_norm_f32_params *norm = call->params;
    const float *input = line->input;
    float *output = line->output;
    const size_t length = line->length;
    const bool centres = norm->kind == PINF_NORM_KIND_LAYER;
    const float mean =
        centres ? pinf_line_sum(input, length, 1, 0.0f, false) / (float)length : 0.0f;
    const float squares = pinf_line_sum(input, length, 1, mean, true);
    const float divisor = norm->kind == PINF_NORM_KIND_L2
                              ? pinf_float_max(pinf_sqrt(squares), norm->epsilon)
                              : pinf_sqrt(squares / (float)length + norm->epsilon);
    const float factor = 1.0f / divisor;
    PINF_ELEMENTWISE
    for (size_t i = 0; i < length; i++) {
        output[i] = (input[i] - mean) * factor;
    }
    if (call->op->input_count > 1) {
        const float *gain = (const void *)call->operands[1].data;
        for (size_t i = 0; i < length; i++) {
            output[i] *= gain[i];
        }
    }
    if (call->op->input_count > 2) {
        const float *bias = (const void *)call->operands[2].data;
        for (size_t i = 0; i < length; i++) {
            output[i] += bias[i];
        }
    }
}

int pinf_norm_f32_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_line(call, window, normalize);
}

int pinf_check_l2_norm_i8(const pinf_call *call) {
    const pinf_lines *lines = call->params;
    return pinf_verdict(pinf_lines_are(lines, PINF_ELEMENT_TYPE_INT8) && lines->stride == 1 &&
                        pinf_lines_fit(call, 1, 1, lines->length));
}

static void normalize_bytes(const pinf_line *line) {
    const pinf_l2_norm_i8_params *norm = line->call->params;
    const pinf_output_range range = {norm->output_zero_point, INT8_MIN, INT8_MAX};
    const int8_t *input = line->input;
    int8_t *output = line->output;
    uint32_t squares = 0;
    for (size_t i = 0; i < line->length; i++) {
        const int32_t value = input[i] - norm->input_zero_point;
        squares += (uint32_t)(value * value);
    }
    pinf_scale scale = pinf_fixed_inverse_root(squares);
    scale.shift += 7;
    for (size_t i = 0; i < line->length; i++) {
        output[i] =
            (int8_t)pinf_on_grid(pinf_scaled(input[i] - norm->input_zero_point, scale), range);
    }
}

int pinf_l2_norm_i8_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_line(call, window, normalize_bytes);
}
