/* Float convolution in tiles of 4 pixels by 16 channels on AArch64, and by 8 on Armv7.
 *
 * Half the registers accumulate. One load brings several depths of a pixel, and each multiplies
 * by lane, so there is one load for five multiplies. Every shape of tile sums in the order of
 * depth, so a result does not depend on the window. */
#include "batch.h"

#ifdef __aarch64__

enum { MOST_PANELS = 2, LANES = 4 };
typedef float32x4_t depths;

PINF_INLINE depths load_depths(const uint8_t *from) {
    return load_floats(from);
}

PINF_INLINE float32x4_t add_lane(float32x4_t sums, float32x4_t weights, depths values, int lane) {
    return lane == 0   ? vfmaq_laneq_f32(sums, weights, values, 0)
           : lane == 1 ? vfmaq_laneq_f32(sums, weights, values, 1)
           : lane == 2 ? vfmaq_laneq_f32(sums, weights, values, 2)
                       : vfmaq_laneq_f32(sums, weights, values, 3);
}

#else

enum { MOST_PANELS = 1, LANES = 2 };
typedef float32x2_t depths;

PINF_INLINE depths load_depths(const uint8_t *from) {
    return vld1_f32((const void *)from);
}

PINF_INLINE float32x4_t add_lane(float32x4_t sums, float32x4_t weights, depths values, int lane) {
    return lane ? vmlaq_lane_f32(sums, weights, values, 1)
                : vmlaq_lane_f32(sums, weights, values, 0);
}

#endif

enum { TILE = 4, PANEL_CHANNELS = 8, DEPTH_BYTES = PANEL_CHANNELS * sizeof(float) };

typedef float32x4_t float_row[2 * MOST_PANELS];

typedef struct {
    pixel_batch batch;
    float32x4_t low, high;
    size_t panel_bytes, patch_bytes;
} layer;

PINF_INLINE void add_depths(float_row *sums, const int rows, const int panels,
                            const uint8_t *const *patches, size_t at, const uint8_t **weights,
                            const int count) {
    depths values[TILE];
    UNROLLED
    for (int row = 0; row < rows; row++) {
        values[row] = load_depths(patches[row] + at);
    }
    UNROLLED
    for (int i = 0; i < count * panels; i++) {
        const int lane = i / panels, panel = i % panels;
        const float32x4_t low = load_floats(weights[panel] + lane * DEPTH_BYTES);
        const float32x4_t high = load_floats(weights[panel] + lane * DEPTH_BYTES + 16);
        UNROLLED
        for (int row = 0; row < rows; row++) {
            sums[row][2 * panel] = add_lane(sums[row][2 * panel], low, values[row], lane);
            sums[row][2 * panel + 1] = add_lane(sums[row][2 * panel + 1], high, values[row], lane);
        }
    }
    UNROLLED
    for (int panel = 0; panel < panels; panel++) {
        weights[panel] += count * DEPTH_BYTES;
    }
}

PINF_INLINE void store_tile(const layer *conv, float_row *sums, const int rows, const int panels,
                            size_t pixel, size_t first, uint32_t last_count) {
    const float32x4_t low = conv->low, high = conv->high;
    UNROLLED
    for (int i = 0; i < rows * panels; i++) {
        const int row = i / panels, panel = i % panels;
        store_floats(conv->batch.outputs[pixel + row] + first * sizeof(float) + panel * DEPTH_BYTES,
                     clamp_floats(sums[row][2 * panel], low, high),
                     clamp_floats(sums[row][2 * panel + 1], low, high),
                     panel + 1 < panels ? PANEL_CHANNELS : last_count);
    }
}

PINF_INLINE void multiply_tile(const layer *conv, size_t pixel, const uint8_t *panel, size_t first,
                               uint32_t count, const int rows, const int panels) {
    const uint8_t *patches[TILE], *weights[MOST_PANELS];
    float_row sums[TILE];
    UNROLLED
    for (int i = 0; i < rows * panels; i++) {
        const int row = i / panels, index = i % panels;
        const uint8_t *bias = panel + index * conv->panel_bytes;
        patches[row] = conv->batch.patches[pixel + row];
        weights[index] = bias + DEPTH_BYTES;
        sums[row][2 * index] = load_floats(bias);
        sums[row][2 * index + 1] = load_floats(bias + 16);
    }
    const size_t bytes = conv->patch_bytes, whole = bytes / sizeof(depths) * sizeof(depths);
    for (size_t at = 0; at < whole; at += sizeof(depths)) {
        add_depths(sums, rows, panels, patches, at, weights, LANES);
    }
    for (size_t at = whole; at < bytes; at += sizeof(float)) {
        add_depths(sums, rows, panels, patches, at, weights, 1);
    }
    LOADS_STAY_BELOW();
    const uint32_t last_count = count - (panels - 1) * PANEL_CHANNELS;
    if (USUALLY(last_count == PANEL_CHANNELS)) {
        store_tile(conv, sums, rows, panels, pixel, first, PANEL_CHANNELS);
    } else {
        store_tile(conv, sums, rows, panels, pixel, first, last_count);
    }
}

PINF_INLINE void multiply_panels(const layer *conv, const uint8_t *panel, size_t first,
                                 uint32_t count, const int panels) {
    const size_t pixels = conv->batch.count;
    size_t pixel = 0;
    for (; pixel + 1 < pixels; pixel += TILE) {
        multiply_tile(conv, pixel, panel, first, count, TILE, panels);
    }
    if (pixel < pixels) {
        multiply_tile(conv, pixel, panel, first, count, 1, panels);
    }
}

PINF_NOINLINE void multiply_batch(const layer *conv, const uint8_t *panel, size_t first,
                                  uint32_t count) {
    if (count > PANEL_CHANNELS) {
        multiply_panels(conv, panel, first, count, MOST_PANELS);
    } else {
        multiply_panels(conv, panel, first, count, 1);
    }
}

int pinf_conv_f32_neon(const pinf_call *call, const pinf_window *window) {
    const pinf_float_filter *filter = call->params;
    layer conv;
    conv.low = vdupq_n_f32(filter->low);
    conv.high = vdupq_n_f32(filter->high);
    conv.panel_bytes = call->op->panel_bytes;
    conv.patch_bytes = pinf_depth(&filter->geometry) * sizeof(float);
    pixel_source source;
    open_source(&source, call, window, sizeof(float), 0);
    const uint32_t limit = batch_limit(&source, TILE), width = MOST_PANELS * PANEL_CHANNELS;
    const uint32_t channels = window->channel_end - window->channel_begin;
    while (source.left > 0) {
        conv.batch.count = 0;
        add_pixels(&source, &conv.batch, limit, TILE);
        const uint8_t *panel = window->weights;
        for (uint32_t first = 0; first < channels; first += width) {
            multiply_batch(&conv, panel, first, pinf_min(channels - first, width));
            panel += MOST_PANELS * conv.panel_bytes;
        }
    }
    return PINF_OK;
}
