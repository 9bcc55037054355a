/* Copies the row of a run's last token. */
#include "../../core/kernel.h"

int pinf_check_last_token(const pinf_call *call) {
    bool sound = pinf_has_operands(call, 2, 1) &&
                 pinf_is_whole(&call->operands[1], sizeof(pinf_token_span)) &&
                 pinf_is_whole(&call->operands[2], call->operands[0].row_bytes);
    return sound ? 0 : PINF_ERROR_MALFORMED;
}

int pinf_last_token_portable(const pinf_call *call, const pinf_window *window) {
    (void)window;
    const pinf_operand *source = &call->operands[0];
    uint32_t last = ((const pinf_token_span *)(const void *)call->operands[1].data)->length - 1;
    if (last >= source->rows) {
        return PINF_ERROR_INDEX;
    }
    memmove(call->operands[2].data, pinf_row(source, last), source->row_bytes);
    return PINF_OK;
}
