/* Reading group-wise weights a quarter of a panel at a time: four channels by four depths. */
#ifndef PINF_NEON_DENSE_WEIGHTS_H
#define PINF_NEON_DENSE_WEIGHTS_H

#include "vectors.h"

#include "../dense.h"

/* An unpacked block is float scales[16], and then signed weights in the order of their use. */
enum {
    QUARTERS = 4,
    VECTOR = 16,
    FLOAT_SCALES_BYTES = 64,
    UNPACKED_BYTES = FLOAT_SCALES_BYTES + PINF_BLOCK_QUADS * PINF_QUAD_BYTES
};

PINF_INLINE bool has_room_to_unpack(const pinf_call *call) {
    const pinf_matrix_layout *layout = call->params;
    return call->op->scratch_bytes / UNPACKED_BYTES >= pinf_count_blocks(layout->depth);
}

/* A quad as it is stored: raised, unless it has 8 bits. `quarter` is in the block's first row. */
PINF_INLINE int8x16_t stored_quad(const uint8_t *quarter, int bits, int quad) {
    if (bits == 8) {
        return load_bytes(quarter + quad * PINF_QUAD_BYTES);
    }
    const uint8x16_t both = vld1q_u8(quarter + quad / 2 * PINF_QUAD_BYTES);
    const uint8x16_t low = quad % 2 ? vshrq_n_u8(both, 4) : vandq_u8(both, vdupq_n_u8(15));
    if (bits == 4) {
        return vreinterpretq_s8_u8(low);
    }
    const uint8x16_t high = vld1q_u8(quarter + (bits == 6 ? 4 + quad / 4 : 4) * PINF_QUAD_BYTES);
    const int shift = 4 - (bits == 6 ? quad % 4 * 2 : quad);
    const uint8x16_t moved = shift ? vshlq_u8(high, vdupq_n_s8((int8_t)shift)) : high;
    return vreinterpretq_s8_u8(vbslq_u8(vdupq_n_u8(bits == 6 ? 0x30 : 0x10), moved, low));
}

PINF_INLINE int8x16_t signed_quad(const uint8_t *quarter, int bits, int quad) {
    const int8x16_t stored = stored_quad(quarter, bits, quad);
    return bits == 8 ? stored : vsubq_s8(stored, vdupq_n_s8((int8_t)pinf_weight_offset(bits)));
}

PINF_INLINE float32x4_t quarter_scales(const uint8_t *scales, int quarter) {
    const uint16x4_t halves = vld1_u16((const uint16_t *)(const void *)scales + 4 * quarter);
#ifdef __aarch64__
    return vcvt_f32_f16(vreinterpret_f16_u16(halves));
#else
    /* Armv7 may lack the conversion, and its NEON would take a shifted subnormal scale as zero. */
    const uint32x4_t words = vmovl_u16(halves), size = vandq_u32(words, vdupq_n_u32(0x7FFF));
    const uint32x4_t normal = vaddq_u32(vshlq_n_u32(size, 13), vdupq_n_u32(112 << 23));
    const uint32x4_t small = vreinterpretq_u32_f32(vcvtq_n_f32_u32(size, 24));
    const uint32x4_t wide = vbslq_u32(vcltq_u32(size, vdupq_n_u32(0x400)), small, normal);
    return vreinterpretq_f32_u32(vbslq_u32(vdupq_n_u32(1u << 31), vshlq_n_u32(words, 16), wide));
#endif
}

/* A panel's blocks, one after the other. `left` counts a group's down. */
typedef struct {
    const uint8_t *next, *scales;
    uint32_t left;
} block_walk;

PINF_INLINE const uint8_t *next_block(const pinf_dense_tile *tile, block_walk *walk, int bits) {
    if (walk->left == 0) {
        walk->scales = walk->next;
        walk->next += PINF_SCALES_BYTES;
        walk->left = tile->group_blocks;
    }
    walk->left--;
    walk->next += pinf_block_bytes(bits);
    return walk->next - pinf_block_bytes(bits);
}

/* With `paired`, two quads become two vectors of two channels by eight depths, for SMMLA. */
PINF_INLINE void unpack_panel(const pinf_dense_tile *tile, int bits, bool paired) {
    block_walk walk = {tile->weights, NULL, 0};
    uint8_t *to = tile->scratch;
    for (uint32_t block = 0; block < tile->blocks; block++, to += UNPACKED_BYTES) {
        const uint8_t *weights = next_block(tile, &walk, bits);
        for (int quarter = 0; quarter < QUARTERS; quarter++, weights += VECTOR) {
            uint8_t *quads = to + FLOAT_SCALES_BYTES + quarter * PINF_BLOCK_QUADS * VECTOR;
            vst1q_f32((void *)(to + quarter * VECTOR), quarter_scales(walk.scales, quarter));
            UNROLLED
            for (int quad = 0; quad < PINF_BLOCK_QUADS; quad += 2) {
                int32x4x2_t two = {{vreinterpretq_s32_s8(signed_quad(weights, bits, quad)),
                                    vreinterpretq_s32_s8(signed_quad(weights, bits, quad + 1))}};
                if (paired) {
                    two = vzipq_s32(two.val[0], two.val[1]);
                }
                vst1q_s32((void *)(quads + quad * VECTOR), two.val[0]);
                vst1q_s32((void *)(quads + (quad + 1) * VECTOR), two.val[1]);
            }
        }
    }
}

#endif
