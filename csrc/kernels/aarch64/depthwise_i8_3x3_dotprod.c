/* 3x3 int8 depthwise convolution with SDOT, 16 channels at a time. Zips put a column's three rows
 * in one 32-bit lane, so an output is three SDOTs for four channels instead of nine multiplies. */
#include "../neon/requantize.h"

enum { CHANNELS = 16 };

typedef struct {
    int8x16_t quarters[4];
} column;

PINF_INLINE column interleave(int8x16_t top, int8x16_t middle, int8x16_t bottom, int8x16_t fourth) {
    const int8x16_t even_low = vzip1q_s8(top, bottom), even_high = vzip2q_s8(top, bottom);
    const int8x16_t odd_low = vzip1q_s8(middle, fourth), odd_high = vzip2q_s8(middle, fourth);
    return (column){{vzip1q_s8(even_low, odd_low), vzip2q_s8(even_low, odd_low),
                     vzip1q_s8(even_high, odd_high), vzip2q_s8(even_high, odd_high)}};
}

/* The fourth byte of a lane meets a weight of zero. */
PINF_INLINE column load_column(const uint8_t *top, const uint8_t *middle, const uint8_t *bottom) {
    const int8x16_t centre = load_bytes(middle);
    return interleave(load_bytes(top), centre, load_bytes(bottom), centre);
}

PINF_INLINE column load_weight_column(const uint8_t *top, size_t apart, int16_t zero_point) {
    (void)zero_point;
    return interleave(load_bytes(top), load_bytes(top + apart), load_bytes(top + 2 * apart),
                      vdupq_n_s8(0));
}

PINF_INLINE void add_column(sum_row sums, column values, column weights) {
    UNROLLED
    for (int i = 0; i < 4; i++) {
        sums[i] = vdotq_s32(sums[i], values.quarters[i], weights.quarters[i]);
    }
}

#include "depthwise_i8_3x3.h"

int pinf_depthwise_i8_3x3_dotprod(const pinf_call *call, const pinf_window *window) {
    return depthwise_3x3(call, window);
}
