#include "../line.h"

static bool holds_lines(const pinf_call *call, uint32_t operand, uint32_t length, uint32_t type) {
    const pinf_lines *lines = call->params;
    const uint32_t elements = pinf_times(pinf_times(lines->blocks, lines->stride), length);
    const uint32_t row_bytes = pinf_times(elements, pinf_element_bytes(type));
    return row_bytes > 0 && pinf_has_rows(&call->operands[operand], call->op->rows, row_bytes);
}

bool pinf_lines_fit(const pinf_call *call, uint32_t inputs, uint32_t outputs,
                    uint32_t output_length) {
    const pinf_lines *lines = call->params;
    return pinf_has_operands(call, inputs, outputs) &&
           holds_lines(call, 0, lines->length, lines->input_type) &&
           holds_lines(call, inputs + outputs - 1, output_length, lines->output_type) &&
           (outputs == 1 || holds_lines(call, inputs, output_length, lines->input_type));
}

int pinf_each_line(const pinf_call *call, const pinf_window *window, pinf_line_function *function) {
    const pinf_lines *lines = call->params;
    const pinf_operand *values = &call->operands[call->op->input_count];
    const pinf_operand *output = values + call->op->output_count - 1;
    const size_t input_bytes = pinf_element_bytes(lines->input_type);
    const size_t output_bytes = pinf_element_bytes(lines->output_type);
    const size_t output_block = output->row_bytes / output_bytes / lines->blocks;
    pinf_line line = {call, window, NULL, NULL, NULL, lines->length, lines->stride};
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        const uint8_t *from = pinf_row(&call->operands[0], y);
        uint8_t *to = pinf_row(output, y), *kept = values == output ? NULL : pinf_row(values, y);
        for (size_t block = 0; block < lines->blocks; block++) {
            for (size_t i = 0; i < line.stride; i++) {
                const size_t at = block * output_block + i;
                line.input = from + (block * line.length * line.stride + i) * input_bytes;
                line.output = to + at * output_bytes;
                line.values = kept ? kept + at * input_bytes : NULL;
                function(&line);
            }
        }
    }
    return PINF_OK;
}
