/* Quantized arithmetic with broadcasting, in TFLite Micro's fixed point. */
#include "binary_quantized_loops.h"

int pinf_check_binary_quantized(const pinf_call *call) {
    const pinf_binary_quantized_params *params = call->params;
    const pinf_binary_walk *walk = &params->walk;
    bool known = walk->function <= PINF_ARITHMETIC_PRELU || pinf_is_comparison(walk->function);
    return pinf_verdict(known && params->headroom <= 30 && pinf_is_integer(walk->type, 2) &&
                        pinf_binary_walk_fits(call, walk));
}

int pinf_binary_quantized_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_binary_walk *walk = call->params;
    return pinf_each_tile(call, window, &walk->loops, walk->strides, pinf_binary_quantized_tile);
}

int pinf_check_multiply_i8(const pinf_call *call) {
    const pinf_multiply_i8_params *params = call->params;
    const pinf_binary_walk *walk = &params->walk;
    return pinf_verdict(walk->function == PINF_ARITHMETIC_MUL &&
                        walk->type == PINF_ELEMENT_TYPE_INT8 && params->output_scale.shift <= 0 &&
                        walk->strides[0].steps[PINF_LAST_LOOP] &&
                        pinf_binary_walk_fits(call, walk));
}

int pinf_multiply_i8_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_binary_walk *walk = call->params;
    return pinf_each_tile(call, window, &walk->loops, walk->strides, pinf_multiply_i8_tile);
}
