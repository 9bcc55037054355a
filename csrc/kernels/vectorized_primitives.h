/* The portable loops of the general primitives, for a compiler to vectorize with an extension. The
 * includer defines KERNEL(operation), which names each function. */
#ifndef PINF_VECTORIZED_PRIMITIVES_H
#define PINF_VECTORIZED_PRIMITIVES_H

#include "portable/binary_float_loops.h"
#include "portable/binary_quantized_loops.h"
#include "portable/resize_loops.h"
#include "portable/softmax_float_loops.h"
#include "portable/span_loops.h"

static int each_binary_tile(const pinf_call *call, const pinf_window *window,
                            pinf_tile_function *function) {
    const pinf_binary_walk *walk = call->params;
    return pinf_each_tile(call, window, &walk->loops, walk->strides, function);
}

int KERNEL(flip_sign)(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, pinf_flip_span);
}

int KERNEL(clip_f32)(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, pinf_clip_span);
}

int KERNEL(activation_f32)(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, pinf_activation_span);
}

int KERNEL(quantize)(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, pinf_quantize_span);
}

int KERNEL(binary_f32)(const pinf_call *call, const pinf_window *window) {
    return each_binary_tile(call, window, pinf_binary_f32_tile);
}

int KERNEL(binary_quantized)(const pinf_call *call, const pinf_window *window) {
    return each_binary_tile(call, window, pinf_binary_quantized_tile);
}

int KERNEL(multiply_i8)(const pinf_call *call, const pinf_window *window) {
    return each_binary_tile(call, window, pinf_multiply_i8_tile);
}

int KERNEL(softmax_f32)(const pinf_call *call, const pinf_window *window) {
    return pinf_softmax_rows(call, window);
}

int KERNEL(resize_f32)(const pinf_call *call, const pinf_window *window) {
    return pinf_is_bilinear(call->params) ? pinf_bilinear(call, window, sizeof(float))
                                          : pinf_resize_f32_portable(call, window);
}

int KERNEL(resize_integer)(const pinf_call *call, const pinf_window *window) {
    return pinf_is_bilinear_i8(call->params) ? pinf_bilinear(call, window, 1)
                                             : pinf_resize_integer_portable(call, window);
}

#endif
