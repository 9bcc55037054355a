/* Values in another element type. */
#include "../span.h"

int pinf_check_cast(const pinf_call *call) {
    const pinf_cast_params *cast = call->params;
    if (cast->input_type == cast->output_type) {
        return PINF_ERROR_MALFORMED;
    }
    return pinf_check_spans(call, pinf_element_bytes(cast->input_type),
                            pinf_element_bytes(cast->output_type));
}

static int64_t truncated(float value) {
    const float limit = 9223372036854775808.0f;
    if (value > -limit && value < limit) {
        return (int64_t)value;
    }
    return value != value ? 0 : value < 0 ? INT64_MIN : INT64_MAX;
}

static void cast(const pinf_span *span) {
    const pinf_cast_params *params = span->params;
    const uint32_t from = params->input_type, to = params->output_type;
    const bool to_bool = to == PINF_ELEMENT_TYPE_BOOL;
    for (size_t i = 0; i < span->count; i++) {
        int64_t value;
        if (from == PINF_ELEMENT_TYPE_FLOAT32) {
            float real = ((const float *)span->input)[i];
            value = to_bool ? real != 0 : truncated(real);
        } else {
            value = pinf_load_wide(from, span->input, i);
        }
        if (to == PINF_ELEMENT_TYPE_FLOAT32) {
            ((float *)span->output)[i] =
                pinf_is_signed(from) ? (float)value : (float)(uint64_t)value;
        } else {
            pinf_store(pinf_element_bytes(to), span->output, i, to_bool ? value != 0 : value);
        }
    }
}

int pinf_cast_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, cast);
}
