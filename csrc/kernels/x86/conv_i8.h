/* int8 convolution in tiles of 6 pixels by 16 channels: two panels, twelve accumulators.
 *
 * Patches are packed in blocks of 32 values, pixel after pixel, so that the inner loop broadcasts
 * from fixed offsets. The including file supplies WEIGHT_BIAS, NARROW, pack_block and what
 * conv_i8_loop.h asks for. Whatever the weights are off by, WEIGHT_BIAS and their zero point, is
 * taken out by adding to each pixel's sums a multiple of the sum of its patch. */
#include "../patches.h"

enum { MOST_TILES = 16 };

typedef struct {
    uint8_t *outputs[TILE];
    int32_t corrections[TILE];
    const uint8_t *packed;
} tile;

typedef struct {
    output_grid grid;
    size_t panel_bytes;
    uint32_t groups;
    int32_t weight_offset;
    size_t staged_bytes;
    /* Only with NARROW weights: how to unpack them, and where a panel's steps lie. */
    const void *fields;
    size_t steps_offset;
    uint8_t filler[16];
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

PINF_INLINE void store_tile(const layer *conv, const tile *pixels, __m256i sums[TILE][2],
                            const uint8_t *panel, size_t channel, uint32_t count, int rows,
                            int panels, rounding_kind kind) {
#pragma GCC unroll 2
    for (int p = 0; p < panels; p++) {
        __asm__ volatile("" ::: "memory"); /* one panel's scales at a time fit the registers */
        const uint8_t *header = panel + p * conv->panel_bytes;
        channel_scales scales = make_scales(load(header + 32), load(header + 64), kind);
#pragma GCC unroll 6
        for (int row = 0; row < rows; row++) {
            sums[row][p] = rescale(sums[row][p], &scales, kind);
            __asm__ volatile("" : "+x"(sums[row][p]));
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

/* The sums started from the bias, which a step does not multiply. */
PINF_INLINE void apply_steps(const layer *conv, __m256i sums[TILE][2], const uint8_t *panel,
                             int rows, int p) {
    uint64_t steps;
    panel += p * conv->panel_bytes;
    memcpy(&steps, panel + conv->steps_offset, sizeof steps);
    if (steps != 0x0101010101010101u) {
        __m256i bias = load(panel),
                factors = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)steps));
#pragma GCC unroll 6
        for (int row = 0; row < rows; row++) {
            sums[row][p] = _mm256_add_epi32(
                _mm256_mullo_epi32(_mm256_sub_epi32(sums[row][p], bias), factors), bias);
        }
    }
}

PINF_INLINE void finish_tile(const layer *conv, const tile *pixels, __m256i sums[TILE][2],
                             const uint8_t *panel, size_t channel, uint32_t count, int rows,
                             int panels, rounding_kind kind) {
#pragma GCC unroll 2
    for (int p = 0; p < NARROW * panels; p++) {
        apply_steps(conv, sums, panel, rows, p);
    }
    if (!NARROW && conv->weight_offset) {
#pragma GCC unroll 6
        for (int row = 0; row < rows; row++) {
#pragma GCC unroll 2
            for (int p = 0; p < panels; p++) {
                sums[row][p] =
                    _mm256_add_epi32(sums[row][p], _mm256_set1_epi32(pixels->corrections[row]));
            }
        }
    }
    store_tile(conv, pixels, sums, panel, channel, count, rows, panels, kind);
}

typedef void microkernel(const layer *conv, const tile *pixels, const uint8_t *panel,
                         size_t channel, uint32_t count);

/* A function for each shape and rounding: with a choice inside, compilers spill the sums. */
#define EACH_HEIGHT(X, panels, kind)                                                               \
    X(1, panels, kind)                                                                             \
    X(2, panels, kind) X(3, panels, kind) X(4, panels, kind) X(5, panels, kind) X(6, panels, kind)
#define EACH_SHAPE(X, kind) EACH_HEIGHT(X, 1, kind) EACH_HEIGHT(X, 2, kind)
#define EACH_MICROKERNEL(X)                                                                        \
    EACH_SHAPE(X, ROUND_RECTIFIED) EACH_SHAPE(X, ROUND_SIGNED) EACH_SHAPE(X, ROUND_ANY_SCALE)
#define DEFINE_MICROKERNEL(rows, panels, kind)                                                     \
    static void multiply_##rows##_##panels##_##kind(const layer *conv, const tile *pixels,         \
                                                    const uint8_t *panel, size_t channel,          \
                                                    uint32_t count) {                              \
        __m256i sums[TILE][2];                                                                     \
        accumulate(sums, pixels->packed, panel, conv->panel_bytes, conv->groups, conv->fields,     \
                   rows, panels);                                                                  \
        finish_tile(conv, pixels, sums, panel, channel, count, rows, panels, kind);                \
    }
#define LIST_MICROKERNEL(rows, panels, kind)                                                       \
    [kind][panels - 1][rows - 1] = multiply_##rows##_##panels##_##kind,

EACH_MICROKERNEL(DEFINE_MICROKERNEL)
static microkernel *const microkernels[3][2][TILE] = {EACH_MICROKERNEL(LIST_MICROKERNEL)};

/* Finds the patches and outputs of the cursor's next `count` pixels. Those that are not in one
 * piece in the input are gathered into `staging`. */
PINF_INLINE void find_patches(const layer *conv, pinf_cursor *cursor, uint32_t count, bool gathers,
                              uint8_t *staging, const uint8_t **patches, uint8_t **outputs) {
    const size_t apart = conv->staged_bytes;
    for (uint32_t done = 0, span; done < count; done += span) {
        span = pinf_cursor_span(cursor, count - done);
        const uint8_t *patch = staging + done * apart;
        if (!gathers) {
            patch = cursor->rows[0] + (size_t)pinf_cursor_column(cursor) * cursor->pixel_bytes;
        } else if (span == TILE) {
            pinf_cursor_gather_span(cursor, TILE, conv->filler, staging, apart);
        } else if (span > 0) {
            pinf_cursor_gather_span(cursor, span, conv->filler, staging + done * apart, apart);
        } else {
            pinf_cursor_gather(cursor, conv->filler, staging + done * apart);
            span = 1;
        }
        const size_t step = gathers ? apart : cursor->input_step,
                     output_step = cursor->output_pixel_bytes;
        uint8_t *output = cursor->output;
#pragma GCC unroll 6
        for (uint32_t i = 0; i < TILE; i++) {
            if (i < span) {
                patches[done + i] = patch + i * step;
                outputs[done + i] = output + i * output_step;
            }
        }
        pinf_cursor_skip(cursor, span);
    }
}

PINF_INLINE void pack_tile(const layer *conv, const uint8_t *const *patches, uint32_t count,
                           uint8_t *packed, tile *pixels) {
    const size_t depth = 4 * (size_t)conv->groups;
    pixels->packed = packed;
    for (size_t at = 0; at < depth; at += 32, packed += TILE * BLOCK_BYTES) {
#pragma GCC unroll 6
        for (uint32_t i = 0; i < count; i++) {
            pack_block(load(patches[i] + at), packed + i * BLOCK_BYTES);
        }
    }
    for (uint32_t i = 0; conv->weight_offset && i < count; i++) {
        uint32_t sum = (uint32_t)patch_sum(patches[i], conv->groups);
        pixels->corrections[i] = (int32_t)(0 - sum * (uint32_t)conv->weight_offset);
    }
}

/* Each pair of panels meets all the packed tiles while it is in the first-level cache. */
PINF_INLINE void multiply_tiles(const layer *conv, const pinf_window *window, const tile *tiles,
                                uint32_t pixels) {
    const uint8_t *panel = window->weights;
    const uint32_t channels = window->channel_end - window->channel_begin;
    for (uint32_t channel = 0; channel < channels; channel += 16, panel += 2 * conv->panel_bytes) {
        uint32_t count = pinf_min(channels - channel, 16);
        microkernel *const *by_rows = microkernels[conv->grid.kind][count > 8];
        for (uint32_t done = 0; done < pixels; done += TILE) {
            by_rows[pinf_min(pixels - done, TILE) - 1](conv, &tiles[done / TILE], panel, channel,
                                                       count);
        }
    }
}

PINF_INLINE int convolve(const pinf_call *call, const pinf_window *window, const void *fields) {
    const pinf_integer_filter *filter = call->params;
    const uint32_t depth = pinf_depth(&filter->geometry), padded = pinf_round_up(depth, 32);
    layer conv = {
        .grid = grid_of(filter),
        .panel_bytes = call->op->panel_bytes,
        .groups = (depth + 3) / 4,
        .weight_offset = WEIGHT_BIAS + filter->weight_zero_point,
        .fields = fields,
        .steps_offset =
            8 * (PINF_CHANNEL_HEADER_BYTES + (size_t)pinf_channel_bytes(call->op, depth)),
        .staged_bytes = padded + PINF_PATCH_SLACK,
    };
    memset(conv.filler, filter->input_zero_point, sizeof conv.filler);
    pinf_cursor cursor;
    size_t left = pinf_cursor_start(&cursor, call, window, 1);

    /* The padding weights' products cancel only if the sum and the packing see the same bytes,
     * and past the end of a pixel another thread may be writing. */
    const bool gathers = !pinf_is_pointwise(call) || (conv.weight_offset && depth % 4);
    const size_t staging_bytes = gathers ? TILE * conv.staged_bytes : 0;
    const size_t tile_bytes = (size_t)padded / 32 * TILE * BLOCK_BYTES;
    const size_t room = (call->op->scratch_bytes - staging_bytes) / tile_bytes;
    const size_t batch = TILE * (room < MOST_TILES ? room : MOST_TILES);
    tile tiles[MOST_TILES];
    while (left > 0) {
        uint32_t pixels = (uint32_t)(left < batch ? left : batch);
        uint8_t *packed = window->scratch + staging_bytes;
        tile *next = tiles;
        for (uint32_t done = 0; done < pixels; done += TILE, packed += tile_bytes, next++) {
            const uint8_t *patches[TILE];
            uint32_t count = pinf_min(pixels - done, TILE);
            find_patches(&conv, &cursor, count, gathers, window->scratch, patches, next->outputs);
            if (count == TILE) {
                pack_tile(&conv, patches, TILE, packed, next);
            } else {
                pack_tile(&conv, patches, count, packed, next);
            }
        }
        multiply_tiles(&conv, window, tiles, pixels);
        left -= pixels;
    }
    return PINF_OK;
}
