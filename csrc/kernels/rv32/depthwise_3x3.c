/* 3x3 depthwise convolution, straight from the input: one channel along one row.
 *
 * The nine weights stay in registers. Each column of three values is loaded once and added into the
 * sums of all the outputs that it belongs to, so nothing is moved between registers. A row of
 * padding gets zero weights, and its products go into the bias. */
#include "../filter.h"
#include "arithmetic.h"

enum { LANES = 4, PANEL_WORDS = 3 * LANES + 9 };

/* One output row. PINF_WINDOW_3X3 keeps each window's middle row and column inside the input. */
typedef struct {
    const int8_t *inputs[3]; /* at the first window's middle column */
    int8_t *output;
    size_t output_span; /* from the first output to the last */
    size_t channels;
    int32_t fill;
    bool pads_top, pads_bottom, pads_left, pads_right;
    pinf_limits range;
} row_job;

typedef struct {
    int32_t top, middle, bottom;
} column;

PINF_INLINE uint32_t add_column(uint32_t sum, column values, column weights) {
    uint32_t result, product;
    __asm__ volatile("mul %0, %3, %6\n mul %1, %4, %7\n add %0, %0, %2\n add %0, %0, %1\n"
                     "mul %1, %5, %8\n add %0, %0, %1"
                     : "=&r"(result), "=&r"(product)
                     : "r"(sum), "r"(values.top), "r"(values.middle), "r"(values.bottom),
                       "r"(weights.top), "r"(weights.middle), "r"(weights.bottom));
    return result;
}

PINF_INLINE column load_column(const int8_t *const *rows, ptrdiff_t offset) {
    return (column){rows[0][offset], rows[1][offset], rows[2][offset]};
}

PINF_INLINE column next_column(const int8_t **rows, size_t step) {
    __asm__ volatile("add %0, %0, %3\n add %1, %1, %3\n add %2, %2, %3"
                     : "+&r"(rows[0]), "+&r"(rows[1]), "+&r"(rows[2])
                     : "r"(step));
    return load_column(rows, 0);
}

PINF_INLINE void filter_channel(const row_job *job, const int32_t *header, const int8_t *stored,
                                uint32_t channel, uint32_t stride, bool rectifies) {
    column left = {stored[0], stored[3 * LANES], stored[6 * LANES]};
    column centre = {stored[LANES], stored[4 * LANES], stored[7 * LANES]};
    column right = {stored[2 * LANES], stored[5 * LANES], stored[8 * LANES]};
    uint32_t bias = (uint32_t)header[0];
    if (job->pads_top) {
        bias += (uint32_t)(job->fill * (left.top + centre.top + right.top));
        left.top = centre.top = right.top = 0;
    }
    if (job->pads_bottom) {
        bias += (uint32_t)(job->fill * (left.bottom + centre.bottom + right.bottom));
        left.bottom = centre.bottom = right.bottom = 0;
    }
    const size_t step = job->channels;
    const int8_t *rows[3] = {job->inputs[0] + channel, job->inputs[1] + channel,
                             job->inputs[2] + channel};
    uint32_t sum = job->pads_left
                       ? bias + (uint32_t)(job->fill * (left.top + left.middle + left.bottom))
                       : add_column(bias, load_column(rows, -(ptrdiff_t)step), left);
    column values = load_column(rows, 0);
    sum = add_column(sum, values, centre);

    const int32_t multiplier = header[LANES], shift = header[2 * LANES];
    const pinf_limits range = job->range;
    int8_t *output = job->output + channel, *last = output + job->output_span;
    for (; output != last; output += step) {
        uint32_t following = stride == 1 ? add_column(bias, values, left) : bias;
        values = next_column(rows, step);
        sum = add_column(sum, values, right);
        *output = (int8_t)pinf_finish_sum(sum, multiplier, shift, range, rectifies);
        if (stride == 2) {
            following = add_column(following, values, left);
            values = next_column(rows, step);
        }
        sum = add_column(following, values, centre);
    }
    sum = job->pads_right ? sum + (uint32_t)(job->fill * (right.top + right.middle + right.bottom))
                          : add_column(sum, next_column(rows, step), right);
    *output = (int8_t)pinf_finish_sum(sum, multiplier, shift, range, rectifies);
}

PINF_INLINE void filter_row(const row_job *job, const pinf_window *window, uint32_t stride,
                            bool rectifies) {
    const int32_t *panel = (const void *)window->weights;
    for (uint32_t c = window->channel_begin; c < window->channel_end;) {
        uint32_t lane = c % LANES;
        filter_channel(job, panel + lane, (const int8_t *)(panel + 3 * LANES) + lane, c, stride,
                       rectifies);
        if (++c % LANES == 0) {
            panel += PANEL_WORDS;
        }
    }
}

typedef void row_filter(const row_job *job, const pinf_window *window);

#define DEFINE_ROW_FILTER(name, stride, rectifies)                                                 \
    static void name(const row_job *job, const pinf_window *window) {                              \
        filter_row(job, window, stride, rectifies);                                                \
    }
DEFINE_ROW_FILTER(signed_by_1, 1, false)
DEFINE_ROW_FILTER(signed_by_2, 2, false)
DEFINE_ROW_FILTER(rectified_by_1, 1, true)
DEFINE_ROW_FILTER(rectified_by_2, 2, true)

static row_filter *const row_filters[2][2] = {{signed_by_1, signed_by_2},
                                              {rectified_by_1, rectified_by_2}};

int pinf_depthwise_i8_3x3_rv32(const pinf_call *call, const pinf_window *window) {
    const pinf_integer_filter *filter = call->params;
    const pinf_geometry *geometry = &filter->geometry;
    const uint32_t middle = pinf_tap_position(&geometry->columns, window->column_begin, 1);
    const uint32_t reach = pinf_tap_position(&geometry->columns, window->column_end - 1, 2);
    row_job job;
    job.channels = call->op->channels;
    job.output_span = (window->column_end - 1 - window->column_begin) * job.channels;
    job.fill = filter->input_zero_point;
    job.pads_left = middle == 0;
    job.pads_right = reach >= geometry->input_columns;
    job.range = pinf_limits_of(filter);
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        const uint8_t *top = pinf_tap_row(call->operands, geometry, y, 0);
        const uint8_t *centre = pinf_tap_row(call->operands, geometry, y, 1);
        const uint8_t *bottom = pinf_tap_row(call->operands, geometry, y, 2);
        job.pads_top = !top;
        job.pads_bottom = !bottom;
        job.inputs[0] = (const int8_t *)(top ? top : centre) + middle * job.channels;
        job.inputs[1] = (const int8_t *)centre + middle * job.channels;
        job.inputs[2] = (const int8_t *)(bottom ? bottom : centre) + middle * job.channels;
        job.output =
            (int8_t *)pinf_row(&call->operands[1], y) + window->column_begin * job.channels;
        row_filters[pinf_rectifies(filter)][geometry->columns.stride - 1](&job, window);
    }
    return PINF_OK;
}
