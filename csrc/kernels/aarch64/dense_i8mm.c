/* Group-wise products with SMMLA, in tiles of 4 rows by 16 channels.
 *
 * A sum is two rows by two channels. The panel is unpacked into pairs of channels, once for all
 * rows; a block of the tile is 8 registers of paired rows, and 64 SMMLAs. The float steps are those
 * of the SDOT kernel, which takes windows of one or two rows, so the two give the same bits. */
#include "../neon/dense_weights.h"

pinf_compute pinf_dense_grouped_4x16_dotprod;

#ifdef __ARM_FEATURE_MATMUL_INT8

enum { TILE_ROWS = 4, ROW_PAIRS = 2, CHANNEL_PAIRS = 8, STEPS = 4 };

typedef struct {
    int8x16_t steps[STEPS]; /* eight depths of each row */
    float32x4_t scales;
} row_pair;

PINF_INLINE row_pair load_row_pair(const pinf_block *first, const pinf_block *second) {
    row_pair rows;
    UNROLLED
    for (int half = 0; half < 2; half++) {
        const int64x2_t a = vreinterpretq_s64_s8(load_bytes(first->stored + half * VECTOR));
        const int64x2_t b = vreinterpretq_s64_s8(load_bytes(second->stored + half * VECTOR));
        rows.steps[2 * half] = vreinterpretq_s8_s64(vzip1q_s64(a, b));
        rows.steps[2 * half + 1] = vreinterpretq_s8_s64(vzip2q_s64(a, b));
    }
    rows.scales = vcombine_f32(vdup_n_f32(first->scale), vdup_n_f32(second->scale));
    return rows;
}

/* Two channels' floats, for both rows. In assembly, or gcc loads and then copies them. */
PINF_INLINE float32x4_t load_twice(const void *two) {
    float32x4_t four;
    __asm__("ld1r {%0.2d}, %1" : "=w"(four) : "Q"(*(const uint8_t (*)[8])two));
    return four;
}

PINF_INLINE void add_quarter(const row_pair *rows, const uint8_t *scales, const uint8_t *weights,
                             float sums[][ROW_PAIRS][4]) {
    int32x4_t exact[2][ROW_PAIRS];
    UNROLLED
    for (int i = 0; i < 2 * STEPS; i++) {
        const int8x16_t channels = load_bytes(weights + i * VECTOR);
        UNROLLED
        for (int pair = 0; pair < ROW_PAIRS; pair++) {
            const int32x4_t before = i < 2 ? vdupq_n_s32(0) : exact[i % 2][pair];
            exact[i % 2][pair] = vmmlaq_s32(before, rows[pair].steps[i / 2], channels);
        }
    }
    UNROLLED
    for (int i = 0; i < 2 * ROW_PAIRS; i++) {
        const int half = i / ROW_PAIRS, pair = i % ROW_PAIRS;
        const float32x4_t scale = vmulq_f32(load_twice(scales + 8 * half), rows[pair].scales);
        float *sum = sums[half][pair];
        vst1q_f32(sum, vfmaq_f32(vld1q_f32(sum), vcvtq_f32_s32(exact[half][pair]), scale));
    }
    /* The float sums stay in memory: their loads are free beside the multiplies. */
    __asm__ volatile("" : : "r"(sums) : "memory");
}

PINF_INLINE void unpack_pairs(const pinf_dense_tile *tile, int bits) {
    unpack_panel(tile, bits, true);
}

PINF_NOINLINE void prepare(const pinf_dense_tile *tile) {
    PINF_FOR_WIDTH(unpack_pairs, tile);
}

PINF_NOINLINE void multiply(const pinf_dense_tile *tile) {
    float sums[CHANNEL_PAIRS][ROW_PAIRS][4];
    if (!tile->prepared) {
        prepare(tile);
    }
    UNROLLED
    for (int i = 0; i < CHANNEL_PAIRS * ROW_PAIRS; i++) {
        vst1q_f32(sums[i / ROW_PAIRS][i % ROW_PAIRS], load_twice(tile->bias + i / ROW_PAIRS * 2));
    }
    const uint8_t *next = tile->scratch;
    for (size_t block = 0; block < tile->blocks; block++, next += UNPACKED_BYTES) {
        row_pair rows[ROW_PAIRS];
        UNROLLED
        for (int pair = 0; pair < ROW_PAIRS; pair++) {
            rows[pair] = load_row_pair((const pinf_block *)tile->inputs[2 * pair] + block,
                                       (const pinf_block *)tile->inputs[2 * pair + 1] + block);
        }
        UNROLLED
        for (int quarter = 0; quarter < QUARTERS; quarter++) {
            const uint8_t *weights = next + FLOAT_SCALES_BYTES + quarter * 2 * STEPS * VECTOR;
            add_quarter(rows, next + quarter * VECTOR, weights, sums + 2 * quarter);
        }
    }
    UNROLLED
    for (int i = 0; i < TILE_ROWS * QUARTERS; i++) {
        const int row = i / QUARTERS, quarter = i % QUARTERS;
        const float *low = sums[2 * quarter][row / 2] + row % 2 * 2;
        const float *high = sums[2 * quarter + 1][row / 2] + row % 2 * 2;
        vst1q_f32(tile->outputs[row] + 4 * quarter, vcombine_f32(vld1_f32(low), vld1_f32(high)));
    }
}

int pinf_dense_grouped_4x16_i8mm(const pinf_call *call, const pinf_window *window) {
    return window->row_end - window->row_begin > 2 && has_room_to_unpack(call)
               ? pinf_each_dense_tile(call, window, TILE_ROWS, prepare, multiply)
               : pinf_dense_grouped_4x16_dotprod(call, window);
}

#else

int pinf_dense_grouped_4x16_i8mm(const pinf_call *call, const pinf_window *window) {
    return pinf_dense_grouped_4x16_dotprod(call, window);
}

#endif
