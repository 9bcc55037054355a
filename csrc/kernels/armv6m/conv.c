/* Convolution for Cortex-M0 and M3: one run of bytes against four others, over panels of 1 x 4.
 *
 * Only eight registers can load or multiply, and a signed load needs an index register. So five
 * runs share one index, and the sums live in high registers, which ADD can reach: 14 instructions
 * for 4 products. The one run is a channel's weights and the four are pixels; where fewer than four
 * pixels are left, they swap roles.
 *
 *     r0 the one run    r1 index, up to 0    r2, r3 values    r4-r7 the four    r8-r10, r12 sums */
#include "../scalar/conv.h"
#include "../scalar/naked.h"

enum { RUNS = 4, HEADER_WORDS = 3 };

/* clang-format off */

#define PRODUCT(run, sum) "ldrsb r3, [" run ", r1]\n muls r3, r2, r3\n add " sum ", r3\n"
#define STEP                                                                                       \
    "ldrsb r2, [r0, r1]\n"                                                                         \
    PRODUCT("r4", "r8") PRODUCT("r5", "r9") PRODUCT("r6", "r10") PRODUCT("r7", "r12")              \
    "adds r1, #1\n"

/* Naked, because a compiler would keep the sums on the stack. `depth` is a multiple of 4. */
PINF_NAKED void dot_four(PINF_IN_REGISTER const int8_t *one,
                         PINF_IN_REGISTER uint32_t depth,
                         PINF_IN_REGISTER const int8_t *const *four,
                         PINF_IN_REGISTER int32_t *sums) {
    __asm__(".syntax unified\n"
            "push {r4-r7, lr}\n"
            "mov r4, r8\n mov r5, r9\n mov r6, r10\n"
            "push {r3-r6}\n"
            "ldm r2!, {r4-r7}\n"
            "add r0, r1\n add r4, r1\n add r5, r1\n add r6, r1\n add r7, r1\n"
            "rsbs r1, r1, #0\n"
            "movs r2, #0\n mov r8, r2\n mov r9, r2\n mov r10, r2\n mov r12, r2\n"
            "1:\n" STEP STEP STEP STEP
            "bne 1b\n"
            "pop {r3-r6}\n"
            "mov r0, r8\n mov r1, r9\n mov r2, r10\n mov r7, r12\n"
            "stm r3!, {r0, r1, r2, r7}\n"
            "mov r8, r4\n mov r9, r5\n mov r10, r6\n"
            "pop {r4-r7, pc}\n");
}

/* clang-format on */

PINF_NOINLINE void multiply_four_pixels(const pinf_tile *tile) {
    const int32_t *panel = tile->panels;
    for (uint32_t c = 0; c < tile->channels; c++, panel += HEADER_WORDS + tile->depth / 4) {
        int32_t sums[RUNS];
        dot_four((const int8_t *)(panel + HEADER_WORDS), tile->depth, tile->patches, sums);
        const pinf_scaler scaler = pinf_scaler_of(panel[1], panel[2]);
#pragma GCC unroll 4
        for (uint32_t i = 0; i < RUNS; i++) {
            int32_t sum = pinf_wrapping_add(sums[i], panel[0]);
            tile->outputs[i][c] = pinf_requantize(sum, &scaler, &tile->bounds);
        }
    }
}

PINF_NOINLINE void multiply_one_pixel(const pinf_tile *tile, const int8_t *patch, int8_t *output) {
    const int8_t *next = (const int8_t *)(tile->panels + HEADER_WORDS);
    for (uint32_t left = tile->channels, count; left; left -= count) {
        const int8_t *weights[RUNS];
        int32_t sums[RUNS];
        count = pinf_min(left, RUNS);
        for (uint32_t i = 0; i < RUNS; i++, next += PINF_CHANNEL_HEADER_BYTES + tile->depth) {
            weights[i] = i < count ? next : weights[0];
        }
        dot_four(patch, tile->depth, weights, sums);
        for (uint32_t i = 0; i < count; i++) {
            const int32_t *panel = (const int32_t *)(const void *)weights[i] - HEADER_WORDS;
            const pinf_scaler scaler = pinf_scaler_of(panel[1], panel[2]);
            *output++ =
                pinf_requantize(pinf_wrapping_add(sums[i], panel[0]), &scaler, &tile->bounds);
        }
    }
}

static void multiply(pinf_tile *tile, uint32_t pixels) {
    if (pixels == PINF_TILE_PIXELS) {
        multiply_four_pixels(tile);
        return;
    }
    for (uint32_t i = 0; i < pixels; i++) {
        multiply_one_pixel(tile, tile->patches[i], tile->outputs[i]);
    }
}

static void sum_panel(const pinf_tile *tile, const int8_t *weights, int32_t *sums) {
    dot_four(weights, tile->depth, tile->patches, sums);
}

static void multiply_in_general(pinf_tile *tile, uint32_t pixels) {
    pinf_multiply_in_general(tile, pixels, 1, sum_panel);
}

PINF_NOINLINE int convolve(const pinf_call *call, const pinf_window *window,
                           pinf_multiply_tile *multiply_tile) {
    return pinf_scalar_conv(call, window, multiply_tile);
}

int pinf_conv_i8_1x4_thumb(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, multiply);
}

int pinf_conv_i8_general_thumb(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, multiply_in_general);
}

int pinf_conv_i8_narrow_thumb(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, multiply_in_general);
}
