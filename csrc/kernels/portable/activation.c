/* The everyday functions of a float. */
#include "span_loops.h"

int pinf_check_clip_f32(const pinf_call *call) {
    return pinf_check_spans(call, 4, 4);
}

int pinf_clip_f32_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, pinf_clip_span);
}

int pinf_check_activation_f32(const pinf_call *call) {
    const pinf_activation_f32_params *params = call->params;
    return params->function <= PINF_ACTIVATION_SOFTPLUS ? pinf_check_spans(call, 4, 4)
                                                        : PINF_ERROR_MALFORMED;
}

int pinf_activation_f32_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, pinf_activation_span);
}
