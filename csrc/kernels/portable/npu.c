/* Table rows for a partition's two operators. core/partitions.c checks them and core/npu.c runs
 * them, so only a file that hides its partitions gets as far as these kernels. */
#include "../../core/kernel.h"

int pinf_check_npu_start(const pinf_call *call) {
    (void)call;
    return 0;
}

int pinf_check_npu_wait(const pinf_call *call) {
    (void)call;
    return 0;
}

int pinf_npu_start_portable(const pinf_call *call, const pinf_window *window) {
    (void)call, (void)window;
    return PINF_ERROR_MALFORMED;
}

int pinf_npu_wait_portable(const pinf_call *call, const pinf_window *window) {
    (void)call, (void)window;
    return PINF_ERROR_MALFORMED;
}
