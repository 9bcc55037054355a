/* A transformer's float kernels. Storing keys stays portable, which AArch64's compilers vectorize.
 */
#include "lanes.h"

#include "../attend_tiles.h"
#include "../gate_lanes.h"
#include "../norm_lanes.h"

int pinf_attend_f32_neon(const pinf_call *call, const pinf_window *window) {
    return attend(call, window);
}

int pinf_norm_f32_neon(const pinf_call *call, const pinf_window *window) {
    return pinf_each_line(call, window, normalize_line);
}

int pinf_gate_f32_neon(const pinf_call *call, const pinf_window *window) {
    return gate(call, window);
}
