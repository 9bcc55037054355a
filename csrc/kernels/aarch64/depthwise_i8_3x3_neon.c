/* 3x3 int8 depthwise convolution with no dot product, 8 channels at a time: nine registers of
 * 16-bit weights, less their zero point, and nine of widened inputs. */
#include "../neon/requantize.h"

enum { CHANNELS = 8 };

typedef struct {
    int16x8_t rows[3];
} column;

PINF_INLINE int16x8_t load_widened(const uint8_t *from) {
    return vmovl_s8(vld1_s8((const int8_t *)from));
}

PINF_INLINE column load_column(const uint8_t *top, const uint8_t *middle, const uint8_t *bottom) {
    return (column){{load_widened(top), load_widened(middle), load_widened(bottom)}};
}

PINF_INLINE column load_weight_column(const uint8_t *top, size_t apart, int16_t zero_point) {
    column weights = load_column(top, top + apart, top + 2 * apart);
    UNROLLED
    for (int row = 0; row < 3; row++) {
        weights.rows[row] = vsubq_s16(weights.rows[row], vdupq_n_s16(zero_point));
    }
    return weights;
}

PINF_INLINE void add_column(sum_row sums, column values, column weights) {
    UNROLLED
    for (int row = 0; row < 3; row++) {
        sums[0] = add_low_products(sums[0], values.rows[row], weights.rows[row]);
        sums[1] = add_high_products(sums[1], values.rows[row], weights.rows[row]);
    }
}

#include "depthwise_i8_3x3.h"

int pinf_depthwise_i8_3x3_neon(const pinf_call *call, const pinf_window *window) {
    return depthwise_3x3(call, window);
}
