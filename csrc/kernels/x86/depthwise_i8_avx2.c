/* Depthwise convolution of any size, stride, dilation and multiplier.
 *
 * For a stretch of an output row, each two rows of taps are first interleaved into a strip on the
 * stack, padding included. Tiles of 4 pixels by 16 channels (8 accumulators) then need only
 * vpmaddwd from the strip, and load each pair of weights once for four pixels. */
#include "depthwise_i8.h"

enum { TILE = 4, STRIP_ENTRIES = 192, WEIGHT_ENTRIES = 64 };

typedef struct {
    panel_header header;
    output_grid grid;
    uint8_t sources[LANES];        /* each lane's input channel, from the panel's first */
    uint32_t pairs;                /* of rows of taps */
    lanes weights[WEIGHT_ENTRIES]; /* [column of taps][pair] */
    lanes strip[STRIP_ENTRIES];    /* [input column][pair] */
} workspace;

static void unpack(const pinf_call *call, const uint8_t *stored, uint32_t channel,
                   workspace *work) {
    const pinf_integer_filter *filter = call->params;
    const uint32_t rows = filter->geometry.rows.size, columns = filter->geometry.columns.size;
    const uint32_t multiplier = call->op->channels / filter->geometry.input_channels;
    work->header = load_header(stored, work->grid.kind);
    lanes *next = work->weights;
    for (uint32_t x = 0; x < columns; x++) {
        for (uint32_t y = 0; y < rows; y += 2) {
            __m256i below = y + 1 < rows ? load_weights(filter, stored, (y + 1) * columns + x)
                                         : _mm256_setzero_si256();
            *next++ = interleave(load_weights(filter, stored, y * columns + x), below);
        }
    }
    for (uint32_t lane = 0; multiplier > 1 && lane < LANES; lane++) {
        work->sources[lane] = (uint8_t)((channel + lane) / multiplier - channel / multiplier);
    }
}

PINF_INLINE __m256i read_lanes(const workspace *work, const uint8_t *pixel, ptrdiff_t used,
                               bool multiplied) {
    if (!multiplied) {
        return _mm256_cvtepi8_epi16(load_channels(pixel, used));
    }
    __m128i sources = _mm_loadu_si128((const void *)work->sources);
    return _mm256_cvtepi8_epi16(_mm_shuffle_epi8(load_channels(pixel, used), sources));
}

PINF_INLINE void fill_strip(const pinf_call *call, workspace *work, uint32_t y, uint32_t x,
                            uint32_t channel, uint32_t length, bool multiplied) {
    const pinf_integer_filter *filter = call->params;
    const pinf_geometry geometry = filter->geometry;
    const uint32_t first = pinf_tap_position(&geometry.columns, x, 0), pairs = work->pairs;
    const size_t source =
        multiplied ? channel / (call->op->channels / geometry.input_channels) : channel;
    const ptrdiff_t used = (ptrdiff_t)(geometry.input_channels - source);
    const __m256i padding = _mm256_set1_epi16(filter->input_zero_point);
    for (uint32_t pair = 0; pair < pairs; pair++) {
        const uint8_t *upper = pinf_tap_row(&call->operands[0], &geometry, y, 2 * pair);
        const uint8_t *lower = 2 * pair + 1 < geometry.rows.size
                                   ? pinf_tap_row(&call->operands[0], &geometry, y, 2 * pair + 1)
                                   : NULL;
        lanes *entry = work->strip + pair;
        for (uint32_t column = first; column != first + length; column++, entry += pairs) {
            size_t at = (size_t)column * geometry.input_channels + source;
            bool inside = column < geometry.input_columns;
            *entry = interleave(
                inside && upper ? read_lanes(work, upper + at, used, multiplied) : padding,
                inside && lower ? read_lanes(work, lower + at, used, multiplied) : padding);
        }
    }
}

PINF_INLINE void finish_tile(const workspace *work, const lanes *sums, int pixels, uint8_t *output,
                             size_t step, uint32_t count, rounding_kind kind) {
#pragma GCC unroll 2
    for (int i = 0; i < pixels; i += 2) {
        int next = i + 1 < pixels ? i + 1 : i;
        __m256i bytes =
            to_bytes(finish(sums[i], &work->header, &work->grid, kind),
                     finish(sums[next], &work->header, &work->grid, kind), &work->grid, true);
        store_bytes(output + next * step, _mm256_extracti128_si256(bytes, 1), count);
        store_bytes(output + i * step, _mm256_castsi256_si128(bytes), count);
    }
}

PINF_INLINE void multiply(const workspace *work, const pinf_slide *across, const lanes *strip,
                          int pixels, uint8_t *output, size_t step, uint32_t count) {
    const size_t pairs = work->pairs, apart = across->stride * pairs;
    const lanes *weights = work->weights;
    lanes sums[TILE] = {work->header.bias, work->header.bias, work->header.bias, work->header.bias};
    for (uint32_t tap = 0; tap < across->size; tap++, strip += across->dilation * pairs) {
        for (size_t pair = 0; pair < pairs; pair++) {
            const lanes both = *weights++;
#pragma GCC unroll 4
            for (int i = 0; i < pixels; i++) {
                sums[i] = multiply_add(sums[i], both, &strip[i * apart + pair]);
                __asm__("" : "+x"(sums[i].low), "+x"(sums[i].high)); /* no copies between turns */
            }
        }
    }
    if (work->grid.kind == ROUND_RECTIFIED) {
        finish_tile(work, sums, pixels, output, step, count, ROUND_RECTIFIED);
    } else if (work->grid.kind == ROUND_SIGNED) {
        finish_tile(work, sums, pixels, output, step, count, ROUND_SIGNED);
    } else {
        finish_tile(work, sums, pixels, output, step, count, ROUND_ANY_SCALE);
    }
}

static uint32_t reach_of(const pinf_slide *slide) {
    return (uint32_t)(slide->size - 1) * slide->dilation + 1;
}

static void run_stretch(const pinf_call *call, workspace *work, uint32_t y, uint32_t x,
                        uint32_t pixels, uint32_t channel, uint32_t count) {
    const pinf_geometry *geometry = call->params;
    const pinf_slide across = geometry->columns;
    const size_t step = call->op->channels, apart = across.stride * work->pairs;
    uint32_t length = (pixels - 1) * across.stride + reach_of(&across);
    if (step == geometry->input_channels) {
        fill_strip(call, work, y, x, channel, length, false);
    } else {
        fill_strip(call, work, y, x, channel, length, true);
    }
    uint8_t *output = (uint8_t *)pinf_row(&call->operands[1], y) + x * step + channel;
    uint32_t done = 0;
    for (; done + TILE <= pixels; done += TILE) {
        multiply(work, &across, work->strip + done * apart, TILE, output + done * step, step,
                 count);
    }
    if (done + 2 <= pixels) {
        multiply(work, &across, work->strip + done * apart, 2, output + done * step, step, count);
        done += 2;
    }
    if (done < pixels) {
        multiply(work, &across, work->strip + done * apart, 1, output + done * step, step, count);
    }
}

int pinf_depthwise_i8_4x16_avx2(const pinf_call *call, const pinf_window *window) {
    const pinf_geometry *geometry = call->params;
    workspace work;
    work.pairs = (geometry->rows.size + 1u) / 2;
    const uint32_t room = STRIP_ENTRIES / work.pairs, reach = reach_of(&geometry->columns);
    if (work.pairs * geometry->columns.size > WEIGHT_ENTRIES || reach > room) {
        return pinf_depthwise_i8_portable(call, window);
    }
    work.grid = grid_of(call->params);
    const uint32_t fitting = (room - reach) / geometry->columns.stride + 1;
    const uint32_t stretch = fitting > TILE ? fitting / TILE * TILE : fitting;
    const uint32_t pass = rows_per_pass(geometry);
    for (uint32_t top = window->row_begin; top < window->row_end; top += pass) {
        const uint8_t *stored = window->weights;
        for (uint32_t channel = window->channel_begin; channel < window->channel_end;
             channel += LANES) {
            unpack(call, stored, channel, &work);
            stored += call->op->panel_bytes;
            for (uint32_t y = top; y < pinf_min(top + pass, window->row_end); y++) {
                for (uint32_t x = window->column_begin; x < window->column_end; x += stretch) {
                    run_stretch(call, &work, y, x, pinf_min(window->column_end - x, stretch),
                                channel, pinf_min(window->channel_end - channel, LANES));
                }
            }
        }
    }
    return PINF_OK;
}
