/* int8 convolution with SMMLA, in tiles of 8 pixels by one panel of 8 channels: 16 accumulators,
 * each two pixels by two channels.
 *
 * SMMLA wants eight depths of two pixels and of two channels. Patches are packed so into scratch,
 * once for all channels; two groups of weights are zipped in registers, 4 zips for 16 SMMLAs. */
#include "../neon/conv_i8.h"

pinf_compute pinf_conv_i8_4x16_dotprod, pinf_conv_narrow_4x16_dotprod;

#ifdef __ARM_FEATURE_MATMUL_INT8

/* A packed tile is int8 values[depth / 8][TILE][8]. */
enum { TILE = 8, PAIRS = TILE / 2, STEP_BYTES = TILE * 8 };

PINF_INLINE int32x4_t low_halves(int32x4_t a, int32x4_t b) {
    return vreinterpretq_s32_s64(vzip1q_s64(vreinterpretq_s64_s32(a), vreinterpretq_s64_s32(b)));
}

PINF_INLINE int32x4_t high_halves(int32x4_t a, int32x4_t b) {
    return vreinterpretq_s32_s64(vzip2q_s64(vreinterpretq_s64_s32(a), vreinterpretq_s64_s32(b)));
}

/* Sixteen depths. Groups past the patch become zero, since no weights are stored for them. */
PINF_INLINE void pack_depths(const uint8_t *const *patches, size_t depth, uint32_t groups,
                             uint8_t *packed) {
    UNROLLED
    for (int pair = 0; pair < PAIRS; pair++) {
        int8x16_t a = load_bytes(patches[2 * pair] + depth);
        int8x16_t b = load_bytes(patches[2 * pair + 1] + depth);
        a = groups < 4 ? first_groups(a, groups) : a;
        b = groups < 4 ? first_groups(b, groups) : b;
        const int32x4_t first = vreinterpretq_s32_s8(a), second = vreinterpretq_s32_s8(b);
        vst1q_s32((void *)(packed + 16 * pair), low_halves(first, second));
        vst1q_s32((void *)(packed + 16 * pair + STEP_BYTES), high_halves(first, second));
    }
}

/* Leaves the packed tile's address as the patch of its first pixel. */
PINF_INLINE void pack_tile(layer *conv, size_t pixel, uint8_t *packed) {
    const uint8_t *patches[TILE];
    memcpy(patches, conv->batch.patches + pixel, sizeof patches);
    conv->batch.patches[pixel] = packed;
    const size_t whole = conv->groups / 4 * (size_t)16;
    for (size_t depth = 0; depth < whole; depth += 16) {
        pack_depths(patches, depth, 4, packed + depth * TILE);
    }
    if (conv->groups % 4) {
        pack_depths(patches, whole, conv->groups % 4, packed + whole * TILE);
    }
}

/* Eight depths: groups 2 * step and 2 * step + 1 from `weights` on. */
PINF_INLINE void add_step(int32x4_t sums[][4], const int pairs, const uint8_t *packed,
                          const uint8_t *weights, int step, int bits) {
    int8x16_t channels[4];
    UNROLLED
    for (int half = 0; half < 2; half++) {
        const int32x4_t a = vreinterpretq_s32_s8(load_weights(weights, 2 * step, half, bits));
        const int32x4_t b = vreinterpretq_s32_s8(load_weights(weights, 2 * step + 1, half, bits));
        channels[2 * half] = vreinterpretq_s8_s32(vzip1q_s32(a, b));
        channels[2 * half + 1] = vreinterpretq_s8_s32(vzip2q_s32(a, b));
    }
    UNROLLED
    for (int i = 0; i < 4 * pairs; i++) {
        const int8x16_t values = load_bytes(packed + step * STEP_BYTES + i / 4 * 16);
        sums[i / 4][i % 4] = vmmlaq_s32(sums[i / 4][i % 4], values, channels[i % 4]);
    }
}

PINF_INLINE void multiply_tile(const layer *conv, size_t pixel, channel_span channels,
                               const int pairs, int bits) {
    int32x4_t squares[PAIRS][4];
    UNROLLED
    for (int i = 0; i < 4 * pairs; i++) {
        const int32x4_t bias =
            bits == 8 ? load_bias(conv, channels.panel, i % 4 / 2) : vdupq_n_s32(0);
        squares[i / 4][i % 4] = i % 2 ? high_halves(bias, bias) : low_halves(bias, bias);
    }
    const uint8_t *packed = conv->batch.patches[pixel / TILE * TILE] + pixel % TILE * 8;
    const uint8_t *weights = channels.panel + PANEL_HEADER_BYTES;
    const uint32_t steps = (conv->groups + 1) / 2;
    for (uint32_t left = steps / 2; left > 0; left--) {
        add_step(squares, pairs, packed, weights, 0, bits);
        LOADS_STAY_BELOW();
        add_step(squares, pairs, packed, weights, 1, bits);
        packed += 2 * STEP_BYTES;
        weights += 16 * bits;
    }
    if (bits > 2 && steps % 2) {
        add_step(squares, pairs, packed, weights, 0, bits);
    }
    sum_row sums[TILE];
    UNROLLED
    for (int i = 0; i < 2 * pairs; i++) {
        const int pair = i / 2, column = i % 2;
        const int32x4_t left = squares[pair][2 * column], right = squares[pair][2 * column + 1];
        sums[2 * pair][column] = low_halves(left, right);
        sums[2 * pair + 1][column] = high_halves(left, right);
        /* Or gcc keeps a copy of each for every type that it is read as. */
        __asm__("" : "+w"(sums[2 * pair][column]), "+w"(sums[2 * pair + 1][column]));
    }
    finish_tile(conv, sums, 2 * pairs, 2, pixel, channels, bits);
}

PINF_INLINE void multiply_batch(const layer *conv, channel_span channels, int bits) {
    const size_t count = conv->batch.count;
    size_t pixel = 0;
    for (; pixel + TILE / 2 < count; pixel += TILE) {
        multiply_tile(conv, pixel, channels, PAIRS, bits);
    }
    for (; pixel < count; pixel += 2) {
        multiply_tile(conv, pixel, channels, 1, bits);
    }
}

DEFINE_BATCH_KERNEL(8)
DEFINE_BATCH_KERNEL(4)
DEFINE_BATCH_KERNEL(2)

/* The scratch holds one tile of gathered patches, then the packed tiles: at least one. */
static int convolve_packed(const pinf_call *call, const pinf_window *window, batch_kernel *kernel) {
    layer conv;
    pixel_source source;
    open_layer(&conv, &source, call, window);
    const size_t staging_bytes = source.gathers ? TILE * source.staged_bytes : 0;
    const size_t tile_bytes = (size_t)pinf_round_up(conv.groups, 4) * 4 * TILE;
    const uint32_t room = (uint32_t)((call->op->scratch_bytes - staging_bytes) / tile_bytes);
    const uint32_t limit = TILE * pinf_min(room, BATCH_PIXELS / TILE);
    while (source.left > 0) {
        uint8_t *packed = window->scratch + staging_bytes;
        for (conv.batch.count = 0; conv.batch.count < limit && source.left; packed += tile_bytes) {
            const uint32_t pixel = conv.batch.count;
            add_pixels(&source, &conv.batch, TILE, TILE);
            if (conv.weight_zero_point) {
                find_offsets(&conv, pixel, pixel + TILE);
            }
            pack_tile(&conv, pixel, packed);
        }
        each_span(&conv, window, PANEL_CHANNELS, kernel);
    }
    return PINF_OK;
}

/* With few channels packing costs more than SMMLA saves, and with little depth unzipping does. */
static bool pays_to_pack(const pinf_call *call, const pinf_window *window) {
    return window->channel_end - window->channel_begin > 2 * PANEL_CHANNELS &&
           pinf_depth(call->params) > 16;
}

int pinf_conv_i8_8x8_i8mm(const pinf_call *call, const pinf_window *window) {
    return pays_to_pack(call, window) ? convolve_packed(call, window, multiply_batch_8)
                                      : pinf_conv_i8_4x16_dotprod(call, window);
}

int pinf_conv_narrow_8x8_i8mm(const pinf_call *call, const pinf_window *window) {
    return pays_to_pack(call, window) ? convolve_packed(call, window, NARROW_BATCH_KERNEL(call))
                                      : pinf_conv_narrow_4x16_dotprod(call, window);
}

#else

int pinf_conv_i8_8x8_i8mm(const pinf_call *call, const pinf_window *window) {
    return pinf_conv_i8_4x16_dotprod(call, window);
}

int pinf_conv_narrow_8x8_i8mm(const pinf_call *call, const pinf_window *window) {
    return pinf_conv_narrow_4x16_dotprod(call, window);
}

#endif
