/* TFLite's 16-bit sigmoid and tanh. `table` holds sigmoid(i / 24) for 256 values of i, `x` is in
 * units of 1 / (3 * 4096), and results have 15 fraction bits. Any table and any x are safe.
 */
#ifndef PINF_SIGMOID16_H
#define PINF_SIGMOID16_H

#include <stdint.h>

static inline int32_t pinf_sigmoid16_upper(const uint16_t *table, int32_t x, unsigned bits,
                                           int32_t limit) {
    uint32_t magnitude = x < 0 ? 0u - (uint32_t)x : (uint32_t)x;
    uint32_t index = magnitude >> bits;
    if (index >= 255) {
        return limit;
    }
    int32_t lower = table[index];
    return (lower << bits) + (int32_t)(magnitude - (index << bits)) * (table[index + 1] - lower);
}

static inline int16_t pinf_sigmoid16(const uint16_t *table, int32_t x) {
    int32_t upper = pinf_sigmoid16_upper(table, x, 9, 0x7fff << 10);
    return (int16_t)((x >= 0 ? upper + 512 : (1 << 25) - upper + 511) >> 10);
}

static inline int16_t pinf_tanh16(const uint16_t *table, int32_t x) {
    int32_t upper = pinf_sigmoid16_upper(table, x, 8, 0xffff << 8) - (1 << 23);
    return (int16_t)((x >= 0 ? upper + 128 : 127 - upper) >> 8);
}

#endif
