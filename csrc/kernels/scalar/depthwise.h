/* Depthwise convolution on cores without SIMD, for any window and multiplier.
 *
 * One channel of a block of the image is copied to a plane in scratch, padding and all, so that the
 * loops address every tap by a constant offset. They make four neighbouring outputs at a time, and
 * so load each weight once for four products. Planes hold value + 128, since Armv6-M has constant
 * offsets only for unsigned loads. With a dilation of d, a block takes every d-th row or column.
 *
 * Scratch holds the channel's weights as words, then the plane. Panels are 4 lanes by 1. */
#ifndef PINF_SCALAR_DEPTHWISE_H
#define PINF_SCALAR_DEPTHWISE_H

#include "depthwise_pixels.h"
#include "requantize.h"

enum { PINF_DEPTHWISE_LANES = 4 };

/* A block along one axis. */
typedef struct {
    uint32_t output, outputs; /* the first, and how many */
    uint32_t first, inputs;   /* likewise; `first` may lie in the padding */
    pinf_range inside;
} pinf_extent;

typedef struct {
    const int32_t *weights;
    const int32_t *weights_end;
    uint32_t pitch;        /* of the plane */
    uint32_t size, stride; /* across */
    uint32_t bias;
    uint32_t outputs, output_step;
    pinf_scaler scaler;
    pinf_bounds bounds;
} pinf_plane_job;

typedef void pinf_plane_row(const pinf_plane_job *job, const uint8_t *plane, int8_t *output);

#ifdef __thumb__
/* With eight registers, loading a value again beats keeping it. */
typedef const volatile uint8_t pinf_plane_value;

PINF_INLINE uint32_t pinf_multiply_add(uint32_t sum, uint32_t value, uint32_t weight) {
#ifdef __thumb2__
    return sum + value * weight;
#else
    /* GCC would pass the product through a high register. */
    __asm__ volatile(".syntax unified\n muls %1, %2, %1\n add %0, %1"
                     : "+r"(sum), "+l"(value)
                     : "l"(weight)
                     : "cc");
    return sum;
#endif
}
#else
typedef const uint8_t pinf_plane_value;

PINF_INLINE uint32_t pinf_multiply_add(uint32_t sum, uint32_t value, uint32_t weight) {
    sum += value * weight;
    PINF_KEEP_ORDER(sum);
    return sum;
}
#endif

PINF_INLINE void pinf_sum_windows(const pinf_plane_job *job, pinf_plane_value *row, uint32_t size,
                                  uint32_t stride, uint32_t count, uint32_t *sums) {
    const int32_t *weights = job->weights;
    sums[0] = sums[1] = sums[2] = sums[3] = job->bias;
    do {
#pragma GCC unroll 7
        for (uint32_t tap = 0; tap < size; tap++) {
            const uint32_t weight = (uint32_t)weights[tap];
#pragma GCC unroll 4
            for (uint32_t i = 0; i < count; i++) {
                sums[i] = pinf_multiply_add(sums[i], row[i * stride + tap], weight);
            }
        }
        weights += size;
        row += job->pitch;
    } while (weights != job->weights_end);
}

PINF_INLINE void pinf_filter_plane_row(const pinf_plane_job *job, const uint8_t *plane,
                                       int8_t *restrict output, uint32_t size, uint32_t stride) {
    const size_t step = job->output_step;
    uint32_t left = job->outputs, sums[4];
    /* Three outputs cost less as four, where the fourth stays within the allowed over-read. */
    for (; left >= (stride <= 2 ? 3 : 4); left -= pinf_min(left, 4), plane += 4 * stride) {
        pinf_sum_windows(job, plane, size, stride, 4, sums);
#pragma GCC unroll 4
        for (uint32_t i = 0; i < 4; i++, output += step) {
            if (i < 3 || left > 3) {
                *output = pinf_requantize((int32_t)sums[i], &job->scaler, &job->bounds);
            }
        }
    }
    for (; left; left--, plane += stride, output += step) {
        pinf_sum_windows(job, plane, size, stride, 1, sums);
        *output = pinf_requantize((int32_t)sums[0], &job->scaler, &job->bounds);
    }
}

#define PINF_DEFINE_PLANE_ROW(name, size, stride)                                                  \
    static void name(const pinf_plane_job *job, const uint8_t *plane, int8_t *output) {            \
        pinf_filter_plane_row(job, plane, output, size, stride);                                   \
    }
PINF_DEFINE_PLANE_ROW(pinf_plane_row_3, 3, 1)
PINF_DEFINE_PLANE_ROW(pinf_plane_row_5, 5, 1)
PINF_DEFINE_PLANE_ROW(pinf_plane_row_7, 7, 1)
PINF_DEFINE_PLANE_ROW(pinf_plane_row_3_by_2, 3, 2)
PINF_DEFINE_PLANE_ROW(pinf_plane_row_5_by_2, 5, 2)
PINF_DEFINE_PLANE_ROW(pinf_plane_row_7_by_2, 7, 2)
PINF_DEFINE_PLANE_ROW(pinf_plane_row_any, job->size, job->stride)

PINF_INLINE pinf_plane_row *pinf_choose_plane_row(const pinf_slide *across) {
    static pinf_plane_row *const unrolled[2][3] = {
        {pinf_plane_row_3, pinf_plane_row_5, pinf_plane_row_7},
        {pinf_plane_row_3_by_2, pinf_plane_row_5_by_2, pinf_plane_row_7_by_2}};
    bool listed =
        across->stride <= 2 && (across->size == 3 || across->size == 5 || across->size == 7);
    return listed ? unrolled[across->stride - 1][across->size / 2 - 1] : pinf_plane_row_any;
}

/* The block that starts at `output`: as many outputs before `end` as need `most` inputs or fewer.
 */
PINF_NOINLINE void pinf_place_extent(pinf_extent *extent, const pinf_slide *slide, uint32_t length,
                                     uint32_t output, uint32_t end, uint32_t most) {
    extent->output = output;
    extent->outputs = 1;
    extent->inputs = slide->size;
    while (output + extent->outputs * slide->dilation < end &&
           extent->inputs + slide->stride <= most) {
        extent->outputs++;
        extent->inputs += slide->stride;
    }
    uint32_t first = extent->first = pinf_tap_position(slide, output, 0);
    pinf_range inside = {0, extent->inputs};
    while (inside.begin < inside.end && first + inside.begin * slide->dilation >= length) {
        inside.begin++;
    }
    while (inside.begin < inside.end && first + (inside.end - 1) * slide->dilation >= length) {
        inside.end--;
    }
    extent->inside = inside;
}

PINF_NOINLINE void pinf_fill_plane(const pinf_call *call, const pinf_extent *rows,
                                   const pinf_extent *columns, uint32_t source, uint8_t *plane) {
    const pinf_geometry *geometry = call->params;
    const pinf_operand *input = call->operands;
    const size_t step = geometry->columns.dilation * geometry->input_channels;
    const size_t count = columns->inside.end - columns->inside.begin, pitch = columns->inputs;
    const size_t offset =
        columns->first * geometry->input_channels + columns->inside.begin * step + source;
    uint32_t row =
        pinf_ring_index(input, rows->first + rows->inside.begin * geometry->rows.dilation);
    const uint32_t row_step = pinf_ring_index(input, geometry->rows.dilation);
    plane += rows->inside.begin * pitch + columns->inside.begin;
    for (uint32_t left = count ? rows->inside.end - rows->inside.begin : 0; left; left--) {
        const uint8_t *from = input->data + (size_t)row * input->row_bytes + offset;
        uint8_t *to = plane, *end = plane + count;
        if (count % 2) {
            *to++ = (uint8_t)(*from + 128);
            from += step;
        }
        for (; to != end; to += 2, from += 2 * step) {
            to[0] = (uint8_t)(from[0] + 128);
            to[1] = (uint8_t)(from[step] + 128);
        }
        plane += pitch;
        row += row_step;
        row -= row >= input->ring_rows ? input->ring_rows : 0;
    }
}

PINF_INLINE void pinf_take_channel(pinf_plane_job *job, const pinf_integer_filter *filter,
                                   const int32_t *panel, uint32_t lane, int32_t *weights) {
    const int8_t *stored = (const int8_t *)(panel + 3 * PINF_DEPTHWISE_LANES) + lane;
    const int32_t zero = filter->weight_zero_point;
    uint32_t total = 0;
    for (; weights != job->weights_end; weights++, stored += PINF_DEPTHWISE_LANES) {
        *weights = *stored - zero;
        total += (uint32_t)*weights;
    }
    job->bias = (uint32_t)panel[lane] - 128 * total;
    job->scaler =
        pinf_scaler_of(panel[PINF_DEPTHWISE_LANES + lane], panel[2 * PINF_DEPTHWISE_LANES + lane]);
}

PINF_NOINLINE void pinf_filter_block(const pinf_call *call, const pinf_window *window,
                                     const pinf_extent *rows, const pinf_extent *columns) {
    const pinf_integer_filter *filter = call->params;
    const pinf_geometry *geometry = &filter->geometry;
    const pinf_operand *output = &call->operands[1];
    const uint32_t channels = call->op->channels;
    int32_t *weights = (void *)window->scratch;
    uint8_t *plane = (uint8_t *)(weights + pinf_taps(geometry));
    pinf_plane_job job;
    job.weights = weights;
    job.weights_end = weights + pinf_taps(geometry);
    job.pitch = columns->inputs;
    job.size = geometry->columns.size;
    job.stride = geometry->columns.stride;
    job.outputs = columns->outputs;
    job.output_step = geometry->columns.dilation * channels;
    job.bounds = pinf_bounds_of(filter->output_zero_point, filter->low, filter->high);
    pinf_plane_row *filter_row = pinf_choose_plane_row(&geometry->columns);
    memset(plane, filter->input_zero_point + 128, rows->inputs * columns->inputs);

    const uint32_t multiplier = channels / geometry->input_channels;
    const uint32_t first_row = pinf_ring_index(output, rows->output);
    const uint32_t row_step = pinf_ring_index(output, geometry->rows.dilation);
    for (uint32_t c = window->channel_begin; c < window->channel_end; c++) {
        size_t panel = (c - window->channel_begin) / PINF_DEPTHWISE_LANES * call->op->panel_bytes;
        pinf_take_channel(&job, filter, (const void *)(window->weights + panel),
                          c % PINF_DEPTHWISE_LANES, weights);
        pinf_fill_plane(call, rows, columns, multiplier == 1 ? c : c / multiplier, plane);
        int8_t *corner = (int8_t *)output->data + columns->output * channels + c;
        const uint8_t *values = plane;
        for (uint32_t left = rows->outputs, row = first_row; left; left--) {
            filter_row(&job, values, corner + (size_t)row * output->row_bytes);
            values += geometry->rows.stride * job.pitch;
            row += row_step;
            row -= row >= output->ring_rows ? output->ring_rows : 0;
        }
    }
}

/* The first output of the block after `extent`, or `end`. Each phase of a dilation is a pass. */
PINF_INLINE uint32_t pinf_next_block(const pinf_extent *extent, const pinf_slide *slide,
                                     uint32_t begin, uint32_t end) {
    uint32_t next = extent->output + extent->outputs * slide->dilation;
    if (next < end) {
        return next;
    }
    uint32_t phase = slide->dilation == 1 ? 1 : (extent->output - begin) % slide->dilation + 1;
    return phase < slide->dilation ? begin + phase : end;
}

static inline void pinf_scalar_pixel(const pinf_integer_filter *filter, const pinf_taps_table *taps,
                                     const int32_t *panel, uint32_t channel, uint32_t lanes,
                                     int8_t *output) {
    enum { LANES = PINF_DEPTHWISE_LANES };
    uint32_t sums[LANES] = {(uint32_t)panel[0], (uint32_t)panel[1], (uint32_t)panel[2],
                            (uint32_t)panel[3]};
    const int8_t *weights = (const int8_t *)(panel + 3 * LANES);
    for (const int8_t *const *tap = taps->begin; tap != taps->end; tap++, weights += LANES) {
        const int8_t *values = *tap + channel;
#pragma GCC unroll 4
        for (uint32_t lane = 0; lane < LANES; lane++) {
            sums[lane] += (uint32_t)(values[lane] * weights[lane]);
        }
    }
    const pinf_bounds bounds = pinf_bounds_of(filter->output_zero_point, filter->low, filter->high);
    for (uint32_t lane = 0; lane < pinf_min(lanes, LANES); lane++) {
        const pinf_scaler scaler = pinf_scaler_of(panel[LANES + lane], panel[2 * LANES + lane]);
        output[lane] = pinf_requantize((int32_t)sums[lane], &scaler, &bounds);
    }
}

PINF_INLINE int pinf_scalar_depthwise(const pinf_call *call, const pinf_window *window) {
    if (pinf_suits_pixels(call)) {
        pinf_walk_pixels(call, window, pinf_scalar_pixel);
        return pinf_finish_filter(call, window);
    }
    const pinf_geometry *geometry = call->params;
    const uint32_t weight_bytes = pinf_taps(geometry) * (uint32_t)sizeof(int32_t);
    if (call->op->scratch_bytes < weight_bytes + pinf_taps(geometry)) {
        return PINF_ERROR_MALFORMED;
    }
    const uint32_t room = call->op->scratch_bytes - weight_bytes;
    pinf_extent rows, columns;
    for (uint32_t x = window->column_begin; x < window->column_end;
         x = pinf_next_block(&columns, &geometry->columns, window->column_begin,
                             window->column_end)) {
        pinf_place_extent(&columns, &geometry->columns, geometry->input_columns, x,
                          window->column_end, room / geometry->rows.size);
        for (uint32_t y = window->row_begin; y < window->row_end;
             y = pinf_next_block(&rows, &geometry->rows, window->row_begin, window->row_end)) {
            pinf_place_extent(&rows, &geometry->rows, call->operands[0].rows, y, window->row_end,
                              room / columns.inputs);
            pinf_filter_block(call, window, &rows, &columns);
        }
    }
    return pinf_finish_filter(call, window);
}

#endif
