/* Float convolution in tiles of 6 pixels by 16 channels: 12 accumulators, 2 weight vectors and a
 * broadcast, so that 8 loads feed 12 fused multiply-adds.
 *
 * Inputs are broadcast from where they lie: a patch is a run of the input for each row of taps.
 * Only pixels with padding at their sides are gathered into scratch. */
#include "../patches.h"
#include "floats.h"

enum { TILE = 6, MOST_TILES = 8 };

typedef struct {
    const float *runs[PINF_CURSOR_ROWS][TILE];
    float *outputs[TILE];
} tile;

typedef struct {
    float low, high;
    size_t panel_floats, run_floats;
    uint32_t runs;
} layer;

/* A single pixel takes four panels, to have enough sums in flight. */
PINF_INLINE void multiply(const layer *conv, const tile *pixels, const float *panel, size_t channel,
                          uint32_t count, int rows, int panels) {
    const size_t apart = conv->panel_floats, length = conv->run_floats;
    __m256 sums[TILE][4];
#pragma GCC unroll 6
    for (int row = 0; row < rows; row++) {
#pragma GCC unroll 4
        for (int p = 0; p < panels; p++) {
            sums[row][p] = _mm256_loadu_ps(panel + p * apart);
        }
    }
    const float *weights = panel + 8;
    for (uint32_t run = 0; run < conv->runs; run++) {
        const float *const *inputs = pixels->runs[run];
#pragma GCC unroll 2
        for (size_t k = 0; k < length; k++, weights += 8) {
#pragma GCC unroll 6
            for (int row = 0; row < rows; row++) {
                __m256 value = _mm256_set1_ps(inputs[row][k]);
#pragma GCC unroll 4
                for (int p = 0; p < panels; p++) {
                    sums[row][p] =
                        _mm256_fmadd_ps(value, _mm256_loadu_ps(weights + p * apart), sums[row][p]);
                }
            }
        }
    }
    const __m256 low = _mm256_set1_ps(conv->low), high = _mm256_set1_ps(conv->high);
#pragma GCC unroll 6
    for (int row = 0; row < rows; row++) {
#pragma GCC unroll 4
        for (int p = 0; p < panels; p++) {
            uint32_t lanes = p + 1 < panels ? 8 : count - 8 * p;
            store_clamped(pixels->outputs[row] + channel + 8 * p, sums[row][p], low, high, lanes);
        }
    }
}

typedef void microkernel(const layer *conv, const tile *pixels, const float *panel, size_t channel,
                         uint32_t count);

#define DEFINE_MICROKERNEL(rows, channels)                                                         \
    static void multiply_##rows##x##channels(const layer *conv, const tile *pixels,                \
                                             const float *panel, size_t channel, uint32_t count) { \
        multiply(conv, pixels, panel, channel, count, rows, channels / 8);                         \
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

/* The scratch: a run of zeros for rows of padding, then gathered patches. */
typedef struct {
    const float *zeros;
    uint8_t *next, *end;
} staging;

PINF_INLINE void point_at_span(const layer *conv, const pinf_cursor *cursor, const float *zeros,
                               tile *pixels, uint32_t first, uint32_t span) {
    const size_t offset = (size_t)pinf_cursor_column(cursor) * cursor->pixel_bytes;
    for (uint32_t run = 0; run < conv->runs; run++) {
        const uint8_t *row = cursor->rows[run];
        const uint8_t *start = row ? row + offset : (const uint8_t *)zeros;
        const size_t step = row ? cursor->input_step : 0;
        for (uint32_t i = 0; i < span; i++) {
            pixels->runs[run][first + i] = (const void *)(start + i * step);
        }
    }
    for (uint32_t i = 0; i < span; i++) {
        pixels->outputs[first + i] = (void *)(cursor->output + i * cursor->output_pixel_bytes);
    }
}

static void point_at_gathered(const layer *conv, const pinf_cursor *cursor, staging *scratch,
                              tile *pixels, uint32_t i) {
    static const uint8_t filler[16] = {0};
    pinf_cursor_gather(cursor, filler, scratch->next);
    pixels->outputs[i] = (void *)cursor->output;
    for (uint32_t run = 0; run < conv->runs; run++) {
        pixels->runs[run][i] = (const void *)scratch->next;
        scratch->next += conv->run_floats * sizeof(float);
    }
}

/* Takes up to `count` pixels, and fewer if the scratch runs out. Gives how many. */
PINF_INLINE uint32_t fill_tile(const layer *conv, pinf_cursor *cursor, staging *scratch,
                               tile *pixels, uint32_t count) {
    const size_t needed = conv->runs * conv->run_floats * sizeof(float) + PINF_PATCH_SLACK;
    for (uint32_t done = 0, span; done < count; done += span) {
        span = pinf_cursor_span(cursor, count - done);
        if (span == TILE) {
            point_at_span(conv, cursor, scratch->zeros, pixels, 0, TILE);
        } else if (span > 0) {
            point_at_span(conv, cursor, scratch->zeros, pixels, done, span);
        } else if ((size_t)(scratch->end - scratch->next) >= needed) {
            point_at_gathered(conv, cursor, scratch, pixels, done);
            span = 1;
        } else {
            return done;
        }
        pinf_cursor_skip(cursor, span);
    }
    return count;
}

PINF_INLINE void multiply_tiles(const layer *conv, const pinf_window *window, const tile *tiles,
                                uint32_t pixels) {
    const float *panel = (const void *)window->weights;
    const uint32_t channels = window->channel_end - window->channel_begin;
    uint32_t channel = 0;
    for (; pixels == 1 && channel + 32 <= channels;
         channel += 32, panel += 4 * conv->panel_floats) {
        multiply_1x32(conv, tiles, panel, channel, 32);
    }
    for (; channel < channels; channel += 16, panel += 2 * conv->panel_floats) {
        uint32_t count = pinf_min(channels - channel, 16);
        microkernel *const *by_rows = microkernels[count > 8];
        for (uint32_t done = 0; done < pixels; done += TILE) {
            by_rows[pinf_min(pixels - done, TILE) - 1](conv, &tiles[done / TILE], panel, channel,
                                                       count);
        }
    }
}

int pinf_conv_f32_6x16_avx2(const pinf_call *call, const pinf_window *window) {
    const pinf_float_filter *filter = call->params;
    const pinf_geometry *geometry = &filter->geometry;
    const uint32_t runs = geometry->rows.size <= PINF_CURSOR_ROWS ? geometry->rows.size : 1;
    const layer conv = {filter->low, filter->high, call->op->panel_bytes / sizeof(float),
                        pinf_depth(geometry) / runs, runs};
    const size_t zero_bytes = pinf_is_pointwise(call) ? 0 : conv.run_floats * sizeof(float);
    memset(window->scratch, 0, zero_bytes);

    pinf_cursor cursor;
    tile tiles[MOST_TILES];
    for (size_t left = pinf_cursor_start(&cursor, call, window, sizeof(float)); left > 0;) {
        staging scratch = {(const void *)window->scratch, window->scratch + zero_bytes,
                           window->scratch + call->op->scratch_bytes};
        uint32_t pixels = 0, taken = TILE;
        for (tile *next = tiles; next < tiles + MOST_TILES && taken == TILE; next++) {
            taken = fill_tile(&conv, &cursor, &scratch, next, left < TILE ? (uint32_t)left : TILE);
            pixels += taken;
            left -= taken;
        }
        multiply_tiles(&conv, window, tiles, pixels);
    }
    return PINF_OK;
}
