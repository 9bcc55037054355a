/* A transformer's float kernels, built for V. */
#include "float_lanes.h"

#include "../attend_tiles.h"
#include "../gate_lanes.h"
#include "../norm_lanes.h"
#include "../portable/store_keys_loops.h"

int pinf_attend_f32_rvv(const pinf_call *call, const pinf_window *window) {
    return has_long_vectors() ? pinf_attend_f32_long(call, window) : attend(call, window);
}

int pinf_norm_f32_rvv(const pinf_call *call, const pinf_window *window) {
    return pinf_each_line(call, window, normalize_line);
}

int pinf_store_keys_f32_rvv(const pinf_call *call, const pinf_window *window) {
    return pinf_store_keys(call, window);
}

int pinf_gate_f32_rvv(const pinf_call *call, const pinf_window *window) {
    return gate(call, window);
}
