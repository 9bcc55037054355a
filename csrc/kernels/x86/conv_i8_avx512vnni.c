/* conv_i8_vnni.h, in the EVEX encoding of AVX-512 VNNI, at 256 bits. */
#include "conv_i8_vnni.h"

int pinf_conv_i8_6x16_avx512vnni(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window);
}
