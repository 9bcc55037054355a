/* Concatenation along any axis. */
#include "../elements.h"

int pinf_check_concat(const pinf_call *call) {
    const pinf_concat_params *concat = call->params;
    const uint32_t inputs = call->op->input_count, rows = call->op->rows;
    bool sound = inputs > 0 && call->op->output_count == 1;
    uint64_t total = 0;
    for (uint32_t i = 0; sound && i < inputs; i++) {
        const uint32_t row_bytes = pinf_times(concat->blocks, concat->piece_bytes[i]);
        sound = row_bytes > 0 && pinf_has_rows(&call->operands[i], rows, row_bytes);
        total += row_bytes;
    }
    return pinf_verdict(sound && pinf_has_rows(&call->operands[inputs], rows, total));
}

int pinf_concat_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_concat_params *concat = call->params;
    const uint32_t inputs = call->op->input_count;
    const size_t blocks = concat->blocks, block_bytes = call->operands[inputs].row_bytes / blocks;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        uint8_t *to = pinf_row(&call->operands[inputs], y);
        for (uint32_t i = 0; i < inputs; i++) {
            const uint8_t *from = pinf_row(&call->operands[i], y);
            const size_t bytes = concat->piece_bytes[i];
            for (size_t block = 0; block < blocks; block++) {
                pinf_move(to + block * block_bytes, from + block * bytes, bytes);
            }
            to += bytes;
        }
    }
    return PINF_OK;
}
