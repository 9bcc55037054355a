/* Float convolution in tiles of 6 pixels by 16 channels: 12 accumulators, 2 weight vectors and a
 * broadcast, so that 8 loads feed 12 fused multiply-adds.
 *
 * Inputs are broadcast from where they lie: a patch is a run of the input for each row of taps.
 * Only pixels with padding at their sides are gathered into scratch. Rows of padding are skipped,
 * in every tile, so that a sum does not depend on how the window was cut. */
#include "../patches.h"
#include "floats.h"

enum { TILE = 6, LEAST_BUSY_TILE = 4, MOST_TILES = 12, LEAST_BATCH = 48, BATCH_BYTES = 8192 };

/* It stands for `repeats` tiles that follow one another along a row. */
typedef struct {
    const float *runs[PINF_CURSOR_ROWS][TILE];
    float *outputs[TILE];
    pinf_range inside; /* the runs that are not padding */
    uint32_t pixels, repeats;
} tile;

typedef struct {
    float low, high;
    size_t panel_floats, run_floats;
    size_t input_step, output_step; /* in floats, from a tile to its repeat */
    uint32_t runs;
} layer;

/* A single pixel takes four panels, to have enough sums in flight. */
PINF_INLINE void multiply(const layer *conv, const tile *pixels, const float *panel, size_t offset,
                          size_t channel, uint32_t count, int rows, int panels) {
    const size_t apart = conv->panel_floats, length = conv->run_floats;
    __m256 sums[TILE][4];
#pragma GCC unroll 6
    for (int row = 0; row < rows; row++) {
#pragma GCC unroll 4
        for (int p = 0; p < panels; p++) {
            sums[row][p] = _mm256_loadu_ps(panel + p * apart);
        }
    }
    const float *weights = panel + 8 + 8 * length * pixels->inside.begin;
    for (uint32_t run = pixels->inside.begin; run < pixels->inside.end; run++) {
        const float *const *inputs = pixels->runs[run];
        size_t k = offset;
#pragma GCC unroll 2
        do {
#pragma GCC unroll 6
            for (int row = 0; row < rows; row++) {
                __m256 value = _mm256_set1_ps(inputs[row][k]);
#pragma GCC unroll 4
                for (int p = 0; p < panels; p++) {
                    sums[row][p] =
                        _mm256_fmadd_ps(value, _mm256_loadu_ps(weights + p * apart), sums[row][p]);
                }
            }
            weights += 8;
        } while (++k != offset + length);
    }
    const __m256 low = _mm256_set1_ps(conv->low), high = _mm256_set1_ps(conv->high);
#pragma GCC unroll 6
    for (int row = 0; row < rows; row++) {
        float *output = pixels->outputs[row] + channel;
#pragma GCC unroll 4
        for (int p = 0; p < panels; p++) {
            uint32_t lanes = p + 1 < panels ? 8 : count - 8 * p;
            store_clamped(output + 8 * p, sums[row][p], low, high, lanes);
        }
    }
}

typedef void microkernel(const layer *conv, const tile *pixels, const float *panel, size_t channel,
                         uint32_t count);

#define DEFINE_MICROKERNEL(rows, channels)                                                         \
    static void multiply_##rows##x##channels(const layer *conv, const tile *pixels,                \
                                             const float *panel, size_t channel, uint32_t count) { \
        for (size_t i = 0; i < (rows == TILE ? pixels->repeats : 1); i++) {                        \
            multiply(conv, pixels, panel, i * conv->input_step, channel + i * conv->output_step,   \
                     count, rows, channels / 8);                                                   \
        }                                                                                          \
    }
#define DEFINE_MICROKERNELS(rows) DEFINE_MICROKERNEL(rows, 8) DEFINE_MICROKERNEL(rows, 16)
DEFINE_MICROKERNELS(1)
DEFINE_MICROKERNELS(2)
DEFINE_MICROKERNELS(3)
DEFINE_MICROKERNELS(4)
DEFINE_MICROKERNELS(5)
DEFINE_MICROKERNELS(6)
DEFINE_MICROKERNEL(1, 32)

static microkernel *const microkernels[2][TILE] = {
    {multiply_1x8, multiply_2x8, multiply_3x8, multiply_4x8, multiply_5x8, multiply_6x8},
    {multiply_1x16, multiply_2x16, multiply_3x16, multiply_4x16, multiply_5x16, multiply_6x16}};

/* Tiles are cut from bands: output rows that have the same rows of taps inside the input. */
typedef struct {
    pinf_cursor cursor;
    pinf_range inside;
    size_t band_left; /* pixels */
    uint8_t *scratch, *scratch_end;
} cutter;

PINF_INLINE void enter_band(const layer *conv, cutter *cut) {
    const pinf_cursor *cursor = &cut->cursor;
    const pinf_slide *down = &cursor->geometry.rows;
    const uint32_t height = cursor->call->operands[0].rows;
    uint32_t end = cursor->window->row_end;
    cut->inside = (pinf_range){0, 1};
    if (conv->runs == down->size) {
        cut->inside = pinf_inside_taps(down, cursor->y, height);
        for (end = cursor->y + 1; end < cursor->window->row_end; end++) {
            pinf_range next = pinf_inside_taps(down, end, height);
            if (next.begin != cut->inside.begin || next.end != cut->inside.end) {
                break;
            }
        }
    }
    cut->band_left = (size_t)(end - cursor->y) * (cursor->window->column_end - cursor->x);
}

PINF_INLINE void point_at_span(const pinf_cursor *cursor, tile *pixels) {
    const size_t offset = (size_t)pinf_cursor_column(cursor) * cursor->pixel_bytes;
    for (uint32_t run = pixels->inside.begin; run < pixels->inside.end; run++) {
        const uint8_t *start = cursor->rows[run] + offset;
#pragma GCC unroll 6
        for (uint32_t i = 0; i < TILE; i++) {
            pixels->runs[run][i] = (const void *)(start + i * cursor->input_step);
        }
    }
#pragma GCC unroll 6
    for (uint32_t i = 0; i < TILE; i++) {
        pixels->outputs[i] = (void *)(cursor->output + i * cursor->output_pixel_bytes);
    }
}

PINF_NOINLINE void gather(const pinf_cursor *cursor, uint8_t *patch) {
    static const uint8_t filler[16] = {0};
    pinf_cursor_gather(cursor, filler, patch);
}

/* Takes up to `count` pixels, and fewer if the scratch runs out. Gives how many. */
PINF_INLINE uint32_t fill_tile(const layer *conv, cutter *cut, tile *pixels, uint32_t count) {
    pinf_cursor *cursor = &cut->cursor;
    const size_t run_bytes = conv->run_floats * sizeof(float), bytes = conv->runs * run_bytes;
    const pinf_range inside = pixels->inside;
    for (uint32_t i = 0; i < count; i++, pinf_cursor_advance(cursor)) {
        if (pinf_cursor_has_runs(cursor)) {
            const size_t offset = (size_t)pinf_cursor_column(cursor) * cursor->pixel_bytes;
            for (uint32_t run = inside.begin; run < inside.end; run++) {
                pixels->runs[run][i] = (const void *)(cursor->rows[run] + offset);
            }
        } else if ((size_t)(cut->scratch_end - cut->scratch) >= bytes + PINF_PATCH_SLACK) {
            gather(cursor, cut->scratch);
            for (uint32_t run = inside.begin; run < inside.end; run++) {
                pixels->runs[run][i] = (const void *)(cut->scratch + run * run_bytes);
            }
            cut->scratch += bytes;
        } else {
            return i;
        }
        pixels->outputs[i] = (void *)cursor->output;
    }
    return count;
}

/* Takes about `room` pixels at most, and gives how many. A tile that is too small to keep the
 * pipes busy costs as much as one that does, so a band's last two share their pixels. */
PINF_INLINE uint32_t cut_tile(const layer *conv, cutter *cut, tile *pixels, uint32_t room) {
    if (cut->band_left == 0) {
        enter_band(conv, cut);
    }
    const size_t left = cut->band_left;
    const size_t spare = left % TILE && left > TILE ? left - LEAST_BUSY_TILE : left;
    pixels->inside = cut->inside;
    pixels->repeats = pinf_cursor_span(&cut->cursor, spare < room ? (uint32_t)spare : room) / TILE;
    if (pixels->repeats > 0) {
        point_at_span(&cut->cursor, pixels);
        pixels->pixels = TILE;
        pinf_cursor_skip(&cut->cursor, TILE * pixels->repeats);
    } else {
        pixels->pixels = fill_tile(conv, cut, pixels, spare < TILE ? (uint32_t)spare : TILE);
        pixels->repeats = 1;
    }
    cut->band_left -= pixels->pixels * pixels->repeats;
    return pixels->pixels * pixels->repeats;
}

PINF_INLINE void multiply_tiles(const layer *conv, const pinf_window *window, const tile *tiles,
                                const tile *end) {
    const float *panel = (const void *)window->weights;
    const uint32_t channels = window->channel_end - window->channel_begin;
    uint32_t channel = 0;
    for (; end == tiles + 1 && tiles->pixels == 1 && channel + 32 <= channels;
         channel += 32, panel += 4 * conv->panel_floats) {
        multiply_1x32(conv, tiles, panel, channel, 32);
    }
    for (; channel < channels; channel += 16, panel += 2 * conv->panel_floats) {
        uint32_t count = pinf_min(channels - channel, 16);
        for (const tile *next = tiles; next < end; next++) {
            microkernels[count > 8][next->pixels - 1](conv, next, panel, channel, count);
        }
    }
}

int pinf_conv_f32_6x16_avx2(const pinf_call *call, const pinf_window *window) {
    const pinf_float_filter *filter = call->params;
    const pinf_geometry *geometry = &filter->geometry;
    const uint32_t runs = geometry->rows.size <= PINF_CURSOR_ROWS ? geometry->rows.size : 1;
    cutter cut;
    size_t left = pinf_cursor_start(&cut.cursor, call, window, sizeof(float));
    cut.band_left = 0;
    cut.scratch_end = window->scratch + call->op->scratch_bytes;
    const layer conv = {.low = filter->low,
                        .high = filter->high,
                        .panel_floats = call->op->panel_bytes / sizeof(float),
                        .run_floats = pinf_depth(geometry) / runs,
                        .input_step = TILE * cut.cursor.input_step / sizeof(float),
                        .output_step = TILE * (size_t)call->op->channels,
                        .runs = runs};
    /* Every pair of panels meets a batch's inputs, which should stay in the first-level cache. */
    const uint32_t cached = BATCH_BYTES / sizeof(float) / pinf_depth(geometry);
    const uint32_t batch = cached > LEAST_BATCH ? cached : LEAST_BATCH;
    tile tiles[MOST_TILES];
    while (left > 0) {
        cut.scratch = window->scratch;
        tile *end = tiles;
        uint32_t pixels = 0;
        for (; end < tiles + MOST_TILES && pixels < left && pixels < batch; end++) {
            uint32_t taken = cut_tile(&conv, &cut, end, batch - pixels);
            if (taken == 0) {
                break;
            }
            pixels += taken;
        }
        multiply_tiles(&conv, window, tiles, end);
        left -= pixels;
    }
    return PINF_OK;
}
