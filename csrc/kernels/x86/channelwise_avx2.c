/* The portable loops of a transformer's sums and norms, built for AVX2: they need its 32-bit
 * multiplies, minima and maxima. */
#include "../portable/channelwise_loops.h"

int pinf_channel_sum_avx2(const pinf_call *call, const pinf_window *window) {
    const pinf_channel_sum_params *sum = call->params;
    return pinf_each_column(call, window, sum->element_bytes, pinf_sum_channels);
}

int pinf_channel_norm_avx2(const pinf_call *call, const pinf_window *window) {
    const pinf_channel_norm_params *norm = call->params;
    return pinf_each_column(call, window, norm->element_bytes, pinf_normalize_channels);
}
