/* Checks of the windowed operations, and patch gathering. */
#include "../filter.h"

/* Bounds a patch's bytes, so that sizes made from a depth fit 32 bits. */
#define MAX_DEPTH (1u << 24)

void pinf_gather_patch(const pinf_operand *input, const pinf_geometry *geometry,
                       uint32_t element_bytes, uint32_t y, uint32_t x, int fill, void *patch) {
    const pinf_slide *across = &geometry->columns;
    size_t pixel_bytes = (size_t)geometry->input_channels * element_bytes;
    pinf_range inside = pinf_inside_taps(across, x, geometry->input_columns);
    uint32_t run = across->dilation == 1 ? inside.end - inside.begin : 1;
    uint8_t *next = patch;
    for (uint32_t tap_y = 0; tap_y < geometry->rows.size; tap_y++) {
        const uint8_t *row = pinf_tap_row(input, geometry, y, tap_y);
        if (!row || inside.end - inside.begin < across->size) {
            memset(next, fill, across->size * pixel_bytes);
        }
        for (uint32_t tap = inside.begin; row && tap < inside.end; tap += run) {
            memmove(next + tap * pixel_bytes, row + pinf_tap_position(across, x, tap) * pixel_bytes,
                    run * pixel_bytes);
        }
        next += across->size * pixel_bytes;
    }
}

/* Every position fits 31 bits. */
static bool slide_is_sound(const pinf_slide *slide, uint32_t outputs) {
    uint64_t last = (uint64_t)outputs * slide->stride + (uint32_t)slide->size * slide->dilation;
    return slide->size && slide->stride && slide->dilation && last <= INT32_MAX;
}

/* Every window is of this size, and reaches at most size / 2 outside the input. */
static bool is_plain(const pinf_slide *slide, uint32_t size, uint32_t outputs, uint32_t inputs) {
    return slide->size == size && (size == 1 || slide->dilation == 1) &&
           slide->before <= size / 2 &&
           (outputs - 1) * slide->stride + size - slide->before <= inputs + size / 2;
}

static bool has_plain_window(const pinf_call *call, const pinf_geometry *geometry, uint32_t size) {
    return is_plain(&geometry->rows, size, call->op->rows, call->operands[0].rows) &&
           is_plain(&geometry->columns, size, call->op->columns, geometry->input_columns);
}

int pinf_check_geometry(const pinf_call *call, const pinf_geometry *geometry,
                        uint32_t element_bytes) {
    const pinf_operator *op = call->op;
    uint64_t input_elements = (uint64_t)geometry->input_columns * geometry->input_channels;
    if (!pinf_has_operands(call, 1, 1) || input_elements - 1 >= INT32_MAX ||
        call->operands[0].row_bytes != input_elements * element_bytes ||
        !pinf_has_rows(&call->operands[1], op->rows,
                       (uint64_t)op->columns * op->channels * element_bytes) ||
        !slide_is_sound(&geometry->rows, op->rows) ||
        !slide_is_sound(&geometry->columns, op->columns) ||
        (uint64_t)pinf_taps(geometry) * geometry->input_channels > MAX_DEPTH) {
        return PINF_ERROR_MALFORMED;
    }
    int traits = has_plain_window(call, geometry, 1) ? PINF_POINTWISE : 0;
    traits |=
        has_plain_window(call, geometry, 3) && geometry->columns.stride <= 2 ? PINF_WINDOW_3X3 : 0;
    traits |= op->rows == 1 && op->columns == 1 ? PINF_SINGLE_PIXEL : 0;
    traits |= geometry->rows.dilation > 1 || geometry->columns.dilation > 1 ? PINF_DILATED : 0;
    traits |= geometry->input_channels % 4 ? PINF_UNALIGNED_DEPTH : 0;
    return traits;
}

static int check_filter(const pinf_call *call, const pinf_geometry *geometry,
                        uint32_t element_bytes, bool depthwise) {
    const pinf_operator *op = call->op;
    int traits = pinf_check_geometry(call, geometry, element_bytes);
    bool is_narrow =
        element_bytes == 1 && !depthwise && (op->weight_bits == 4 || op->weight_bits == 2);
    if (traits < 0 || op->depth_group == 0 || op->panel_channels > UINT8_MAX ||
        (!is_narrow && op->weight_bits != (element_bytes == 4 ? 32 : 8))) {
        return PINF_ERROR_MALFORMED;
    }
    uint32_t header_bytes = element_bytes == 1   ? PINF_CHANNEL_HEADER_BYTES
                            : element_bytes == 2 ? PINF_WIDE_CHANNEL_HEADER_BYTES
                                                 : sizeof(float);
    uint32_t depth = depthwise ? pinf_taps(geometry) : pinf_depth(geometry);
    uint32_t channel_bytes = pinf_channel_bytes(op, depth) + (is_narrow ? 1 : 0);
    uint64_t panel_bytes = (uint64_t)op->panel_channels * (header_bytes + channel_bytes);
    uint32_t alignment = element_bytes == 2 ? 8 : 4;
    if (op->panel_bytes != ((panel_bytes + alignment - 1) & ~(uint64_t)(alignment - 1))) {
        return PINF_ERROR_MALFORMED;
    }
    if (depthwise) {
        traits |= op->channels > geometry->input_channels ? PINF_MULTIPLIER : 0;
        return op->channels % geometry->input_channels ? PINF_ERROR_MALFORMED : traits;
    }
    traits |= is_narrow ? PINF_SUB_BYTE_WEIGHTS : 0;
    traits |= op->scratch_bytes < 24 * pinf_round_up(depth, 32) ? PINF_SHORT_SCRATCH : 0;
    /* Every convolution kernel may gather one patch, unless the input holds it already. */
    bool has_room = (traits & PINF_POINTWISE) || op->scratch_bytes >= depth * element_bytes;
    return has_room ? traits : PINF_ERROR_MALFORMED;
}

static int check_integer_filter(const pinf_call *call, uint32_t element_bytes, bool depthwise) {
    const pinf_integer_filter *filter = call->params;
    int traits = check_filter(call, &filter->geometry, element_bytes, depthwise);
    if (traits < 0 || filter->rounding != PINF_ROUNDING_DOUBLE ||
        ((traits & PINF_SUB_BYTE_WEIGHTS) && filter->weight_zero_point)) {
        return PINF_ERROR_MALFORMED;
    }
    traits |= filter->weight_zero_point ? PINF_WEIGHT_OFFSET : 0;
    return traits | (filter->greatest_shift > -2 ? PINF_LARGE_SCALE : 0);
}

int pinf_check_conv_i8(const pinf_call *call) {
    return check_integer_filter(call, 1, false);
}

int pinf_check_depthwise_i8(const pinf_call *call) {
    return check_integer_filter(call, 1, true);
}

int pinf_check_conv_i16(const pinf_call *call) {
    return check_integer_filter(call, 2, false);
}

int pinf_check_depthwise_i16(const pinf_call *call) {
    return check_integer_filter(call, 2, true);
}

int pinf_check_conv_f32(const pinf_call *call) {
    return check_filter(call, call->params, sizeof(float), false);
}

int pinf_check_depthwise_f32(const pinf_call *call) {
    return check_filter(call, call->params, sizeof(float), true);
}
