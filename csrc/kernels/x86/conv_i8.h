/* int8 convolution in tiles of 6 pixels by 16 channels: two panels, twelve accumulators.
 *
 * Patches are packed in blocks of 32 values, pixel after pixel, so that the inner loop broadcasts
 * from fixed offsets. The including file supplies WEIGHT_BIAS, NARROW, pack_block and what
 * conv_i8_loop.h asks for. Whatever the weights are off by, WEIGHT_BIAS and their zero point, is
 * taken out by adding to each pixel's sums a multiple of the sum of its patch. */
#include "conv_i8_tile.h"
#include "short_patches.h"

enum { MOST_TILES = 16 };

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

PINF_INLINE int32_t correction(const layer *conv, const uint8_t *patch) {
    return (int32_t)(0 - (uint32_t)patch_sum(patch, conv->groups) * (uint32_t)conv->weight_offset);
}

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
#pragma GCC unroll 6
    for (uint32_t i = 0; i < count; i++) {
        if (conv->weight_offset) {
            pixels->corrections[i] = correction(conv, patches[i]);
        }
    }
}

/* Most tiles are one span whose patches need no staging. Gives false for any other. */
PINF_INLINE bool pack_span(const layer *conv, const short_patches *plan, pinf_cursor *cursor,
                           bool gathers, uint8_t *packed, tile *pixels) {
    if (pinf_cursor_span(cursor, TILE) < TILE || (gathers && !plan->rows)) {
        return false;
    }
    if (gathers) {
        __m256i patches[TILE];
        load_short_patches(plan, cursor, conv->filler, patches, TILE);
        pixels->packed = packed;
#pragma GCC unroll 6
        for (uint32_t i = 0; i < TILE; i++) {
            pack_block(patches[i], packed + i * BLOCK_BYTES);
        }
#pragma GCC unroll 6
        for (uint32_t i = 0; i < TILE; i++) {
            if (conv->weight_offset) {
                __m256i patch = patches[i];
                pixels->corrections[i] = correction(conv, (const uint8_t *)&patch);
            }
        }
    } else {
        const uint8_t *patches[TILE];
#pragma GCC unroll 6
        for (uint32_t i = 0; i < TILE; i++) {
            patches[i] = cursor->rows[0] + (cursor->x + i) * cursor->input_step;
        }
        pack_tile(conv, patches, TILE, packed, pixels);
    }
#pragma GCC unroll 6
    for (uint32_t i = 0; i < TILE; i++) {
        pixels->outputs[i] = cursor->output + i * cursor->output_pixel_bytes;
    }
    pinf_cursor_skip(cursor, TILE);
    return true;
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
    short_patches plan;
    plan_short_patches(&plan, &filter->geometry);
    while (left > 0) {
        uint32_t pixels = (uint32_t)(left < batch ? left : batch);
        uint8_t *packed = window->scratch + staging_bytes;
        tile *next = tiles;
        for (uint32_t done = 0; done < pixels; done += TILE, packed += tile_bytes, next++) {
            if (pack_span(&conv, &plan, &cursor, gathers, packed, next)) {
                continue;
            }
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
