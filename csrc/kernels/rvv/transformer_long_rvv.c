/* Attention and float matrices, for vectors of 256 bits or more. */
#define LONG_VECTORS
#include "float_lanes.h"

#include "../attend_tiles.h"
#include "../dense_lanes.h"

int pinf_attend_f32_long(const pinf_call *call, const pinf_window *window) {
    return attend(call, window);
}

int pinf_dense_f32_long(const pinf_call *call, const pinf_window *window) {
    return pinf_each_dense_tile(call, window, LANES_TILE_ROWS, NULL, multiply_floats);
}
