/* Maintenance of a Cortex-M's data cache, by address. Other CPUs have nothing to do here. */
#include "blob.h"

#define CONFIGURATION_AND_CONTROL 0xE000ED14u
#define INVALIDATE_BY_ADDRESS 0xE000EF5Cu
#define CLEAN_BY_ADDRESS 0xE000EF68u
#define DATA_CACHE_ENABLED (1u << 16)

static void each_line(uintptr_t operation, const void *data, size_t bytes) {
#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
    __asm__ volatile("dsb" ::: "memory");
    if (*(volatile uint32_t *)CONFIGURATION_AND_CONTROL & DATA_CACHE_ENABLED) {
        const uintptr_t end = (uintptr_t)data + bytes;
        uintptr_t line = (uintptr_t)data & ~(uintptr_t)(PINF_ETHOS_U_CACHE_LINE - 1);
        for (; line < end; line += PINF_ETHOS_U_CACHE_LINE) {
            *(volatile uint32_t *)operation = line;
        }
        __asm__ volatile("dsb\n isb" ::: "memory");
    }
#else
    (void)operation, (void)data, (void)bytes;
#endif
}

__attribute__((weak)) void pinf_ethos_u_clean(const void *data, size_t bytes) {
    each_line(CLEAN_BY_ADDRESS, data, bytes);
}

__attribute__((weak)) void pinf_ethos_u_invalidate(void *data, size_t bytes) {
    each_line(INVALIDATE_BY_ADDRESS, data, bytes);
}
