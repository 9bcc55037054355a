/* A choice between two values, element by element. */
#include "../walk.h"

int pinf_check_select(const pinf_call *call) {
    const pinf_select_params *params = call->params;
    bool sound = pinf_has_operands(call, 3, 1);
    for (uint32_t i = 0; sound && i < 4; i++) {
        const uint32_t bytes = i == 0 ? 1 : params->element_bytes;
        sound = pinf_walk_fits(call, &params->loops, params->strides, i, bytes, 1);
    }
    return pinf_verdict(sound);
}

static void select_tile(const pinf_tile *tile) {
    const size_t bytes = ((const pinf_select_params *)tile->params)->element_bytes;
    for (uint32_t line = 0; line < tile->lines; line++) {
        const uint8_t *condition = pinf_tile_line(tile, 0, line);
        const uint8_t *sources[] = {pinf_tile_line(tile, 1, line), pinf_tile_line(tile, 2, line)};
        uint8_t *output = pinf_tile_line(tile, 3, line);
        for (ptrdiff_t x = 0; x < (ptrdiff_t)tile->count; x++) {
            const uint32_t source = condition[x * pinf_tile_step(tile, 0)] == 0;
            pinf_move(output + x * pinf_tile_step(tile, 3),
                      sources[source] + x * pinf_tile_step(tile, 1 + source), bytes);
        }
    }
}

int pinf_select_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_select_params *params = call->params;
    return pinf_each_tile(call, window, &params->loops, params->strides, select_tile);
}
