/* Whether this CPU has NEON, as Linux and Android report it. */
#include "../neon/cpu.h"

#include <stdint.h>

/* Declared here, so that a build needs no libc headers. */
unsigned long getauxval(unsigned long type);

enum { HARDWARE_CAPABILITIES = 16, HAS_NEON = 1 << 12 };

uint32_t pinf_cpu_features(void) {
    return getauxval(HARDWARE_CAPABILITIES) & HAS_NEON ? PINF_NEON : 0;
}
