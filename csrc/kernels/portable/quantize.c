/* Between floats and integers on a grid. */
#include "../span.h"
#include "float_math.h"

static bool grids_fit(const pinf_call *call, const pinf_grids *grids, uint32_t widest) {
    return pinf_is_integer(grids->type, widest) && grids->run && grids->count &&
           pinf_has_table(call, (uint64_t)grids->count * sizeof(pinf_grid_entry));
}

/* The grid of the span's element `at`, and where the elements that share it end. */
static pinf_grid_entry grid_at(const pinf_span *span, const pinf_grids *grids, size_t at,
                               size_t *end) {
    size_t flat = span->first + at;
    size_t rest = grids->run - flat % grids->run;
    *end = rest < span->count - at ? at + rest : span->count;
    return ((const pinf_grid_entry *)span->table)[flat / grids->run % grids->count];
}

int pinf_check_quantize(const pinf_call *call) {
    const pinf_grids *grids = &((const pinf_quantize_params *)call->params)->grids;
    return grids_fit(call, grids, 2) ? pinf_check_spans(call, 4, pinf_element_bytes(grids->type))
                                     : PINF_ERROR_MALFORMED;
}

PINF_INLINE void quantize_to(const pinf_span *span, uint32_t bytes, bool half_even) {
    const pinf_grids *grids = &((const pinf_quantize_params *)span->params)->grids;
    const float *input = span->input;
    void *output = span->output;
    for (size_t begin = 0, end; begin < span->count; begin = end) {
        const pinf_grid_entry grid = grid_at(span, grids, begin, &end);
        const int32_t zero_point = pinf_clamp(grid.zero_point, -65536, 65536);
        const float low = (float)(pinf_lowest(grids->type) - zero_point);
        const float high = (float)(pinf_highest(grids->type) - zero_point);
        PINF_ELEMENTWISE
        for (size_t i = begin; i < end; i++) {
            float ratio = input[i] / grid.scale;
            ratio = pinf_clip(pinf_choose(ratio == ratio, ratio, 0.0f), low, high);
            /* With exactly a half added, the float just below a half would round up too. */
            float nearest =
                half_even ? pinf_round(ratio) : ratio + pinf_copy_sign(0.49999997f, ratio);
            pinf_store(bytes, output, i, (int32_t)nearest + zero_point);
        }
    }
}

static void quantize(const pinf_span *span) {
    const pinf_quantize_params *params = span->params;
    if (pinf_element_bytes(params->grids.type) == 2) {
        quantize_to(span, 2, params->half_even);
    } else if (params->half_even) {
        quantize_to(span, 1, true);
    } else {
        quantize_to(span, 1, false);
    }
}

int pinf_quantize_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, quantize);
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
        const pinf_grid_entry grid = grid_at(span, span->params, begin, &end);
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
