/* conv_i8_vnni.h, in the VEX encoding of AVX-VNNI. */
#include "conv_i8_vnni.h"

int pinf_conv_i8_6x16_avxvnni(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window);
}
