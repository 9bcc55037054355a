/* conv_i8_avx2.c for weights of 4 or 2 bits, which are unpacked in the registers: one more shift
 * brings a field to the top of its word. A table gives each group's shifts, and says when the
 * next block of bytes begins, so that one loop serves both widths. */
#include "conv_i8_pairs.h"

enum { NARROW = 1 };

// clang-format off
#define UNPACK(address, into)                                                                      \
    "vmovdqu " address ", %%ymm" #into "\n"                                                        \
    "vpsllw (%[fields],%%r11), %%ymm" #into ", %%ymm" #into "\n"                                   \
    "vpsraw 8(%[fields],%%r11), %%ymm" #into ", %%ymm" #into "\n"

#define MULTIPLY_PAIR(odd) FOR_ROW(0,                                                              \
    UNPACK("95+" #odd "(%[weights])", 0),                                                          \
    UNPACK("95+" #odd "(%[weights],%[apart])", 1))                                                 \
    EACH_ROW(MULTIPLY_ROW, odd)

#define PREPARE "xor %%r11d, %%r11d\n"
#define MULTIPLY_GROUP                                                                             \
    MULTIPLY_PAIR(0) MULTIPLY_PAIR(1)                                                              \
    "add 16(%[fields],%%r11), %[weights]\n"                                                        \
    "mov 24(%[fields],%%r11), %%r11\n"
// clang-format on

#include "conv_i8.h"

/* For each field of a byte: its left and right shifts, the weights' step, and the next row. */
static const uint64_t four_bits[][4] = {{4, 12, 0, 32}, {0, 12, 32, 0}};
static const uint64_t two_bits[][4] = {
    {6, 14, 0, 32}, {4, 14, 0, 64}, {2, 14, 0, 96}, {0, 14, 32, 0}};

int pinf_conv_narrow_6x16_avx2(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, call->op->weight_bits == 4 ? four_bits : two_bits);
}
