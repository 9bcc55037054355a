/* Which extensions this CPU has, as the OS reports them. The OS's functions are declared here, so
 * that a build needs no headers of its C library. */
#include "../neon/cpu.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The i8mm kernels leave some work to the dotprod ones. */
static uint32_t features(bool dotprod, bool i8mm) {
    return PINF_NEON | (dotprod ? PINF_DOTPROD : 0) | (dotprod && i8mm ? PINF_I8MM : 0);
}

#if defined(__linux__)

unsigned long getauxval(unsigned long type);

enum { CAPABILITIES = 16, MORE_CAPABILITIES = 26, HAS_DOTPROD = 1 << 20, HAS_I8MM = 1 << 13 };

uint32_t pinf_cpu_features(void) {
    return features(getauxval(CAPABILITIES) & HAS_DOTPROD, getauxval(MORE_CAPABILITIES) & HAS_I8MM);
}

#elif defined(__APPLE__)

int sysctlbyname(const char *name, void *value, size_t *bytes, void *update, size_t update_bytes);

static bool has(const char *name) {
    int value = 0;
    size_t bytes = sizeof value;
    return sysctlbyname(name, &value, &bytes, NULL, 0) == 0 && value;
}

uint32_t pinf_cpu_features(void) {
    return features(has("hw.optional.arm.FEAT_DotProd"), has("hw.optional.arm.FEAT_I8MM"));
}

#elif defined(_WIN32)

__declspec(dllimport) int IsProcessorFeaturePresent(unsigned long feature);

/* A CPU with SVE's i8mm has NEON's too. A number that Windows does not know gives false. */
enum { HAS_DOTPROD = 43, HAS_SVE_I8MM = 57, HAS_I8MM = 66 };

uint32_t pinf_cpu_features(void) {
    return features(IsProcessorFeaturePresent(HAS_DOTPROD),
                    IsProcessorFeaturePresent(HAS_I8MM) || IsProcessorFeaturePresent(HAS_SVE_I8MM));
}

#else

uint32_t pinf_cpu_features(void) {
    return features(false, false);
}

#endif
