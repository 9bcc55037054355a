/* Softmax of floats, and its logarithm. */
#include "softmax_float_loops.h"

int pinf_check_softmax_f32(const pinf_call *call) {
    const pinf_lines *lines = call->params;
    return pinf_verdict(pinf_lines_are(lines, PINF_ELEMENT_TYPE_FLOAT32) &&
                        pinf_lines_fit(call, 1, 1, lines->length));
}

int pinf_softmax_f32_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_softmax_rows(call, window);
}
