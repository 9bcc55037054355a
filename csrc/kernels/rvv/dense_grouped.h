/* Group-wise products in tiles of 4 rows by a panel, whose 16 channels are the lanes.
 *
 * A segment load turns a quad into four vectors, one for each depth, and activations are scalar
 * operands. Products add up in 16 bits: with 4 bits a whole block, since 32 * 8 * 127 < 2^15;
 * with 5 or 6 bits eight depths; with 8 bits two. The rows' narrow and wide sums take up to 24
 * registers, so the float sums, touched once a block, stay in the outputs. */
#include "../dense.h"
#include "sixteen.h"

enum { TILE_ROWS = 4, LANES = PINF_DENSE_LANES, STEP_DEPTH = 8 };

PINF_INLINE uint8x16 depth_of(quad_vectors quad, int depth) {
    return depth == 0   ? E8(__riscv_vget_u8)(quad, 0)
           : depth == 1 ? E8(__riscv_vget_u8)(quad, 1)
           : depth == 2 ? E8(__riscv_vget_u8)(quad, 2)
                        : E8(__riscv_vget_u8)(quad, 3);
}

PINF_INLINE uint8x16 load_depth(const uint8_t *block, size_t row, int depth) {
    return depth_of(LOAD_QUAD(block + row * PINF_QUAD_BYTES, LANES), depth);
}

/* Depth k of a step's two quads. Signed, except that weights of 4 bits keep their offset. */
PINF_INLINE int8x16 weights_at(const uint8_t *block, int bits, size_t step, int k) {
    const size_t quad = 2 * step + k / 4;
    if (bits == 8) {
        return E8(__riscv_vreinterpret_i8)(load_depth(block, quad, k % 4));
    }
    uint8x16 low = load_depth(block, step, k % 4);
    low = k / 4 ? __riscv_vsrl(low, 4, LANES) : __riscv_vand(low, 15, LANES);
    if (bits == 4) {
        return E8(__riscv_vreinterpret_i8)(low);
    }
    uint8x16 high = load_depth(block, bits == 6 ? 4 + step / 2 : 4, k % 4);
    high = __riscv_vsrl(high, bits == 6 ? quad % 4 * 2 : quad, LANES);
    low = __riscv_vmacc(low, 16, __riscv_vand(high, bits == 6 ? 3 : 1, LANES), LANES);
    return __riscv_vsub(E8(__riscv_vreinterpret_i8)(low), (int8_t)pinf_weight_offset(bits), LANES);
}

/* V alone has no float16, but it keeps subnormal floats. */
PINF_INLINE void widen_scales(const uint8_t *halves, float *scales) {
    const int16x16 stored = E16(__riscv_vle16_v_i16)((const void *)halves, LANES);
    const int32x16 moved = __riscv_vwmul(stored, 1 << 13, LANES);
    const int32x16 bits = __riscv_vand(moved, ~0x70000000, LANES);
    __riscv_vse32(scales, __riscv_vfmul(E32(__riscv_vreinterpret_f32)(bits), 0x1p112f, LANES),
                  LANES);
}

PINF_INLINE void add_scaled(float *sums, int32x16 exact, const float *scales, float input_scale) {
    const float32x16 scale =
        __riscv_vfmul(E32(__riscv_vle32_v_f32)(scales, LANES), input_scale, LANES);
    const float32x16 before = E32(__riscv_vle32_v_f32)(sums, LANES);
    __riscv_vse32(sums, __riscv_vfmacc(before, __riscv_vfcvt_f(exact, LANES), scale, LANES), LANES);
}

/* A narrow sum may wrap on its way: with 4 bits it starts at minus the offset's share. */
#define EACH_ROW(step) step(0) step(1) step(2) step(3)
#define BEGIN_ROW(i)                                                                               \
    const pinf_block *input##i = (const pinf_block *)tile->inputs[i] + block;                      \
    int16x16 narrow##i =                                                                           \
        E16(__riscv_vmv_v_x_i16)((int16_t)(0 - 8 * (uint32_t)input##i->total), LANES);             \
    int32x16 wide##i = E32(__riscv_vmv_v_x_i32)(0, LANES);
#define ADD_TO_ROW(i)                                                                              \
    if (i < rows) {                                                                                \
        const int8_t value = input##i->stored[STEP_DEPTH * step + k];                              \
        narrow##i = bits == 4 || k % run ? __riscv_vwmacc(narrow##i, value, weights, LANES)        \
                                         : __riscv_vwmul(weights, value, LANES);                   \
        if (bits > 4 && k % run == run - 1) {                                                      \
            wide##i = __riscv_vwadd_wv(wide##i, narrow##i, LANES);                                 \
        }                                                                                          \
    }
#define END_ROW(i)                                                                                 \
    if (i < rows) {                                                                                \
        wide##i = bits == 4 ? __riscv_vsext_vf2(narrow##i, LANES) : wide##i;                       \
        add_scaled(tile->outputs[i], wide##i, scales, input##i->scale);                            \
    }

PINF_INLINE void multiply_rows(const pinf_dense_tile *tile, int rows, int bits) {
    const int run = bits == 8 ? 2 : STEP_DEPTH;
    const uint8_t *next = tile->weights;
    float scales[LANES];
    for (int row = 0; row < rows; row++) {
        __riscv_vse32(tile->outputs[row], E32(__riscv_vle32_v_f32)(tile->bias, LANES), LANES);
    }
    for (uint32_t block = 0, left = 0; block < tile->blocks; block++, left--) {
        if (left == 0) {
            widen_scales(next, scales);
            next += PINF_SCALES_BYTES;
            left = tile->group_blocks;
        }
        EACH_ROW(BEGIN_ROW)
#pragma GCC unroll 1
        for (size_t step = 0; step < PINF_BLOCK_DEPTH / STEP_DEPTH; step++) {
#pragma GCC unroll 8
            for (int k = 0; k < STEP_DEPTH; k++) {
                const int8x16 weights = weights_at(next, bits, step, k);
                EACH_ROW(ADD_TO_ROW)
            }
        }
        EACH_ROW(END_ROW)
        next += pinf_block_bytes(bits);
    }
}

#define DEFINE_WIDTH(bits)                                                                         \
    PINF_NOINLINE void multiply_##bits(const pinf_dense_tile *tile) {                              \
        if (tile->rows == 1) {                                                                     \
            multiply_rows(tile, 1, bits);                                                          \
        } else {                                                                                   \
            multiply_rows(tile, TILE_ROWS, bits);                                                  \
        }                                                                                          \
    }
DEFINE_WIDTH(4)
DEFINE_WIDTH(5)
DEFINE_WIDTH(6)
DEFINE_WIDTH(8)

static int multiply_window(const pinf_call *call, const pinf_window *window) {
    const uint32_t bits = call->op->weight_bits;
    pinf_dense_step *multiply = bits == 4   ? multiply_4
                                : bits == 5 ? multiply_5
                                : bits == 6 ? multiply_6
                                            : multiply_8;
    return pinf_each_dense_tile(call, window, TILE_ROWS, NULL, multiply);
}
