#include "dense_grouped.h"

int pinf_dense_grouped_4x16_rvv(const pinf_call *call, const pinf_window *window) {
    return has_long_vectors() ? pinf_dense_grouped_long(call, window)
                              : multiply_window(call, window);
}
