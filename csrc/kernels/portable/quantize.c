/* Between floats and integers on a grid. */
#include "span_loops.h"

static bool grids_fit(const pinf_call *call, const pinf_grids *grids, uint32_t widest) {
    return pinf_is_integer(grids->type, widest) && grids->run && grids->count &&
           pinf_has_table(call, (uint64_t)grids->count * sizeof(pinf_grid_entry));
}

int pinf_check_quantize(const pinf_call *call) {
    const pinf_grids *grids = &((const pinf_quantize_params *)call->params)->grids;
    return grids_fit(call, grids, 2) ? pinf_check_spans(call, 4, pinf_element_bytes(grids->type))
                                     : PINF_ERROR_MALFORMED;
}

int pinf_quantize_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, pinf_quantize_span);
}

int pinf_check_dequantize(const pinf_call *call) {
    const pinf_grids *grids = call->params;
    return grids_fit(call, grids, 4) ? pinf_check_spans(call, pinf_element_bytes(grids->type), 4)
                                     : PINF_ERROR_MALFORMED;
}

PINF_INLINE void dequantize_from(const pinf_span *span, uint32_t type) {
    const void *input = span->input;
    float *output = span->output;
    for (size_t begin = 0, end; begin < span->count; begin = end) {
        const pinf_grid_entry grid = pinf_grid_at(span, span->params, begin, &end);
        PINF_ELEMENTWISE
        for (size_t i = begin; i < end; i++) {
            int32_t steps = pinf_wrapping_subtract(pinf_load(type, input, i), grid.zero_point);
            output[i] = (float)steps * grid.scale;
        }
    }
}

static void dequantize(const pinf_span *span) {
    const uint32_t type = ((const pinf_grids *)span->params)->type;
    if (type == PINF_ELEMENT_TYPE_INT8) {
        dequantize_from(span, PINF_ELEMENT_TYPE_INT8);
    } else if (type == PINF_ELEMENT_TYPE_UINT8) {
        dequantize_from(span, PINF_ELEMENT_TYPE_UINT8);
    } else {
        dequantize_from(span, type);
    }
}

int pinf_dequantize_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, dequantize);
}
