/* int8 convolution with VWMACC.VX. Joining widens weights to 16 bits, which also takes in their
 * zero point, or the step of 4- and 2-bit weights. conv.h describes the tile. */
#define TILE 7
#define EACH_PIXEL(step) step(0) step(1) step(2) step(3) step(4) step(5) step(6)
#include "conv.h"

enum { GROUP = 4, GROUP_BYTES = 8 * GROUP, HEADER_BYTES = 8 * PINF_CHANNEL_HEADER_BYTES };

#define EACH_OF_GROUP(step) step(0) step(1) step(2) step(3)

PINF_INLINE void join_bytes(const batch *work, const int8_t *from, int16_t *to) {
    const pinf_integer_filter *filter = work->call->params;
    const int8_t zero = (int8_t)filter->weight_zero_point;
    const size_t pitch = work->pitch;
    const int8_t *end = from + 8 * (size_t)(work->first + work->count);
    for (from += 8 * (size_t)work->first; from < end; from += GROUP_BYTES, to += GROUP * pitch) {
        vint8mf2x4_t group = __riscv_vlseg4e8_v_i8mf2x4(from, 8);
#define WIDEN(k)                                                                                   \
    __riscv_vse16(to + k * pitch, __riscv_vwsub_vx(__riscv_vget_i8mf2(group, k), zero, 8), 8);
        EACH_OF_GROUP(WIDEN)
    }
}

PINF_INLINE void join_fields(const batch *work, const int8_t *from, int16_t *to) {
    const pinf_operator *op = work->call->op;
    const size_t bits = op->weight_bits, pitch = work->pitch;
    const size_t field_bytes = 8 * (size_t)pinf_channel_bytes(op, pinf_depth(work->call->params));
    const vuint8mf2_t steps = __riscv_vle8_v_u8mf2((const uint8_t *)from + field_bytes, 8);
    for (size_t k = work->first; k < work->first + work->count; k += GROUP, to += GROUP * pitch) {
        const size_t bit = k / GROUP * bits, up = 8 - bits - bit % 8;
        vint8mf2x4_t group = __riscv_vlseg4e8_v_i8mf2x4(from + bit / 8 * GROUP_BYTES, 8);
        vint8mf2_t field;
#define SPREAD(k)                                                                                  \
    field = __riscv_vsra(__riscv_vsll(__riscv_vget_i8mf2(group, k), up, 8), 8 - bits, 8);          \
    __riscv_vse16(to + k * pitch, __riscv_vwmulsu(field, steps, 8), 8);
        EACH_OF_GROUP(SPREAD)
    }
}

static void join(batch *work, const uint8_t *panel) {
    const pinf_operator *op = work->call->op;
    if (work->first == 0) {
        join_integer_headers(&work->header, op, panel, work->lanes);
    }
    for (size_t lane = 0; lane < work->lanes; lane += 8, panel += op->panel_bytes) {
        const int8_t *weights = (const int8_t *)panel + HEADER_BYTES;
        if (op->weight_bits == 8) {
            join_bytes(work, weights, work->weights.whole + lane);
        } else {
            join_fields(work, weights, work->weights.whole + lane);
        }
    }
}

#define BEGIN(i)                                                                                   \
    const int8_t *patch##i = (const int8_t *)(const void *)patches[i * (i < pixels)] + first;      \
    vint32m4_t sum##i = __riscv_vle32_v_i32m4(start, vl);                                          \
    start += i < pixels - 1 ? start_step : 0;
#define ADD(i) sum##i = __riscv_vwmacc(sum##i, (int16_t)patch##i[k], row, vl);
#define STEPS(count)                                                                               \
    {                                                                                              \
        const size_t steps = count;                                                                \
        _Pragma("GCC unroll 8") for (size_t k = 0; k < steps; k++, weights += vl) {                \
            vint16m2_t row = __riscv_vle16_v_i16m2(weights, vl);                                   \
            EACH_PIXEL(ADD)                                                                        \
        }                                                                                          \
        EACH_PIXEL(ADVANCE)                                                                        \
    }

/* The last group may pass the patch's end; its weights there are zero. */
PINF_INLINE void multiply(batch *work, size_t pixel, size_t count, int pixels) {
    const size_t vl = work->pitch, first = work->first, start_step = first ? vl : 0;
    const int16_t *end = work->weights.whole + pinf_round_up(work->count, GROUP) * vl;
    const uint8_t *const *patches = work->patches + pixel;
    for (int32_t *sums = work->sums.whole + pixel * vl; count; count--, patches += pixels) {
        const int32_t *start = first ? sums : work->header.bias;
        const int16_t *weights = work->weights.whole;
        EACH_PIXEL(BEGIN)
        while (weights + 8 * vl <= end) {
            STEPS(8)
        }
        if (weights < end) {
            STEPS(GROUP)
        }
        EACH_PIXEL(END)
    }
}

DEFINE_TILES

static void finish(const batch *work, size_t channel) {
    const output_grid grid = output_grid_of(work->call->params);
    const size_t vl = work->lanes, pitch = work->pitch, pixels = work->pixels;
    const vint32m4_t multiplier = __riscv_vle32_v_i32m4(work->header.multiplier, vl);
    const vuint16m2_t right = __riscv_vle16_v_u16m2(work->header.right, vl);
    for (size_t i = 0; i < pixels; i++) {
        vint32m4_t sums = __riscv_vle32_v_i32m4(work->sums.whole + i * pitch, vl);
        store_rescaled((int8_t *)work->outputs[i] + channel, sums, multiplier, right, &work->header,
                       grid, vl);
    }
}

int pinf_conv_i8_7x4v_rvv(const pinf_call *call, const pinf_window *window) {
    const pinf_integer_filter *filter = call->params;
    return convolve(call, window, 1, filter->input_zero_point, join, tiles, finish);
}
