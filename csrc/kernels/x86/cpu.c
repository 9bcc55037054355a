/* Which extensions this CPU has, and the OS saves the registers of. */
#include "cpu.h"

#include <cpuid.h>
#include <stdint.h>

enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xE6, LEAF_7_1_AVX_VNNI = 1 << 4 };

static int has(uint32_t bits, uint32_t wanted) {
    return (bits & wanted) == wanted;
}

uint32_t pinf_cpu_features(void) {
    unsigned a, b, c, d, saved, saved_high;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !has(c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C)) {
        return 0;
    }
    __asm__("xgetbv" : "=a"(saved), "=d"(saved_high) : "c"(0));
    if (!has(saved, SAVES_YMM) || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || !has(b, bit_AVX2)) {
        return 0;
    }
    uint32_t features = PINF_AVX2;
    if (has(saved, SAVES_ZMM) && has(b, bit_AVX512F | bit_AVX512VL) && has(c, bit_AVX512VNNI)) {
        features |= PINF_AVX512_VNNI;
    }
    if (a >= 1 && __get_cpuid_count(7, 1, &a, &b, &c, &d) && has(a, LEAF_7_1_AVX_VNNI)) {
        features |= PINF_AVX_VNNI;
    }
    return features;
}
