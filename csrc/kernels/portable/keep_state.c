/* Copies a tensor to or from the state, after a run's last layer. */
#include "../../core/kernel.h"

static size_t bytes_of(const pinf_operand *operand) {
    return (size_t)operand->ring_rows * operand->row_bytes;
}

int pinf_check_keep_state(const pinf_call *call) {
    bool sound = pinf_has_operands(call, 1, 1) &&
                 pinf_is_whole(&call->operands[1], bytes_of(&call->operands[0]));
    return sound ? 0 : PINF_ERROR_MALFORMED;
}

int pinf_keep_state_portable(const pinf_call *call, const pinf_window *window) {
    (void)window;
    memmove(call->operands[1].data, call->operands[0].data, bytes_of(&call->operands[0]));
    return PINF_OK;
}
