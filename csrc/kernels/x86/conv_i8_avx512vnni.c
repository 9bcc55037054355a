/* conv_i8_vnni.h in the EVEX encoding of AVX-512 VNNI, at 256 bits. */
#if !defined(PINF_DOT) && defined(PINF_ASSEMBLES_VNNI)
#define PINF_DOT "vpdpbusd"
#endif

#ifdef PINF_DOT
#include "conv_i8_vnni.h"
#else
#include "../filter.h"
pinf_compute pinf_conv_i8_6x16_avx2;
#define convolve(call, window, fields) pinf_conv_i8_6x16_avx2(call, window)
#endif

int pinf_conv_i8_6x16_avx512vnni(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, NULL);
}
