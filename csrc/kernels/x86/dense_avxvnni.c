/* dense_grouped.h in the VEX encoding of AVX-VNNI. */
#if !defined(PINF_DOT) && defined(PINF_ASSEMBLES_VNNI)
#define PINF_DOT "%{vex%} vpdpbusd"
#endif

#ifdef PINF_DOT
#include "dense_grouped.h"
#else
#include "../dense.h"
pinf_compute pinf_dense_grouped_4x16_avx2;
#define multiply_window pinf_dense_grouped_4x16_avx2
#endif

int pinf_dense_grouped_4x16_avxvnni(const pinf_call *call, const pinf_window *window) {
    return multiply_window(call, window);
}
