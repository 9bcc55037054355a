/* Reductions and running sums along an axis. */
#include "float_lines.h"

int pinf_check_reduce_f32(const pinf_call *call) {
    const pinf_reduce_f32_params *reduce = call->params;
    return pinf_verdict(reduce->function <= PINF_REDUCTION_PROD &&
                        pinf_lines_are(&reduce->lines, PINF_ELEMENT_TYPE_FLOAT32) &&
                        pinf_lines_fit(call, 1, 1, 1));
}

static void reduce_floats(const pinf_line *line) {
    const uint32_t function = ((const pinf_reduce_f32_params *)line->call->params)->function;
    const float *input = line->input;
    const size_t length = line->length, stride = line->stride;
    float result = input[0];
    if (function == PINF_REDUCTION_SUM || function == PINF_REDUCTION_MEAN) {
        result = stride == 1 ? pinf_line_sum(input, length, 1, 0.0f, false)
                             : pinf_line_sum(input, length, stride, 0.0f, false);
        result = function == PINF_REDUCTION_MEAN ? result / (float)length : result;
    } else {
        for (size_t i = 1; i < length; i++) {
            const float value = input[i * stride];
            if (function == PINF_REDUCTION_MAX) {
                result = pinf_float_max(value, result);
            } else {
                result =
                    function == PINF_REDUCTION_MIN ? pinf_float_min(value, result) : result * value;
            }
        }
    }
    *(float *)line->output = result;
}

int pinf_reduce_f32_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_line(call, window, reduce_floats);
}

int pinf_check_reduce_integer(const pinf_call *call) {
    const pinf_reduce_integer_params *reduce = call->params;
    const uint32_t type = reduce->lines.input_type;
    return pinf_verdict(reduce->function <= PINF_REDUCTION_ALL && pinf_is_integer(type, 8) &&
                        pinf_lines_are(&reduce->lines, type) && pinf_lines_fit(call, 1, 1, 1));
}

static void reduce_integers(const pinf_line *line) {
    static const uint8_t arithmetic[] = {
        [PINF_REDUCTION_SUM] = PINF_ARITHMETIC_ADD,  [PINF_REDUCTION_MEAN] = PINF_ARITHMETIC_ADD,
        [PINF_REDUCTION_MAX] = PINF_ARITHMETIC_MAX,  [PINF_REDUCTION_MIN] = PINF_ARITHMETIC_MIN,
        [PINF_REDUCTION_PROD] = PINF_ARITHMETIC_MUL, [PINF_REDUCTION_ANY] = PINF_ARITHMETIC_OR,
        [PINF_REDUCTION_ALL] = PINF_ARITHMETIC_AND};
    const pinf_reduce_integer_params *reduce = line->call->params;
    const uint32_t function = reduce->function, type = reduce->lines.input_type;
    int64_t result = 0;
    for (size_t i = 0; i < line->length; i++) {
        int64_t value = pinf_load_wide(type, line->input, i * line->stride);
        value = function >= PINF_REDUCTION_ANY ? value != 0 : value;
        result = i ? pinf_integer_arithmetic(arithmetic[function], type, result, value) : value;
    }
    if (function == PINF_REDUCTION_MEAN) {
        result = pinf_integer_arithmetic(PINF_ARITHMETIC_DIV, type, result, (int64_t)line->length);
    }
    pinf_store(pinf_element_bytes(type), line->output, 0, result);
}

int pinf_reduce_integer_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_line(call, window, reduce_integers);
}

int pinf_check_reduce_quantized(const pinf_call *call) {
    const pinf_reduce_quantized_params *reduce = call->params;
    const uint32_t type = reduce->lines.input_type;
    return pinf_verdict(reduce->function <= PINF_REDUCTION_MIN && pinf_is_integer(type, 2) &&
                        pinf_lines_are(&reduce->lines, type) && pinf_lines_fit(call, 1, 1, 1));
}

static void reduce_quantized(const pinf_line *line) {
    const pinf_reduce_quantized_params *reduce = line->call->params;
    const uint32_t function = reduce->function, type = reduce->lines.input_type;
    int32_t result = 0;
    for (size_t i = 0; i < line->length; i++) {
        const int32_t stored = pinf_load(type, line->input, i * line->stride);
        const int32_t value = pinf_wrapping_subtract(stored, reduce->input_zero_point);
        if (function <= PINF_REDUCTION_MEAN) {
            result = pinf_wrapping_add(result, value);
        } else if (i == 0 || (value > result) == (function == PINF_REDUCTION_MAX)) {
            result = value;
        }
    }
    const int32_t stored = pinf_on_grid(pinf_scaled(result, reduce->scale), reduce->output);
    pinf_store(pinf_element_bytes(type), line->output, 0, stored);
}

int pinf_reduce_quantized_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_line(call, window, reduce_quantized);
}

int pinf_check_cum_sum(const pinf_call *call) {
    const pinf_lines *lines = call->params;
    return pinf_verdict(pinf_lines_are(lines, lines->input_type) &&
                        pinf_lines_fit(call, 1, 1, lines->length));
}

static void accumulate(const pinf_line *line) {
    const pinf_cum_sum_params *params = line->call->params;
    const uint32_t type = params->lines.input_type;
    float real = 0;
    uint64_t whole = 0;
    for (size_t i = 0; i < line->length; i++) {
        const size_t at = (params->reverse ? line->length - 1 - i : i) * line->stride;
        if (type == PINF_ELEMENT_TYPE_FLOAT32) {
            const float sum = real + ((const float *)line->input)[at];
            ((float *)line->output)[at] = params->exclusive ? real : sum;
            real = sum;
        } else {
            const uint64_t sum = whole + (uint64_t)pinf_load_wide(type, line->input, at);
            pinf_store(pinf_element_bytes(type), line->output, at,
                       (int64_t)(params->exclusive ? whole : sum));
            whole = sum;
        }
    }
}

int pinf_cum_sum_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_line(call, window, accumulate);
}
