/* A transformer's float kernels. On AArch64, the compiler gives the portable gate and the storing
 * of keys NEON too. */
#include "lanes.h"

#include "../attend_tiles.h"
#include "../norm_lanes.h"

int pinf_attend_f32_neon(const pinf_call *call, const pinf_window *window) {
    return attend(call, window);
}

int pinf_norm_f32_neon(const pinf_call *call, const pinf_window *window) {
    return pinf_each_line(call, window, normalize_line);
}
