/* Asks the caller for rows of an input, straight into the ring that the first layer reads. */
#include "../../core/kernel.h"

int pinf_check_read_input(const pinf_call *call) {
    if (!pinf_has_operands(call, 0, 1) || call->operands[0].rows != call->op->rows ||
        call->op->split) {
        return PINF_ERROR_MALFORMED;
    }
    return call->config->read_rows ? 0 : PINF_ERROR_NO_CALLBACK;
}

int pinf_read_input_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_read_input_params *params = call->params;
    const pinf_config *config = call->config;
    const pinf_operand *ring = &call->operands[0];
    for (uint32_t y = window->row_begin; y < window->row_end;) {
        uint32_t count = pinf_adjacent_rows(ring, y, window->row_end - y);
        if (config->read_rows(config->context, params->input, y, count, pinf_row(ring, y))) {
            return PINF_ERROR_INPUT_ROWS;
        }
        y += count;
    }
    return PINF_OK;
}
