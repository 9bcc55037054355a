/* Products with float matrices, and quantizing the activations of group-wise ones. */
#include "float_lanes.h"

#include "../dense_lanes.h"

int pinf_dense_f32_6x16_rvv(const pinf_call *call, const pinf_window *window) {
    return has_long_vectors()
               ? pinf_dense_f32_long(call, window)
               : pinf_each_dense_tile(call, window, LANES_TILE_ROWS, NULL, multiply_floats);
}

/* A block is one group of eight registers at any vector length. */
PINF_INLINE void quantize_block(const float *values, pinf_block *block) {
    const size_t vl = PINF_BLOCK_DEPTH;
    const vfloat32m8_t real = __riscv_vle32_v_f32m8(values, vl);
    const vuint32m8_t sizes = __riscv_vreinterpret_u32m8(__riscv_vfabs(real, vl));
    const uint32_t peak = __riscv_vmv_x(__riscv_vredmaxu(sizes, __riscv_vmv_s_x_u32m1(0, 1), vl));
    const float factor = pinf_set_block_scale(block, peak);
    const vint16m4_t steps = factor == 0 ? __riscv_vmv_v_x_i16m4(0, vl)
                                         : __riscv_vfncvt_x(__riscv_vfmul(real, factor, vl), vl);
    __riscv_vse8(block->stored, __riscv_vncvt_x(steps, vl), vl);
    block->total = __riscv_vmv_x(__riscv_vredsum(steps, __riscv_vmv_s_x_i16m1(0, 1), vl));
}

int pinf_quantize_blocks_rvv(const pinf_call *call, const pinf_window *window) {
    return pinf_each_block(call, window, quantize_block);
}
