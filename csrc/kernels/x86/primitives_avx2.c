/* The portable loops of the general primitives, built for AVX2. The compiler gives them twice the
 * lanes of the baseline's SSE2, and the signed 32-bit products that rescaling needs. */
#define KERNEL(operation) pinf_##operation##_avx2

#include "../portable/matmul_loops.h"
#include "../vectorized_primitives.h"

int pinf_matmul_f32_avx2(const pinf_call *call, const pinf_window *window) {
    return pinf_each_product_tile(call, window, sizeof(float), pinf_multiply_floats);
}
