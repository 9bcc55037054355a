#include "../walk.h"

bool pinf_walk_fits(const pinf_call *call, const pinf_loops *loops, const pinf_strides *strides,
                    uint32_t operand, uint32_t bytes, uint32_t alignment) {
    const uint32_t row_bytes = call->operands[operand].row_bytes;
    const pinf_strides *own = &strides[operand];
    uint32_t back = own->offset, forth = row_bytes - bytes - own->offset;
    uint32_t low_bits = row_bytes | own->offset, row_work = bytes;
    if (bytes == 0 || bytes > row_bytes || own->offset > row_bytes - bytes) {
        return false;
    }
    for (uint32_t loop = 0; loop < PINF_FORMAT_MAX_RANK; loop++) {
        const uint32_t step = (uint32_t)own->steps[loop], length = loops->lengths[loop];
        const bool backwards = own->steps[loop] < 0;
        uint32_t *room = backwards ? &back : &forth;
        uint32_t travel = pinf_times(backwards ? 0 - step : step, length - 1);
        if (length == 0 || travel > *room) {
            return false;
        }
        *room -= travel;
        low_bits |= step;
        row_work = loop < 2 ? row_work : pinf_times(row_work, length);
    }
    /* Loops that write more than the output holds would only spin. */
    return (low_bits & (alignment - 1)) == 0 &&
           pinf_times(loops->lengths[0], loops->lengths[1]) == call->op->rows &&
           (operand < call->op->input_count || row_work <= row_bytes);
}

bool pinf_binary_walk_fits(const pinf_call *call, const pinf_binary_walk *walk) {
    const uint32_t input_bytes = pinf_element_bytes(walk->type);
    const uint32_t output_bytes = pinf_is_comparison(walk->function) ? 1 : input_bytes;
    bool sound = pinf_has_operands(call, 2, 1) &&
                 (walk->strides[0].steps[PINF_LAST_LOOP] || walk->strides[1].steps[PINF_LAST_LOOP]);
    for (uint32_t i = 0; sound && i < 3; i++) {
        const uint32_t bytes = i < 2 ? input_bytes : output_bytes;
        const uint32_t step = (uint32_t)walk->strides[i].steps[PINF_LAST_LOOP];
        sound = (step == bytes || (step == 0 && i < 2)) &&
                pinf_walk_fits(call, &walk->loops, walk->strides, i, bytes, bytes);
    }
    return sound;
}

/* Counts through the loops between the rows and the tile. False after the last position. */
static bool advance(pinf_tile *tile, uint32_t operands, const pinf_loops *loops,
                    uint32_t *position) {
    for (uint32_t loop = PINF_LINE_LOOP - 1; loop >= 2; loop--) {
        if (loops->lengths[loop] == 1) {
            continue;
        }
        const bool wraps = position[loop] + 1 == loops->lengths[loop];
        const ptrdiff_t move = wraps ? -(ptrdiff_t)position[loop] : 1;
        position[loop] += (uint32_t)move;
        for (uint32_t i = 0; i < operands; i++) {
            tile->data[i] += move * tile->strides[i].steps[loop];
        }
        if (!wraps) {
            return true;
        }
    }
    return false;
}

int pinf_each_tile(const pinf_call *call, const pinf_window *window, const pinf_loops *loops,
                   const pinf_strides *strides, pinf_tile_function *function) {
    const uint32_t operands = call->op->input_count + 1u;
    const uint32_t *lengths = loops->lengths;
    uint32_t position[PINF_LINE_LOOP] = {0};
    pinf_tile tile = {
        call->params, strides, {NULL}, lengths[PINF_LINE_LOOP], lengths[PINF_LAST_LOOP]};
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        const ptrdiff_t outer = (ptrdiff_t)(y / lengths[1]), inner = (ptrdiff_t)(y % lengths[1]);
        for (uint32_t i = 0; i < operands; i++) {
            const pinf_strides *own = &strides[i];
            uint8_t *row =
                pinf_row(&call->operands[i], (uint32_t)own->first_row + y * own->row_step);
            tile.data[i] = row + own->offset + outer * own->steps[0] + inner * own->steps[1];
        }
        do {
            function(&tile);
        } while (advance(&tile, operands, loops, position));
    }
    return PINF_OK;
}
