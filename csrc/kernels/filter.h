/* What the convolution and pooling kernels of every ISA share: windows and panels.
 *
 * Operand 0 is the input and operand 1 the output. With T = panel_channels, an int8 panel is
 *     int32 bias[T], multiplier[T], shift[T];  int8 weights[depth / G][T][G]
 * where G = depth_group and depth, padded to a multiple of G, runs over rows, columns and input
 * channels (depthwise: rows and columns). Padding weights count as zero. An int16 panel has a
 * 64-bit bias, and a float panel is  float bias[T], weights[depth / G][T][G].
 *
 * conv_i8 also takes weights of B = 4 or 2 bits (op->weight_bits, PINF_SUB_BYTE_WEIGHTS):
 *     int32 bias[T], multiplier[T], shift[T];  uint8 fields[depth / (G * N)][T][G];  uint8 step[T]
 * N = 8 / B successive [T][G] blocks share one block of bytes: block j of them is in the bits
 * [j * B, (j + 1) * B), as signed fields. Depth is padded with zeros to a multiple of G * N, and
 * the weights' zero point is 0. A weight is its field times its channel's step, so the accumulator
 * is  bias + step * sum(field * input). Steps above 1 keep the bits of models that spread a narrow
 * grid over the int8 range. Every panel is padded to a multiple of 4 bytes (int16: 8). */
#ifndef PINF_FILTER_H
#define PINF_FILTER_H

#include "rescale.h"

enum { PINF_CHANNEL_HEADER_BYTES = 12, PINF_WIDE_CHANNEL_HEADER_BYTES = 16 };

PINF_INLINE uint32_t pinf_taps(const pinf_geometry *geometry) {
    return (uint32_t)geometry->rows.size * geometry->columns.size;
}

PINF_INLINE uint32_t pinf_depth(const pinf_geometry *geometry) {
    return pinf_taps(geometry) * geometry->input_channels;
}

/* The bytes that `depth` weights of one channel take in a panel. */
PINF_INLINE uint32_t pinf_channel_bytes(const pinf_operator *op, uint32_t depth) {
    return pinf_round_up((depth * op->weight_bits + 7) / 8,
                         op->depth_group * ((op->weight_bits + 7u) / 8));
}

/* The input position of a tap. In the padding it is past the end, as an unsigned number. */
PINF_INLINE uint32_t pinf_tap_position(const pinf_slide *slide, uint32_t output, uint32_t tap) {
    return output * slide->stride + tap * slide->dilation - slide->before;
}

/* The input row that a row of taps reads for output row y, or NULL in the padding. */
PINF_INLINE const uint8_t *pinf_tap_row(const pinf_operand *input, const pinf_geometry *geometry,
                                        uint32_t y, uint32_t tap) {
    uint32_t row = pinf_tap_position(&geometry->rows, y, tap);
    return row < input->rows ? pinf_row(input, row) : NULL;
}

/* The taps [begin, end) of an output that fall inside an input of `length`. */
typedef struct {
    uint32_t begin, end;
} pinf_range;

PINF_INLINE pinf_range pinf_inside_taps(const pinf_slide *slide, uint32_t output, uint32_t length) {
    pinf_range taps = {0, slide->size};
    while (taps.begin < taps.end && pinf_tap_position(slide, output, taps.begin) >= length) {
        taps.begin++;
    }
    while (taps.begin < taps.end && pinf_tap_position(slide, output, taps.end - 1) >= length) {
        taps.end--;
    }
    return taps;
}

/* Copies the window of output pixel (y, x) to `patch`, in depth order. Each byte of padding
 * becomes `fill`. */
void pinf_gather_patch(const pinf_operand *input, const pinf_geometry *geometry,
                       uint32_t element_bytes, uint32_t y, uint32_t x, int fill, void *patch);

/* Compares a window with the operands. Gives its traits or PINF_ERROR_MALFORMED. */
int pinf_check_geometry(const pinf_call *call, const pinf_geometry *geometry,
                        uint32_t element_bytes);

#endif
