/* 1x1 convolutions and fully connected layers: the input's pixels are the patches. */
#include "gemm.h"

int pinf_pointwise_i8_2x4_helium(const pinf_call *call, const pinf_window *window) {
    const pinf_geometry *geometry = call->params;
    const pinf_operand *input = &call->operands[0], *output = &call->operands[1];
    uint32_t columns = window->column_end - window->column_begin;
    uint32_t step = geometry->columns.stride * geometry->input_channels;
    bool rows_join = geometry->rows.stride == 1 && columns == call->op->columns &&
                     columns * step == input->row_bytes;
    uint32_t input_offset = window->column_begin * step;
    uint32_t output_offset = window->column_begin * call->op->channels + window->channel_begin;
    pinf_gemm gemm;
    pinf_gemm_prepare_helium(&gemm, call, window, step);
    for (uint32_t y = window->row_begin, rows = 1; y < window->row_end; y += rows) {
        if (rows_join) {
            rows = pinf_adjacent_rows(input, y, pinf_adjacent_rows(output, y, window->row_end - y));
        }
        const uint8_t *from = pinf_row(input, y * geometry->rows.stride);
        uint8_t *to = pinf_row(output, y);
        pinf_gemm_i8_2x4_helium(&gemm, from + input_offset, to + output_offset, rows * columns);
    }
    return PINF_OK;
}
