#include "../span.h"

int pinf_check_spans(const pinf_call *call, uint32_t input_bytes, uint32_t output_bytes) {
    const pinf_operator *op = call->op;
    return pinf_verdict(
        pinf_has_operands(call, 1, 1) && input_bytes && output_bytes &&
        pinf_has_rows(&call->operands[0], op->rows, pinf_times(op->columns, input_bytes)) &&
        pinf_has_rows(&call->operands[1], op->rows, pinf_times(op->columns, output_bytes)));
}

int pinf_each_span(const pinf_call *call, const pinf_window *window, pinf_span_function *function) {
    const pinf_operand *input = &call->operands[0], *output = &call->operands[1];
    const size_t columns = call->op->columns;
    const size_t begin = window->column_begin, width = window->column_end - begin;
    pinf_span span = {call->params, window->weights, NULL, NULL, 0, 0};
    for (uint32_t y = window->row_begin, rows; y < window->row_end; y += rows) {
        rows = width == columns ? window->row_end - y : 1;
        rows = pinf_adjacent_rows(output, y, pinf_adjacent_rows(input, y, rows));
        span.input = (uint8_t *)pinf_row(input, y) + begin * (input->row_bytes / columns);
        span.output = (uint8_t *)pinf_row(output, y) + begin * (output->row_bytes / columns);
        span.first = y * columns + begin;
        span.count = rows * width;
        function(&span);
    }
    return PINF_OK;
}
