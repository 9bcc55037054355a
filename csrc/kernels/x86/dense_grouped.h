/* Blocks of activations times group-wise weights, with vpmaddubsw or, as PINF_DOT, vpdpbusd.
 *
 * A quad is two vectors of unsigned weights, and meets four activations in one broadcast. The
 * block's total takes the weights' offset out again, so a block's sum is an exact integer.
 *
 * vpmaddubsw never saturates here: a weight is at most 63, and 2 * 63 * 127 < 2^15. Its results
 * add up in 16 bits for as many quads as provably fit, which for 4 bits is the whole block:
 * 16 * 15 * 127 < 2^15. Weights of 8 bits are two planes of 4 bits.
 *
 * One row waits for memory, so it unpacks in registers and reads several panels in turn. More rows
 * share a panel that is unpacked into scratch. Their tile is 4 rows by 16 channels: 8 integer
 * accumulators, 2 weight vectors and a broadcast. The float sums, touched once a block, may live on
 * the stack. */
#include <immintrin.h>

#include "../dense.h"

#define UNROLLED _Pragma("GCC unroll 16")

enum { TILE_ROWS = 4, VECTOR = 32, FLOAT_SCALES_BYTES = 64, PREFETCH_BYTES = 384 };

PINF_INLINE __m256i load(const uint8_t *bytes) {
    return _mm256_loadu_si256((const void *)bytes);
}

PINF_INLINE void load_lanes(const float *lanes, __m256 *halves) {
    halves[0] = _mm256_loadu_ps(lanes);
    halves[1] = _mm256_loadu_ps(lanes + 8);
}

PINF_INLINE void store_lanes(float *lanes, const __m256 *halves) {
    _mm256_storeu_ps(lanes, halves[0]);
    _mm256_storeu_ps(lanes + 8, halves[1]);
}

/* In assembly, or the compiler would keep a block's broadcasts for its second plane, on the stack.
 */
PINF_INLINE __m256i broadcast(const void *four_bytes) {
    __m256i all;
    __asm__ volatile("vbroadcastss %1, %0" : "=x"(all) : "m"(*(const uint8_t (*)[4])four_bytes));
    return all;
}

/* The bits of each byte from bit `from` on, moved to bit `to` and masked. */
PINF_INLINE __m256i field(const uint8_t *bytes, int from, int to, int mask) {
    const __m256i moved = from > to   ? _mm256_srli_epi16(load(bytes), from - to)
                          : from < to ? _mm256_slli_epi16(load(bytes), to - from)
                                      : load(bytes);
    return _mm256_and_si256(moved, _mm256_set1_epi8((char)mask));
}

#ifdef PINF_DOT
enum { SPLITS_BYTES = 0 };
#else
enum { SPLITS_BYTES = 1 };
#endif

/* A step is one quad of one plane. */
PINF_INLINE int count_steps(int bits) {
    return bits == 8 && SPLITS_BYTES ? 2 * PINF_BLOCK_QUADS : PINF_BLOCK_QUADS;
}

PINF_INLINE size_t unpacked_bytes(int bits) {
    return FLOAT_SCALES_BYTES + (size_t)count_steps(bits) * PINF_QUAD_BYTES;
}

/* Eight channels' unsigned weights for a step. `block` points at those channels' first byte. */
PINF_INLINE __m256i unpack(const uint8_t *block, int bits, int step) {
    const int quad = step % PINF_BLOCK_QUADS;
    if (bits == 8) {
        const uint8_t *bytes = block + quad * PINF_QUAD_BYTES;
        return !SPLITS_BYTES  ? _mm256_xor_si256(load(bytes), _mm256_set1_epi8(INT8_MIN))
               : step == quad ? field(bytes, 0, 0, 15)
                              : _mm256_xor_si256(field(bytes, 4, 0, 15), _mm256_set1_epi8(8));
    }
    const __m256i low = field(block + quad / 2 * PINF_QUAD_BYTES, quad % 2 * 4, 0, 15);
    const uint8_t *high = block + (bits == 6 ? 4 + quad / 4 : 4) * PINF_QUAD_BYTES;
    return bits == 4   ? low
           : bits == 5 ? _mm256_or_si256(low, field(high, quad, 4, 0x10))
                       : _mm256_or_si256(low, field(high, quad % 4 * 2, 4, 0x30));
}

typedef struct {
    __m256i narrow, wide;
} accumulator;

PINF_INLINE void accumulate(accumulator *sum, __m256i weights, __m256i inputs, int bits, int step) {
#ifdef PINF_DOT
    (void)bits, (void)step;
    __asm__(PINF_DOT " %2, %1, %0" : "+x"(sum->wide) : "x"(weights), "x"(inputs));
#else
    const int run = bits == 6 ? 2 : bits == 5 ? 4 : 8;
    const __m256i pairs = _mm256_maddubs_epi16(weights, inputs);
    sum->narrow = step % run ? _mm256_add_epi16(sum->narrow, pairs) : pairs;
    /* Keeps the compiler from gathering all the products first, and spilling them. */
    __asm__ volatile("" : "+x"(sum->narrow));
    if (step % run == run - 1) {
        const __m256i worth = _mm256_set1_epi16(step < PINF_BLOCK_QUADS ? 1 : 16);
        const __m256i widened = _mm256_madd_epi16(sum->narrow, worth);
        sum->wide = step < run ? widened : _mm256_add_epi32(sum->wide, widened);
    }
#endif
}

PINF_INLINE void add_block(const pinf_block *const *inputs, size_t block, int rows, int bits,
                           const uint8_t *weights, bool unpacked, const __m256 *scales,
                           __m256 sums[][2]) {
    accumulator exact[TILE_ROWS][2];
    UNROLLED for (int row = 0; row < rows; row++) {
        exact[row][0].narrow = exact[row][0].wide = _mm256_setzero_si256();
        exact[row][1] = exact[row][0];
    }
    UNROLLED for (int step = 0; step < count_steps(bits); step++) {
        const uint8_t *quad = unpacked ? weights + step * PINF_QUAD_BYTES : weights;
        const __m256i low = unpacked ? load(quad) : unpack(quad, bits, step);
        const __m256i high = unpacked ? load(quad + VECTOR) : unpack(quad + VECTOR, bits, step);
        UNROLLED for (int row = 0; row < rows; row++) {
            const __m256i four = broadcast(inputs[row][block].stored + step % PINF_BLOCK_QUADS * 4);
            accumulate(&exact[row][0], low, four, bits, step);
            accumulate(&exact[row][1], high, four, bits, step);
        }
    }
    UNROLLED for (int row = 0; row < rows; row++) {
        const pinf_block *input = &inputs[row][block];
        const __m256i excess = _mm256_slli_epi32(_mm256_set1_epi32(input->total), bits - 1);
        UNROLLED for (int half = 0; half < 2; half++) {
            const __m256 sum = _mm256_cvtepi32_ps(_mm256_sub_epi32(exact[row][half].wide, excess));
            const __m256 scale = _mm256_mul_ps(scales[half], _mm256_set1_ps(input->scale));
            sums[row][half] = _mm256_fmadd_ps(sum, scale, sums[row][half]);
        }
    }
}

/* Where a block and its scales lie in a panel. `left` counts the group's blocks down. */
typedef struct {
    const uint8_t *scales, *block;
    uint32_t left;
} cursor;

PINF_INLINE cursor enter_group(const pinf_dense_tile *tile, const uint8_t *group) {
    return (cursor){group, group + PINF_SCALES_BYTES, tile->group_blocks};
}

PINF_INLINE cursor advance(const pinf_dense_tile *tile, cursor at, int bits) {
    const uint8_t *next = at.block + pinf_block_bytes(bits);
    return at.left > 1 ? (cursor){at.scales, next, at.left - 1} : enter_group(tile, next);
}

PINF_INLINE __m256 load_scales(const uint8_t *scales, int half) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)(scales + 16 * half)));
}

/* One row times the tile's panels, into `outputs`. */
PINF_INLINE void multiply_packed(const pinf_dense_tile *tile, const pinf_block *inputs,
                                 float *const *outputs, int bits) {
    __m256 sums[PINF_DENSE_STREAMS][2];
    for (size_t i = 0; i < tile->panels; i++) {
        load_lanes(tile->bias + i * tile->bias_apart, sums[i]);
    }
    cursor at = enter_group(tile, tile->weights);
    for (size_t block = 0; block < tile->blocks; block++, at = advance(tile, at, bits)) {
        for (size_t i = 0, apart = 0; i < tile->panels; i++, apart += tile->weights_apart) {
            UNROLLED for (int line = 0; line <= bits; line++) {
                pinf_prefetch(at.block + apart, PREFETCH_BYTES + line * PINF_DENSE_LINE);
            }
            const __m256 scales[2] = {load_scales(at.scales + apart, 0),
                                      load_scales(at.scales + apart, 1)};
            add_block(&inputs, block, 1, bits, at.block + apart, false, scales, &sums[i]);
        }
    }
    for (size_t i = 0; i < tile->panels; i++) {
        store_lanes(outputs[i], sums[i]);
    }
}

PINF_INLINE void unpack_panel(const pinf_dense_tile *tile, int bits) {
    cursor at = enter_group(tile, tile->weights);
    uint8_t *to = tile->scratch;
    for (size_t block = 0; block < tile->blocks; block++, at = advance(tile, at, bits)) {
        UNROLLED for (int half = 0; half < 2; half++) {
            _mm256_storeu_ps((void *)(to + half * VECTOR), load_scales(at.scales, half));
            UNROLLED for (int step = 0; step < count_steps(bits); step++) {
                uint8_t *quad = to + FLOAT_SCALES_BYTES + step * PINF_QUAD_BYTES;
                _mm256_storeu_si256((void *)(quad + half * VECTOR),
                                    unpack(at.block + half * VECTOR, bits, step));
            }
        }
        to += unpacked_bytes(bits);
    }
}

PINF_INLINE void multiply_unpacked(const pinf_dense_tile *tile, int bits) {
    const pinf_block *inputs[TILE_ROWS];
    __m256 sums[TILE_ROWS][2];
    UNROLLED for (int row = 0; row < TILE_ROWS; row++) {
        inputs[row] = tile->inputs[row];
        load_lanes(tile->bias, sums[row]);
    }
    const uint8_t *next = tile->scratch;
    for (size_t block = 0; block < tile->blocks; block++, next += unpacked_bytes(bits)) {
        const __m256 scales[2] = {_mm256_castsi256_ps(load(next)),
                                  _mm256_castsi256_ps(load(next + VECTOR))};
        add_block(inputs, block, TILE_ROWS, bits, next + FLOAT_SCALES_BYTES, true, scales, sums);
    }
    UNROLLED for (int row = 0; row < TILE_ROWS; row++) {
        store_lanes(tile->outputs[row], sums[row]);
    }
}

PINF_INLINE void multiply_tile(const pinf_dense_tile *tile, int bits) {
    if (tile->prepared && tile->rows > 2) {
        multiply_unpacked(tile, bits);
        return;
    }
    for (uint32_t row = 0; row < tile->rows; row++) {
        multiply_packed(tile, tile->inputs[row], &tile->outputs[row], bits);
    }
}

#define FOR_WIDTH(function, tile)                                                                  \
    ((tile)->bits == 4   ? function(tile, 4)                                                       \
     : (tile)->bits == 5 ? function(tile, 5)                                                       \
     : (tile)->bits == 6 ? function(tile, 6)                                                       \
                         : function(tile, 8))

PINF_NOINLINE void prepare(const pinf_dense_tile *tile) {
    FOR_WIDTH(unpack_panel, tile);
}

PINF_NOINLINE void multiply(const pinf_dense_tile *tile) {
    FOR_WIDTH(multiply_tile, tile);
}

static int multiply_window(const pinf_call *call, const pinf_window *window) {
    if (pinf_is_vector(window)) {
        return pinf_each_dense_vector(call, window, multiply);
    }
    const uint32_t blocks = pinf_count_blocks(((const pinf_matrix_layout *)call->params)->depth);
    const bool has_room = call->op->scratch_bytes >= blocks * unpacked_bytes(call->op->weight_bits);
    return pinf_each_dense_tile(call, window, TILE_ROWS, has_room ? prepare : NULL, multiply);
}
