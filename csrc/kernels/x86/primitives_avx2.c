/* The portable loops of the general primitives, built for AVX2. The compiler gives them twice the
 * lanes of the baseline's SSE2, and the signed 32-bit products that rescaling needs. */
#include "../portable/binary_float_loops.h"
#include "../portable/binary_quantized_loops.h"
#include "../portable/matmul_loops.h"
#include "../portable/resize_loops.h"
#include "../portable/softmax_float_loops.h"
#include "../portable/span_loops.h"

static int each_binary_tile(const pinf_call *call, const pinf_window *window,
                            pinf_tile_function *function) {
    const pinf_binary_walk *walk = call->params;
    return pinf_each_tile(call, window, &walk->loops, walk->strides, function);
}

int pinf_flip_sign_avx2(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, pinf_flip_span);
}

int pinf_clip_f32_avx2(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, pinf_clip_span);
}

int pinf_activation_f32_avx2(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, pinf_activation_span);
}

int pinf_quantize_avx2(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, pinf_quantize_span);
}

int pinf_binary_f32_avx2(const pinf_call *call, const pinf_window *window) {
    return each_binary_tile(call, window, pinf_binary_f32_tile);
}

int pinf_binary_quantized_avx2(const pinf_call *call, const pinf_window *window) {
    return each_binary_tile(call, window, pinf_binary_quantized_tile);
}

int pinf_multiply_i8_avx2(const pinf_call *call, const pinf_window *window) {
    return each_binary_tile(call, window, pinf_multiply_i8_tile);
}

int pinf_softmax_f32_avx2(const pinf_call *call, const pinf_window *window) {
    return pinf_softmax_rows(call, window);
}

int pinf_matmul_f32_avx2(const pinf_call *call, const pinf_window *window) {
    return pinf_each_product_tile(call, window, sizeof(float), pinf_multiply_floats);
}

int pinf_resize_f32_avx2(const pinf_call *call, const pinf_window *window) {
    return pinf_is_bilinear(call->params) ? pinf_bilinear(call, window, sizeof(float))
                                          : pinf_resize_f32_portable(call, window);
}

int pinf_resize_integer_avx2(const pinf_call *call, const pinf_window *window) {
    return pinf_is_bilinear_i8(call->params) ? pinf_bilinear(call, window, 1)
                                             : pinf_resize_integer_portable(call, window);
}
