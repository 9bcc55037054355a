/* int8 convolution in tiles of 6 pixels by 16 channels: two panels, twelve accumulators.
 *
 * Patches are packed in blocks of 32 values, pixel after pixel, so that the inner loop broadcasts
 * from fixed offsets. The including file supplies BLOCK_BYTES, WEIGHT_BIAS, pack_block and
 * accumulate_group. Whatever the weights are off by, WEIGHT_BIAS and their zero point, is taken
 * out by starting each pixel's sums from a multiple of the sum of its patch. */
#include "../patches.h"

enum { TILE = 6, MOST_TILES = 16, GROUPS_PER_BLOCK = 8, PANEL_HEADER_BYTES = 96 };

typedef struct {
    uint8_t *outputs[TILE];
    int32_t starts[TILE];
    const uint8_t *packed;
} tile;

typedef struct {
    output_grid grid;
    size_t panel_bytes;
    uint32_t groups;
    int32_t weight_offset;
} layer;

/* The sum of a patch's first `groups` groups of four. */
PINF_INLINE int32_t patch_sum(const uint8_t *patch, uint32_t groups) {
    const __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    __m256i sums = _mm256_setzero_si256();
    for (int32_t left = (int32_t)groups; left > 0; left -= GROUPS_PER_BLOCK, patch += 32) {
        __m256i raised = _mm256_xor_si256(load(patch), _mm256_set1_epi8(-128));
        raised = _mm256_and_si256(raised, _mm256_cmpgt_epi32(_mm256_set1_epi32(left), lanes));
        sums = _mm256_add_epi64(sums, _mm256_sad_epu8(raised, _mm256_setzero_si256()));
    }
    __m128i half = _mm_add_epi64(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
    uint32_t total =
        (uint32_t)_mm_cvtsi128_si32(_mm_add_epi64(half, _mm_unpackhi_epi64(half, half)));
    return (int32_t)(total - 4 * 128 * groups);
}

PINF_INLINE void pack_patch(const layer *conv, const uint8_t *patch, uint8_t *packed) {
    for (uint32_t group = 0; group < conv->groups; group += GROUPS_PER_BLOCK) {
        pack_block(load(patch + 4 * (size_t)group), packed);
        packed += TILE * BLOCK_BYTES;
    }
}

PINF_INLINE void store_tile(const layer *conv, const tile *pixels, __m256i sums[TILE][2],
                            const uint8_t *panel, size_t channel, uint32_t count, int rows,
                            int panels, rounding_kind kind) {
#pragma GCC unroll 2
    for (int p = 0; p < panels; p++) {
        const uint8_t *header = panel + p * conv->panel_bytes;
        channel_scales scales = make_scales(load(header + 32), load(header + 64), kind);
#pragma GCC unroll 6
        for (int row = 0; row < rows; row++) {
            sums[row][p] = rescale(sums[row][p], &scales, kind);
        }
    }
#pragma GCC unroll 3
    for (int row = 0; row < rows; row += 2) {
        int next = row + 1 < rows ? row + 1 : row;
        __m256i bytes = to_bytes(narrow(sums[row][0], sums[row][panels - 1], &conv->grid),
                                 narrow(sums[next][0], sums[next][panels - 1], &conv->grid),
                                 &conv->grid, false);
        store_bytes(pixels->outputs[next] + channel, _mm256_extracti128_si256(bytes, 1), count);
        store_bytes(pixels->outputs[row] + channel, _mm256_castsi256_si128(bytes), count);
    }
}

PINF_INLINE void multiply(const layer *conv, const tile *pixels, const uint8_t *panel,
                          size_t channel, uint32_t count, int rows, int panels) {
    __m256i sums[TILE][2];
#pragma GCC unroll 6
    for (int row = 0; row < rows; row++) {
#pragma GCC unroll 2
        for (int p = 0; p < panels; p++) {
            sums[row][p] = load(panel + p * conv->panel_bytes);
            if (WEIGHT_BIAS || conv->weight_offset) {
                sums[row][p] =
                    _mm256_add_epi32(sums[row][p], _mm256_set1_epi32(pixels->starts[row]));
            }
        }
    }
    const uint8_t *weights = panel + PANEL_HEADER_BYTES, *packed = pixels->packed;
    const size_t apart = conv->panel_bytes;
    for (uint32_t done = 0; done < conv->groups;) {
        accumulate_group(sums, packed, weights, apart, rows, panels);
        weights += 32;
        packed += ++done % GROUPS_PER_BLOCK ? 4 : TILE * BLOCK_BYTES - 28;
    }
    if (conv->grid.kind == ROUND_RECTIFIED) {
        store_tile(conv, pixels, sums, panel, channel, count, rows, panels, ROUND_RECTIFIED);
    } else if (conv->grid.kind == ROUND_SIGNED) {
        store_tile(conv, pixels, sums, panel, channel, count, rows, panels, ROUND_SIGNED);
    } else {
        store_tile(conv, pixels, sums, panel, channel, count, rows, panels, ROUND_ANY_SCALE);
    }
}

typedef void microkernel(const layer *conv, const tile *pixels, const uint8_t *panel,
                         size_t channel, uint32_t count);

#define DEFINE_MICROKERNELS(rows)                                                                  \
    static void multiply_##rows##x8(const layer *conv, const tile *pixels, const uint8_t *panel,   \
                                    size_t channel, uint32_t count) {                              \
        multiply(conv, pixels, panel, channel, count, rows, 1);                                    \
    }                                                                                              \
    static void multiply_##rows##x16(const layer *conv, const tile *pixels, const uint8_t *panel,  \
                                     size_t channel, uint32_t count) {                             \
        multiply(conv, pixels, panel, channel, count, rows, 2);                                    \
    }
DEFINE_MICROKERNELS(1)
DEFINE_MICROKERNELS(2)
DEFINE_MICROKERNELS(3)
DEFINE_MICROKERNELS(4)
DEFINE_MICROKERNELS(5)
DEFINE_MICROKERNELS(6)

static microkernel *const microkernels[2][TILE] = {
    {multiply_1x8, multiply_2x8, multiply_3x8, multiply_4x8, multiply_5x8, multiply_6x8},
    {multiply_1x16, multiply_2x16, multiply_3x16, multiply_4x16, multiply_5x16, multiply_6x16}};

/* Packs the cursor's next `count` pixels. `staging` has room for as many gathered patches. */
PINF_INLINE void pack_tile(const layer *conv, pinf_cursor *cursor, uint32_t count, uint8_t *staging,
                           uint8_t *packed, tile *pixels) {
    const pinf_integer_filter *filter = cursor->call->params;
    const uint8_t *patches[TILE];
    uint8_t filler[16];
    memset(filler, filter->input_zero_point, sizeof filler);
    /* The padding weights' products cancel only if the sum and the packing see the same bytes,
     * and past the end of a pixel another thread may be writing. */
    bool in_place = !conv->weight_offset || cursor->pixel_bytes % 4 == 0;
    for (uint32_t i = 0; i < count; i++, pinf_cursor_advance(cursor)) {
        pixels->outputs[i] = cursor->output;
        patches[i] = in_place ? pinf_cursor_single_tap(cursor) : NULL;
        if (!patches[i]) {
            pinf_cursor_gather(cursor, filler, staging);
            patches[i] = staging;
            staging += 4 * (size_t)conv->groups;
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        pack_patch(conv, patches[i], packed + i * BLOCK_BYTES);
        if (conv->weight_offset) {
            uint32_t sum = (uint32_t)patch_sum(patches[i], conv->groups);
            pixels->starts[i] = (int32_t)(0 - sum * (uint32_t)conv->weight_offset);
        } else {
            pixels->starts[i] = 0;
        }
    }
    pixels->packed = packed;
}

/* Each pair of panels meets all the packed tiles while it is in the first-level cache. */
PINF_INLINE void multiply_tiles(const layer *conv, const pinf_window *window, const tile *tiles,
                                uint32_t pixels) {
    const uint8_t *panel = window->weights;
    const uint32_t channels = window->channel_end - window->channel_begin;
    for (uint32_t channel = 0; channel < channels; channel += 16, panel += 2 * conv->panel_bytes) {
        uint32_t count = pinf_min(channels - channel, 16);
        microkernel *const *by_rows = microkernels[count > 8];
        for (uint32_t done = 0; done < pixels; done += TILE) {
            by_rows[pinf_min(pixels - done, TILE) - 1](conv, &tiles[done / TILE], panel, channel,
                                                       count);
        }
    }
}

PINF_INLINE int convolve(const pinf_call *call, const pinf_window *window) {
    const pinf_integer_filter *filter = call->params;
    const uint32_t depth = pinf_depth(&filter->geometry), padded = pinf_round_up(depth, 32);
    const layer conv = {grid_of(filter), call->op->panel_bytes, (depth + 3) / 4,
                        WEIGHT_BIAS + filter->weight_zero_point};
    pinf_cursor cursor;
    size_t left = pinf_cursor_start(&cursor, call, window, 1);

    bool gathers = depth % 4 || !pinf_is_pointwise(call);
    size_t staging_bytes = gathers ? TILE * padded + 2 * PINF_PATCH_SLACK : 0;
    size_t tile_bytes = (size_t)padded / 32 * TILE * BLOCK_BYTES;
    size_t room = (call->op->scratch_bytes - staging_bytes) / tile_bytes;
    size_t batch = TILE * (room < MOST_TILES ? room : MOST_TILES);
    tile tiles[MOST_TILES];
    while (left > 0) {
        uint32_t pixels = (uint32_t)(left < batch ? left : batch);
        uint8_t *packed = window->scratch + staging_bytes;
        for (uint32_t done = 0; done < pixels; done += TILE, packed += tile_bytes) {
            pack_tile(&conv, &cursor, pinf_min(pixels - done, TILE), window->scratch, packed,
                      &tiles[done / TILE]);
        }
        multiply_tiles(&conv, window, tiles, pixels);
        left -= pixels;
    }
    return PINF_OK;
}
