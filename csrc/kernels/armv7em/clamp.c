/* Narrowing a kernel's saturated output to its clamp, four bytes at a time. */
#include "dsp.h"

void pinf_dsp_clamp_run(int8_t *values, uint32_t count, int32_t low, int32_t high) {
    uint32_t lows = pinf_repeat_byte(low), highs = pinf_repeat_byte(high);
    for (; count >= 4; count -= 4, values += 4) {
        pinf_store_word(values, pinf_clamp_bytes(pinf_load_word(values), lows, highs));
    }
    for (; count; count--, values++) {
        *values = (int8_t)pinf_clamp(*values, low, high);
    }
}

void pinf_dsp_clamp_window(const pinf_call *call, const pinf_window *window, int32_t low,
                           int32_t high) {
    uint32_t channels = call->op->channels, count = window->channel_end - window->channel_begin;
    uint32_t columns = count == channels ? window->column_end - window->column_begin : 1;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        int8_t *row = pinf_row(&call->operands[call->op->input_count], y);
        for (uint32_t x = window->column_begin; x < window->column_end; x += columns) {
            pinf_dsp_clamp_run(row + x * channels + window->channel_begin, columns * count, low,
                               high);
        }
    }
}
