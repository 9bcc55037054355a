/* The kernels whose plain C, in ../scalar, serves this core as it is. */
#include "../scalar/add.h"
#include "../scalar/depthwise.h"
#include "../scalar/mean.h"
#include "../scalar/pool.h"

int pinf_depthwise_i8_thumb(const pinf_call *call, const pinf_window *window) {
    return pinf_scalar_depthwise(call, window);
}

int pinf_add_i8_thumb(const pinf_call *call, const pinf_window *window) {
    return pinf_scalar_add(call, window);
}

int pinf_mean_i8_thumb(const pinf_call *call, const pinf_window *window) {
    return pinf_scalar_mean(call, window);
}

int pinf_max_pool_i8_thumb(const pinf_call *call, const pinf_window *window) {
    return pinf_scalar_pool(call, window, pinf_max_pixel);
}

int pinf_average_pool_i8_thumb(const pinf_call *call, const pinf_window *window) {
    return pinf_scalar_pool(call, window, pinf_average_pixel);
}
