/* Convolutions of 16-bit activations by int8 weights.
 *
 * A tile is 4 pixels by one panel of 8 channels, in 8 accumulators: four depths of a pixel are
 * broadcast against four channels at a time. 32 bits hold the sums of 256 depths, so longer
 * patches are taken in stretches. The 64-bit bias and rescaling are scalar. */
#include <immintrin.h>

#include "../patches.h"

enum { TILE = 4, LANES = 8, DEPTHWISE_LANES = 16, STRETCH = 256, MOST_ROWS = 16 };

PINF_INLINE void finish(const pinf_integer_filter *filter, const uint8_t *panel, uint32_t lanes,
                        const int64_t *sums, uint32_t count, int16_t *output) {
    const uint64_t *bias = (const void *)panel;
    const int32_t *multipliers = (const void *)(bias + lanes), *shifts = multipliers + lanes;
    const int32_t zero = filter->output_zero_point, low = filter->low - zero,
                  high = filter->high - zero;
    for (uint32_t i = 0; i < count; i++) {
        int32_t value =
            pinf_rescale_wide((int64_t)((uint64_t)sums[i] + bias[i]), multipliers[i], shifts[i]);
        output[i] = (int16_t)(pinf_clamp(value, low, high) + zero);
    }
}

PINF_INLINE __m256i widen(const uint8_t *weights) {
    return _mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)weights));
}

/* Padding weights are 0, so what lies past a patch's end does not count. */
PINF_INLINE void multiply(const uint8_t *const patches[TILE], const uint8_t *weights,
                          uint32_t begin, uint32_t end, int64_t totals[TILE][LANES]) {
    __m256i sums[TILE][2] = {0};
    for (size_t k = begin; k < end; k += 4) {
        __m256i first = widen(weights + k * LANES), second = widen(weights + k * LANES + 16);
#pragma GCC unroll 4
        for (int i = 0; i < TILE; i++) {
            __m256i values =
                _mm256_broadcastq_epi64(_mm_loadl_epi64((const void *)(patches[i] + 2 * k)));
            sums[i][0] = _mm256_add_epi32(sums[i][0], _mm256_madd_epi16(values, first));
            sums[i][1] = _mm256_add_epi32(sums[i][1], _mm256_madd_epi16(values, second));
        }
    }
#pragma GCC unroll 4
    for (int i = 0; i < TILE; i++) {
        int32_t channels[LANES];
        _mm256_storeu_si256((void *)channels, _mm256_permute4x64_epi64(
                                                  _mm256_hadd_epi32(sums[i][0], sums[i][1]), 0xD8));
        for (int lane = 0; lane < LANES; lane++) {
            totals[i][lane] += channels[lane];
        }
    }
}

static void run_tile(const pinf_call *call, const pinf_window *window,
                     const uint8_t *const patches[TILE], int16_t *const outputs[TILE],
                     uint32_t pixels) {
    const uint32_t depth = pinf_depth(call->params),
                   channels = window->channel_end - window->channel_begin;
    const uint8_t *panel = window->weights;
    for (uint32_t channel = 0; channel < channels;
         channel += LANES, panel += call->op->panel_bytes) {
        int64_t totals[TILE][LANES] = {{0}};
        for (uint32_t k = 0; k < depth; k += STRETCH) {
            multiply(patches, panel + LANES * PINF_WIDE_CHANNEL_HEADER_BYTES, k,
                     pinf_min(k + STRETCH, depth), totals);
        }
        for (uint32_t i = 0; i < pixels; i++) {
            finish(call->params, panel, LANES, totals[i], pinf_min(channels - channel, LANES),
                   outputs[i] + channel);
        }
    }
}

int pinf_conv_i16_4x8_avx2(const pinf_call *call, const pinf_window *window) {
    static const uint8_t filler[16] = {0};
    const size_t patch_bytes = (size_t)pinf_depth(call->params) * sizeof(int16_t);
    pinf_cursor cursor;
    for (size_t left = pinf_cursor_start(&cursor, call, window, sizeof(int16_t)); left > 0;) {
        const uint8_t *patches[TILE];
        int16_t *outputs[TILE];
        uint32_t pixels = 0;
        for (; pixels < TILE && left > 0; pixels++, left--, pinf_cursor_advance(&cursor)) {
            outputs[pixels] = (void *)cursor.output;
            patches[pixels] = pinf_cursor_single_tap(&cursor);
            if (!patches[pixels]) {
                pinf_cursor_gather(&cursor, filler, window->scratch + pixels * patch_bytes);
                patches[pixels] = window->scratch + pixels * patch_bytes;
            }
        }
        for (uint32_t i = pixels; i < TILE; i++) {
            patches[i] = patches[0];
        }
        run_tile(call, window, patches, outputs, pixels);
    }
    return PINF_OK;
}

/* One pixel's sums for a panel. A 16-bit input's zero point is 0, so padding is skipped. */
PINF_INLINE void depthwise_sums(const pinf_geometry *geometry, const uint8_t *const *rows,
                                uint32_t x, size_t channel, const uint8_t *weights,
                                int64_t totals[DEPTHWISE_LANES]) {
    const pinf_range inside = pinf_inside_taps(&geometry->columns, x, geometry->input_columns);
    __m256i low = _mm256_setzero_si256(), high = low;
    for (uint32_t tap_y = 0; tap_y < geometry->rows.size; tap_y++) {
        for (uint32_t tap = inside.begin; rows[tap_y] && tap < inside.end; tap++) {
            size_t at =
                (size_t)pinf_tap_position(&geometry->columns, x, tap) * geometry->input_channels +
                channel;
            __m256i values = _mm256_loadu_si256((const void *)(rows[tap_y] + 2 * at));
            __m256i factors =
                widen(weights + (tap_y * geometry->columns.size + tap) * DEPTHWISE_LANES);
            __m256i bottom = _mm256_mullo_epi16(values, factors),
                    top = _mm256_mulhi_epi16(values, factors);
            low = _mm256_add_epi32(low, _mm256_unpacklo_epi16(bottom, top));
            high = _mm256_add_epi32(high, _mm256_unpackhi_epi16(bottom, top));
        }
    }
    __m128i quarters[4] = {_mm256_castsi256_si128(low), _mm256_castsi256_si128(high),
                           _mm256_extracti128_si256(low, 1), _mm256_extracti128_si256(high, 1)};
    for (int i = 0; i < 4; i++) {
        _mm256_storeu_si256((void *)(totals + 4 * i), _mm256_cvtepi32_epi64(quarters[i]));
    }
}

int pinf_depthwise_i16_1x16_avx2(const pinf_call *call, const pinf_window *window) {
    const pinf_geometry *geometry = call->params;
    if (geometry->rows.size > MOST_ROWS || pinf_taps(geometry) > STRETCH) {
        return pinf_depthwise_i16_portable(call, window);
    }
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        const uint8_t *rows[MOST_ROWS];
        for (uint32_t tap = 0; tap < geometry->rows.size; tap++) {
            rows[tap] = pinf_tap_row(&call->operands[0], geometry, y, tap);
        }
        int16_t *output = pinf_row(&call->operands[1], y);
        for (uint32_t x = window->column_begin; x < window->column_end; x++) {
            const uint8_t *panel = window->weights;
            for (uint32_t c = window->channel_begin; c < window->channel_end;
                 c += DEPTHWISE_LANES) {
                int64_t totals[DEPTHWISE_LANES];
                depthwise_sums(geometry, rows, x, c,
                               panel + DEPTHWISE_LANES * PINF_WIDE_CHANNEL_HEADER_BYTES, totals);
                finish(call->params, panel, DEPTHWISE_LANES, totals,
                       pinf_min(window->channel_end - c, DEPTHWISE_LANES),
                       output + (size_t)x * call->op->channels + c);
                panel += call->op->panel_bytes;
            }
        }
    }
    return PINF_OK;
}
