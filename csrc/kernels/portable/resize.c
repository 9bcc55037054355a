/* Resampling by tables made at convert time. Their indices may be damaged, so each is bounded. */
#include "resize_loops.h"

static bool images_fit(const pinf_call *call, uint32_t input_columns, uint32_t element_bytes) {
    const pinf_operator *op = call->op;
    const uint32_t pixel_bytes = pinf_times(op->channels, element_bytes);
    return pinf_has_operands(call, 1, 1) && input_columns > 0 &&
           call->operands[0].row_bytes == pinf_times(input_columns, pixel_bytes) &&
           pinf_has_rows(&call->operands[1], op->rows, pinf_times(op->columns, pixel_bytes));
}

int pinf_check_pick_pixels(const pinf_call *call) {
    const pinf_pick_pixels_params *pick = call->params;
    const uint64_t entries = (uint64_t)call->op->rows + call->op->columns;
    return pinf_verdict(images_fit(call, pick->input_columns, 1) &&
                        pinf_has_table(call, entries * sizeof(uint32_t)));
}

int pinf_pick_pixels_portable(const pinf_call *call, const pinf_window *window) {
    const uint32_t last = ((const pinf_pick_pixels_params *)call->params)->input_columns - 1;
    const uint32_t *rows = (const void *)window->weights, *columns = rows + call->op->rows;
    const size_t bytes = call->op->channels;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        const uint8_t *from = pinf_row(&call->operands[0], rows[y]);
        uint8_t *to = pinf_row(&call->operands[1], y);
        for (uint32_t x = window->column_begin; x < window->column_end; x++) {
            pinf_move(to + x * bytes, from + pinf_min(columns[x], last) * bytes, bytes);
        }
    }
    return PINF_OK;
}

static bool taps_fit(const pinf_call *call, const pinf_resampling *resampling, uint32_t bytes) {
    const uint64_t taps = (uint64_t)call->op->rows * resampling->row_taps +
                          (uint64_t)call->op->columns * resampling->column_taps;
    return resampling->row_taps && resampling->column_taps &&
           images_fit(call, resampling->input_columns, bytes) &&
           pinf_has_table(call, taps * sizeof(pinf_tap));
}

/* One output pixel and the taps that make it. */
typedef struct {
    const pinf_call *call;
    const pinf_tap *rows, *columns;
    void *output;
    size_t bytes;
} pixel;

PINF_INLINE const void *source(const pixel *target, uint32_t row, uint32_t column) {
    const pinf_resampling *resampling = target->call->params;
    const uint8_t *data = pinf_row(&target->call->operands[0], target->rows[row].index);
    return data +
           pinf_min(target->columns[column].index, resampling->input_columns - 1) * target->bytes;
}

PINF_INLINE int each_pixel(const pinf_call *call, const pinf_window *window,
                           void (*blend)(const pixel *)) {
    const pinf_resampling *resampling = call->params;
    const pinf_tap *rows = (const void *)window->weights;
    const pinf_tap *columns = rows + (size_t)call->op->rows * resampling->row_taps;
    pixel target = {call, NULL, NULL, NULL, call->operands[1].row_bytes / call->op->columns};
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        uint8_t *row = pinf_row(&call->operands[1], y);
        target.rows = rows + (size_t)y * resampling->row_taps;
        for (size_t x = window->column_begin; x < window->column_end; x++) {
            target.columns = columns + x * resampling->column_taps;
            target.output = row + x * target.bytes;
            blend(&target);
        }
    }
    return PINF_OK;
}

int pinf_check_resize_f32(const pinf_call *call) {
    return pinf_verdict(taps_fit(call, call->params, sizeof(float)));
}

static void blend_floats(const pixel *target) {
    const pinf_resampling *resampling = target->call->params;
    const size_t channels = target->call->op->channels;
    float *output = target->output;
    memset(output, 0, target->bytes);
    for (uint32_t row = 0; row < resampling->row_taps; row++) {
        for (uint32_t column = 0; column < resampling->column_taps; column++) {
            const float weight =
                target->rows[row].weight.real * target->columns[column].weight.real;
            const float *input = source(target, row, column);
            PINF_ELEMENTWISE
            for (size_t c = 0; c < channels; c++) {
                output[c] += weight * input[c];
            }
        }
    }
}

int pinf_resize_f32_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_is_bilinear(call->params) ? pinf_bilinear(call, window, sizeof(float))
                                          : each_pixel(call, window, blend_floats);
}

int pinf_check_resize_integer(const pinf_call *call) {
    const pinf_resize_integer_params *resize = call->params;
    return pinf_verdict(resize->weight_bits >= 1 && resize->weight_bits <= 20 &&
                        pinf_is_integer(resize->type, 2) &&
                        taps_fit(call, &resize->resampling, pinf_element_bytes(resize->type)));
}

static void blend_integers(const pixel *target) {
    const pinf_resize_integer_params *resize = target->call->params;
    const uint32_t type = resize->type, bits = 2u * resize->weight_bits;
    for (size_t c = 0; c < target->call->op->channels; c++) {
        uint64_t sum = 0;
        for (uint32_t row = 0; row < resize->resampling.row_taps; row++) {
            for (uint32_t column = 0; column < resize->resampling.column_taps; column++) {
                int64_t weight =
                    (int64_t)target->rows[row].weight.fixed * target->columns[column].weight.fixed;
                sum += (uint64_t)weight * (uint64_t)pinf_load(type, source(target, row, column), c);
            }
        }
        const int32_t value =
            (int32_t)((int64_t)(sum + ((uint64_t)1 << (bits - 1)) - (sum >> 63)) >> bits);
        pinf_store(pinf_element_bytes(type), target->output, c,
                   pinf_clamp(value, pinf_lowest(type), pinf_highest(type)));
    }
}

int pinf_resize_integer_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_is_bilinear_i8(call->params) ? pinf_bilinear(call, window, 1)
                                             : each_pixel(call, window, blend_integers);
}
