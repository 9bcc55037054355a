/* Transposes, slices, broadcasts and constant padding. */
#include "../walk.h"

static bool copy_fits(const pinf_call *call, const pinf_copy_walk *walk) {
    return pinf_has_operands(call, 1, 1) &&
           pinf_walk_fits(call, &walk->loops, walk->strides, 0, walk->run_bytes, 1) &&
           pinf_walk_fits(call, &walk->loops, walk->strides, 1, walk->run_bytes, 1);
}

PINF_INLINE void copy_runs(const pinf_tile *tile, size_t bytes) {
    const ptrdiff_t from_step = pinf_tile_step(tile, 0), to_step = pinf_tile_step(tile, 1);
    const ptrdiff_t count = (ptrdiff_t)tile->count;
    for (uint32_t line = 0; line < tile->lines; line++) {
        const uint8_t *from = pinf_tile_line(tile, 0, line);
        uint8_t *to = pinf_tile_line(tile, 1, line);
        ptrdiff_t x = 0;
        for (; bytes <= 4 && x + 4 <= count; x += 4) {
            for (ptrdiff_t next = x; next < x + 4; next++) {
                pinf_move(to + next * to_step, from + next * from_step, bytes);
            }
        }
        for (; x < count; x++) {
            pinf_move(to + x * to_step, from + x * from_step, bytes);
        }
    }
}

static void copy_tile(const pinf_tile *tile) {
    const size_t bytes = ((const pinf_copy_walk *)tile->params)->run_bytes;
    if (bytes == 1) {
        copy_runs(tile, 1);
    } else if (bytes == 4) {
        copy_runs(tile, 4);
    } else {
        copy_runs(tile, bytes);
    }
}

int pinf_check_copy(const pinf_call *call) {
    return pinf_verdict(copy_fits(call, call->params));
}

int pinf_copy_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_copy_walk *walk = call->params;
    return pinf_each_tile(call, window, &walk->loops, walk->strides, copy_tile);
}

int pinf_check_pad(const pinf_call *call) {
    return pinf_verdict(copy_fits(call, call->params) && call->operands[1].rows == call->op->rows);
}

/* Each copy doubles what is filled. */
static void fill(uint8_t *row, uint32_t bytes, const uint8_t *pattern, uint32_t pattern_bytes) {
    memcpy(row, pattern, pinf_min(pattern_bytes, bytes));
    for (uint32_t filled = pattern_bytes; filled < bytes; filled *= 2) {
        memcpy(row + filled, row, pinf_min(filled, bytes - filled));
    }
}

int pinf_pad_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_pad_params *pad = call->params;
    const pinf_strides *strides = pad->walk.strides;
    const pinf_operand *output = &call->operands[1];
    pinf_window row = *window;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        fill(pinf_row(output, y), output->row_bytes, pad->fill, sizeof pad->fill);
        if ((uint32_t)strides[0].first_row + y * strides[0].row_step < call->operands[0].rows) {
            row.row_begin = y;
            row.row_end = y + 1;
            pinf_each_tile(call, &row, &pad->walk.loops, strides, copy_tile);
        }
    }
    return PINF_OK;
}
