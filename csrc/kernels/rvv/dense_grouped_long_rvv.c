#define LONG_VECTORS
#include "dense_grouped.h"

int pinf_dense_grouped_long(const pinf_call *call, const pinf_window *window) {
    return multiply_window(call, window);
}
