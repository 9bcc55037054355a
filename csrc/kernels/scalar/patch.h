/* Finding and gathering the input of a convolution's pixel, with little set-up. */
#ifndef PINF_SCALAR_PATCH_H
#define PINF_SCALAR_PATCH_H

#include "../filter.h"
#include "words.h"

/* The input column of an output's first tap; negative in the padding. */
PINF_INLINE int32_t pinf_first_column(const pinf_geometry *geometry, uint32_t x) {
    return (int32_t)pinf_tap_position(&geometry->columns, x, 0);
}

/* Each output pixel reads one input pixel, and none reads padding. */
PINF_INLINE bool pinf_is_pointwise(const pinf_call *call) {
    const pinf_geometry *geometry = call->params;
    return pinf_taps(geometry) == 1 && !geometry->rows.before && !geometry->columns.before &&
           (call->op->rows - 1) * geometry->rows.stride < call->operands[0].rows &&
           (call->op->columns - 1) * geometry->columns.stride < geometry->input_columns;
}

/* Of `count` adjacent columns from `first` on, those that lie inside the input. */
PINF_INLINE pinf_range pinf_inside_columns(const pinf_geometry *geometry, int32_t first,
                                           uint32_t count) {
    uint32_t begin = first < 0 ? pinf_min((uint32_t)-first, count) : 0;
    bool reaches = first < (int32_t)geometry->input_columns;
    uint32_t end = reaches ? pinf_min(geometry->input_columns - (uint32_t)first, count) : 0;
    return (pinf_range){begin, end};
}

/* What depth is padded to a multiple of, in panels whose depth group is 4. */
PINF_INLINE uint32_t pinf_packed_group(const pinf_operator *op) {
    return op->weight_bits == 8 ? 4 : op->weight_bits == 4 ? 8 : 16;
}

/* The room that pinf_copy_patch needs; it keeps the next patch aligned. */
PINF_INLINE uint32_t pinf_patch_room(uint32_t depth) {
    return pinf_round_up(depth + 3, 8);
}

/* As pinf_gather_patch, for int8. */
PINF_INLINE void pinf_copy_patch(const pinf_call *call, uint32_t y, uint32_t x, uint8_t *patch) {
    const pinf_integer_filter *filter = call->params;
    const pinf_geometry *geometry = &filter->geometry;
    const pinf_operand *input = &call->operands[0];
    if (geometry->columns.dilation != 1) {
        pinf_gather_patch(input, geometry, 1, y, x, filter->input_zero_point, patch);
        return;
    }
    int32_t first = pinf_first_column(geometry, x);
    pinf_range inside = pinf_inside_columns(geometry, first, geometry->columns.size);
    size_t channels = geometry->input_channels, whole = geometry->columns.size * channels;
    size_t before = inside.begin * channels, upto = inside.end * channels;
    size_t offset = ((size_t)first + inside.begin) * channels;
    uint32_t fill = pinf_repeat_byte(filter->input_zero_point);
    uint32_t row = pinf_tap_position(&geometry->rows, y, 0);
    for (uint32_t left = geometry->rows.size; left; left--) {
        if (row >= input->rows || before == upto) {
            pinf_fill_run(patch, fill, whole);
        } else {
            if (before) {
                pinf_fill_run(patch, fill, before);
            }
            pinf_copy_run(patch + before, (uint8_t *)pinf_row(input, row) + offset, upto - before);
            if (upto < whole) {
                pinf_fill_run(patch + upto, fill, whole - upto);
            }
        }
        patch += whole;
        row += geometry->rows.dilation;
    }
}

#endif
