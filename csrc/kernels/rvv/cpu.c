/* Whether this CPU has V 1.0, and Linux lets the process use it. */
#include "cpu.h"

#include <stdint.h>
#include <sys/auxv.h>

/* Some vendors' kernels report the 0.7.1 draft as V. It takes this type for an illegal one, which
 * sets the top bit of vtype. */
static int is_ratified(void) {
    long type;
    __asm__ volatile(".option push\n"
                     ".option arch, +v\n"
                     "vsetvli %0, zero, e8, m1, ta, ma\n"
                     "csrr %0, vtype\n"
                     ".option pop"
                     : "=r"(type));
    return type >= 0;
}

uint32_t pinf_cpu_features(void) {
    return (getauxval(AT_HWCAP) >> ('V' - 'A') & 1) && is_ratified() ? PINF_RVV : 0;
}
