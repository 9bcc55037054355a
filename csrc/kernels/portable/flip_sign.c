/* uint8 to int8 and back. */
#include "span_loops.h"

int pinf_check_flip_sign(const pinf_call *call) {
    return pinf_check_spans(call, 1, 1);
}

int pinf_flip_sign_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, pinf_flip_span);
}
