/* 3x3 depthwise convolution that slides along a row with its weights and three input columns in
 * registers, so that each input is loaded and rearranged once for a row of outputs.
 *
 * The including file supplies ELEMENT_BYTES, PANEL_CHANNELS and CHANNELS; `column`, three rows of
 * CHANNELS values, with load_column; and `channel_block`, with open_block and store_output. */

enum { BAND_BYTES = 16384 };

/* A row of outputs, for CHANNELS channels. */
typedef struct {
    const uint8_t *inputs[3]; /* the next column inside the input; a filler for a row of padding */
    size_t steps[3];
    const uint8_t *filler;
    uint8_t *output;
    size_t output_step;
} row_walk;

PINF_INLINE column next_column(row_walk *walk) {
    const column loaded = load_column(walk->inputs[0], walk->inputs[1], walk->inputs[2]);
    UNROLLED
    for (int row = 0; row < 3; row++) {
        walk->inputs[row] += walk->steps[row];
    }
    return loaded;
}

PINF_INLINE column column_or_padding(row_walk *walk, bool inside) {
    return inside ? next_column(walk) : load_column(walk->filler, walk->filler, walk->filler);
}

PINF_INLINE void emit(const channel_block *block, row_walk *walk, column left, column middle,
                      column right) {
    store_output(block, walk->output, left, middle, right);
    walk->output += walk->output_step;
}

/* `at` is the input column of the first output's first tap, and may be -1. Only the last output's
 * last tap can lie past the input. The loops are unrolled until the columns' roles come round. */
PINF_INLINE void slide(const channel_block *block, row_walk *walk, uint32_t at, uint32_t outputs,
                       uint32_t columns, const int stride) {
    const bool ends_inside = at + (outputs - 1) * stride + 2 < columns;
    column a = column_or_padding(walk, at < columns), b, c;
    if (stride == 1) {
        b = next_column(walk);
        for (; outputs > 3; outputs -= 3) {
            c = next_column(walk);
            emit(block, walk, a, b, c);
            a = next_column(walk);
            emit(block, walk, b, c, a);
            b = next_column(walk);
            emit(block, walk, c, a, b);
        }
    } else {
        for (; outputs > 2; outputs -= 2) {
            b = next_column(walk);
            c = next_column(walk);
            emit(block, walk, a, b, c);
            b = next_column(walk);
            a = next_column(walk);
            emit(block, walk, c, b, a);
        }
    }
    for (; outputs > 0; outputs--) {
        b = stride == 1 ? b : next_column(walk);
        c = column_or_padding(walk, outputs > 1 || ends_inside);
        emit(block, walk, a, b, c);
        a = stride == 1 ? b : c;
        b = c;
    }
}

PINF_INLINE void compute_band(const pinf_call *call, const pinf_window *window, uint32_t y,
                              uint32_t y_end, uint32_t channel, const int stride) {
    const pinf_geometry *geometry = call->params;
    const uint32_t index = channel - window->channel_begin;
    const uint8_t *panel =
        window->weights + (size_t)(index / PANEL_CHANNELS) * call->op->panel_bytes;
    uint8_t filler[16] __attribute__((aligned(4)));
    channel_block block;
    block.count = pinf_min(window->channel_end - channel, CHANNELS);
    open_block(&block, call->params, panel, index % PANEL_CHANNELS, filler);
    const size_t pixel_bytes = (size_t)geometry->input_channels * ELEMENT_BYTES;
    const size_t first = (size_t)channel * ELEMENT_BYTES;
    const uint32_t at = pinf_tap_position(&geometry->columns, window->column_begin, 0);
    const size_t offset = (at < geometry->input_columns ? at : 0) * pixel_bytes + first;
    for (; y < y_end; y++) {
        row_walk walk = {.filler = filler, .output_step = pixel_bytes};
        walk.output =
            (uint8_t *)pinf_row(&call->operands[1], y) + window->column_begin * pixel_bytes + first;
        UNROLLED
        for (int tap = 0; tap < 3; tap++) {
            const uint8_t *row = pinf_tap_row(&call->operands[0], geometry, y, tap);
            walk.inputs[tap] = row ? row + offset : filler;
            walk.steps[tap] = row ? pixel_bytes : 0;
        }
        slide(&block, &walk, at, window->column_end - window->column_begin, geometry->input_columns,
              stride);
    }
}

PINF_NOINLINE void compute_band_1(const pinf_call *call, const pinf_window *window, uint32_t y,
                                  uint32_t y_end, uint32_t channel) {
    compute_band(call, window, y, y_end, channel, 1);
}

PINF_NOINLINE void compute_band_2(const pinf_call *call, const pinf_window *window, uint32_t y,
                                  uint32_t y_end, uint32_t channel) {
    compute_band(call, window, y, y_end, channel, 2);
}

/* Bands of rows are few enough to stay in the cache while every block of channels passes. */
PINF_INLINE int depthwise_3x3(const pinf_call *call, const pinf_window *window) {
    const pinf_geometry *geometry = call->params;
    const uint32_t band = BAND_BYTES / call->operands[0].row_bytes / geometry->rows.stride + 1;
    for (uint32_t y = window->row_begin, end; y < window->row_end; y = end) {
        end = y + pinf_min(window->row_end - y, band);
        for (uint32_t c = window->channel_begin; c < window->channel_end; c += CHANNELS) {
            (geometry->columns.stride == 1 ? compute_band_1 : compute_band_2)(call, window, y, end,
                                                                              c);
        }
    }
    return PINF_OK;
}
