/* A convolution's pixels in batches. Each panel of weights meets a whole batch while both are in
 * the first-level cache. A 1x1 window is read where it lies; others are gathered into scratch. */
#ifndef PINF_NEON_BATCH_H
#define PINF_NEON_BATCH_H

#include "../patches.h"
#include "vectors.h"

enum { BATCH_PIXELS = 64, BATCH_BYTES = 16384, LEAST_BATCH = 16 };

typedef struct {
    const uint8_t *patches[BATCH_PIXELS];
    uint8_t *outputs[BATCH_PIXELS];
    uint32_t count;
} pixel_batch;

typedef struct {
    pinf_cursor cursor;
    size_t left;
    bool gathers;
    size_t staged_bytes; /* from one gathered patch to the next */
    uint8_t filler[16];
} pixel_source;

PINF_INLINE void open_source(pixel_source *source, const pinf_call *call, const pinf_window *window,
                             uint32_t element_bytes, int fill) {
    source->left = pinf_cursor_start(&source->cursor, call, window, element_bytes);
    source->gathers = !pinf_is_pointwise(call);
    source->staged_bytes =
        pinf_round_up(pinf_depth(call->params) * element_bytes, 32) + PINF_PATCH_SLACK;
    memset(source->filler, fill, sizeof source->filler);
}

/* How many pixels a batch may have: a multiple of `tile`. PINF_SHORT_SCRATCH vouches for one. */
PINF_INLINE uint32_t batch_limit(const pixel_source *source, uint32_t tile) {
    const uint32_t staged = (uint32_t)source->staged_bytes;
    uint32_t limit = (uint32_t)pinf_clamp(BATCH_BYTES / staged, LEAST_BATCH, BATCH_PIXELS);
    if (source->gathers) {
        limit = pinf_min(limit, source->cursor.call->op->scratch_bytes / staged);
    }
    return limit / tile * tile;
}

/* Adds up to `limit` pixels, and repeats the last one to fill its tile. Gathered patches go to the
 * start of the scratch. */
static inline void add_pixels(pixel_source *source, pixel_batch *batch, uint32_t limit,
                              uint32_t tile) {
    pinf_cursor *cursor = &source->cursor;
    const uint32_t count = source->left < limit ? (uint32_t)source->left : limit;
    const size_t apart = source->staged_bytes, output_step = cursor->output_pixel_bytes;
    const size_t step = source->gathers ? apart : cursor->input_step;
    size_t next = batch->count;
    for (uint32_t done = 0, span; done < count; done += span) {
        uint8_t *staging = cursor->window->scratch + done * apart;
        const uint8_t *patch = staging;
        span = pinf_cursor_span(cursor, count - done);
        if (!source->gathers) {
            patch = cursor->rows[0] + (size_t)pinf_cursor_column(cursor) * cursor->pixel_bytes;
        } else if (span > 0) {
            pinf_cursor_gather_span(cursor, span, source->filler, staging, apart);
        } else {
            pinf_cursor_gather(cursor, source->filler, staging);
            span = 1;
        }
        uint8_t *output = cursor->output;
        for (const size_t end = next + span; next < end; next++) {
            batch->patches[next] = patch;
            batch->outputs[next] = output;
            patch += step;
            output += output_step;
        }
        pinf_cursor_skip(cursor, span);
    }
    for (; next & (tile - 1); next++) {
        batch->patches[next] = batch->patches[next - 1];
        batch->outputs[next] = batch->outputs[next - 1];
    }
    batch->count += count;
    source->left -= count;
}

#endif
