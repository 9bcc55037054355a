/* The library's kernel table: the tuned kernels of this architecture, then the portable ones.
 * The build names the architecture's list in PINF_TUNED_KERNELS, and its folder's cpu.c
 * defines pinf_cpu_features. */
#include "../core/kernel.h"

#ifdef PINF_TUNED_KERNELS
#define PINF_KERNEL(function, ...) pinf_compute function;
#include PINF_TUNED_KERNELS
#undef PINF_KERNEL
uint32_t pinf_cpu_features(void);
#else
#define pinf_cpu_features NULL
#endif

#define PINF_KERNEL PINF_KERNEL_ROW
#define PORTABLE_KERNEL(opcode, name, bytes) PINF_PORTABLE_ROW(name)

static const pinf_kernel kernels[] = {
#ifdef PINF_TUNED_KERNELS
#include PINF_TUNED_KERNELS
#endif
    PINF_OPERATIONS(PORTABLE_KERNEL)};

enum { KERNEL_COUNT = sizeof kernels / sizeof kernels[0] };
typedef char an_index_fits_a_byte[KERNEL_COUNT <= 256 ? 1 : -1];

const pinf_kernel_table pinf_builtin_kernels = {kernels, KERNEL_COUNT, pinf_cpu_features};
