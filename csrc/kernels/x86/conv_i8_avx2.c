/* int8 convolution with vpmaddwd, which never saturates. A tile is 6 pixels by 16 channels:
 * 12 accumulators, 2 weight vectors, a broadcast and a product fill the 16 registers.
 *
 * A weight vector is 8 channels by 4 depths. Shifting its words gives depths 1 and 3 as 16-bit
 * pairs, and shifting a load from one byte earlier gives 0 and 2; patches are packed to match.
 * That is 26 vector operations for 192 products, on four pipes. */
#include "conv_i8_pairs.h"

enum { NARROW = 0 };

// clang-format off
#define MULTIPLY_PAIR(odd) FOR_ROW(0,                                                              \
    "vmovdqu 95+" #odd "(%[weights]), %%ymm0\n"                                                    \
    "vpsraw $8, %%ymm0, %%ymm0\n",                                                                 \
    "vmovdqu 95+" #odd "(%[weights],%[apart]), %%ymm1\n"                                           \
    "vpsraw $8, %%ymm1, %%ymm1\n")                                                                 \
    EACH_ROW(MULTIPLY_ROW, odd)

#define PREPARE ""
#define MULTIPLY_GROUP MULTIPLY_PAIR(0) MULTIPLY_PAIR(1) "add $32, %[weights]\n"
// clang-format on

#include "conv_i8.h"

int pinf_conv_i8_6x16_avx2(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, NULL);
}
