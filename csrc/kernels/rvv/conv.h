/* The loops around the int8 and float convolution tiles.
 *
 * A tile is TILE pixels by 4 registers of channels, which leaves room for two rows of weights.
 * The including file defines TILE, and EACH_PIXEL because vectors cannot be members of arrays.
 * Each input value is a scalar operand, so it needs no widening or broadcast. A batch of pixels
 * shares the work of joining a slice of the weights. Sums wait on the stack between slices, and
 * are rescaled in a pass of their own, which has registers for the constants. */
#ifndef PINF_RVV_CONV_H
#define PINF_RVV_CONV_H

#include "../patches.h"
#include "lanes.h"

/* For EACH_PIXEL: move pixel i's patch on, and store its sums. */
#define ADVANCE(i)                                                                                 \
    if (i < pixels) {                                                                              \
        patch##i += steps;                                                                         \
        KEEP_POINTER(patch##i);                                                                    \
    }
#define END(i)                                                                                     \
    if (i < pixels) {                                                                              \
        __riscv_vse32(sums, sum##i, vl);                                                           \
        sums += vl;                                                                                \
    }

enum { BATCH = 16 * TILE, SUMS = 8 * TILE * MAX_LANES };

/* Keeps the compiler from rewriting a loop's pointer as a base and an index, at an add for each. */
#define KEEP_POINTER(pointer) __asm__("" : "+r"(pointer))

typedef struct {
    const pinf_call *call;
    uint32_t pixels;
    uint32_t lanes, pitch; /* channels at hand, and that rounded up to panels */
    uint32_t first, count; /* the slice of the depth at hand */
    const uint8_t *patches[BATCH];
    uint8_t *outputs[BATCH];
    joined_header header;
    joined_weights weights;
    union {
        int32_t whole[SUMS];
        float real[SUMS];
    } sums;
} batch;

typedef void join_function(batch *work, const uint8_t *panel);
typedef void tiles_function(batch *work, size_t pixel, size_t count);
typedef void finish_function(const batch *work, size_t channel);

/* Defines `tiles`, by the pixels in each, from an inline multiply(work, pixel, count, pixels). */
#define DEFINE_TILE(index)                                                                         \
    static void multiply_##index(batch *work, size_t pixel, size_t count) {                        \
        multiply(work, pixel, count, index + 1);                                                   \
    }
#define NAME_TILE(index) multiply_##index,
#define DEFINE_TILES                                                                               \
    EACH_PIXEL(DEFINE_TILE) static tiles_function *const tiles[] = {EACH_PIXEL(NAME_TILE)};

/* Gathers `span` patches whose rows of taps are runs of the input. */
PINF_INLINE void gather_span(const pinf_cursor *cursor, uint32_t span, int fill, uint8_t *patches) {
    const size_t run = cursor->geometry.columns.size * cursor->pixel_bytes;
    const size_t rows = cursor->geometry.rows.size, step = cursor->input_step;
    const size_t offset = (size_t)pinf_cursor_column(cursor) * cursor->pixel_bytes;
    for (size_t tap = 0; tap < rows; tap++) {
        const uint8_t *row = cursor->rows[tap];
        for (size_t done = 0, vl; done < run; done += vl) {
            vl = __riscv_vsetvl_e8m2(run - done);
            const vuint8m2_t padding = __riscv_vmv_v_x_u8m2((uint8_t)fill, vl);
            uint8_t *to = patches + tap * run + done;
            for (size_t i = 0; i < span; i++, to += rows * run) {
                if (row) {
                    __riscv_vse8(to, __riscv_vle8_v_u8m2(row + offset + done + i * step, vl), vl);
                } else {
                    __riscv_vse8(to, padding, vl);
                }
            }
        }
    }
}

/* Takes up to `limit` pixels. Those of a 1x1 window stay in the input; others go to the scratch. */
PINF_INLINE void take_pixels(batch *work, pinf_cursor *cursor, uint32_t limit, int fill) {
    const size_t patch_bytes = pinf_taps(&cursor->geometry) * cursor->pixel_bytes;
    for (uint32_t i = 0, span; i < limit; i += span) {
        const uint8_t *in_place = pinf_cursor_single_tap(cursor);
        uint8_t *gathered = cursor->window->scratch + i * patch_bytes;
        span = pinf_cursor_span(cursor, limit - i);
        if (span == 0) {
            pinf_gather_patch(&cursor->call->operands[0], &cursor->geometry, cursor->element_bytes,
                              cursor->y, cursor->x, fill, gathered);
            span = 1;
        } else if (!in_place) {
            gather_span(cursor, span, fill, gathered);
        }
        const uint8_t *patch = in_place ? in_place : gathered;
        const size_t step = in_place ? cursor->input_step : patch_bytes;
        for (size_t j = 0; j < span; j++) {
            work->patches[i + j] = patch + j * step;
            work->outputs[i + j] = cursor->output + j * cursor->output_pixel_bytes;
        }
        pinf_cursor_skip(cursor, span);
    }
    work->pixels = limit;
}

/* The scratch holds at least six patches, even of floats. */
PINF_INLINE uint32_t batch_pixels(const pinf_call *call, size_t patch_bytes) {
    size_t room = call->op->scratch_bytes / patch_bytes;
    uint32_t most = pinf_min(BATCH, SUMS / most_lanes());
    if (room >= most || pinf_is_pointwise(call)) {
        return most;
    }
    return (uint32_t)(room < TILE ? room : room - room % TILE);
}

PINF_INLINE int convolve(const pinf_call *call, const pinf_window *window, uint32_t element_bytes,
                         int fill, join_function *join, tiles_function *const *tiles,
                         finish_function *finish) {
    const uint32_t depth = pinf_depth(call->params), lanes = most_lanes();
    const uint32_t channels = window->channel_end - window->channel_begin;
    const uint32_t slice = JOINED_WEIGHTS / lanes;
    const uint32_t most_pixels = batch_pixels(call, (size_t)depth * element_bytes);
    batch work;
    work.call = call;
    pinf_cursor cursor;
    size_t left = pinf_cursor_start(&cursor, call, window, element_bytes);
    for (; left > 0; left -= work.pixels) {
        take_pixels(&work, &cursor, left < most_pixels ? (uint32_t)left : most_pixels, fill);
        for (uint32_t channel = 0; channel < channels; channel += lanes) {
            work.lanes = pinf_min(channels - channel, lanes);
            work.pitch = pinf_round_up(work.lanes, 8);
            for (work.first = 0; work.first < depth; work.first += slice) {
                work.count = pinf_min(depth - work.first, slice);
                join(&work, window->weights + (size_t)channel / 8 * call->op->panel_bytes);
                const uint32_t whole = work.pixels / TILE, rest = work.pixels % TILE;
                if (whole) {
                    tiles[TILE - 1](&work, 0, whole);
                }
                if (rest) {
                    tiles[rest - 1](&work, work.pixels - rest, 1);
                }
            }
            finish(&work, channel);
        }
    }
    return PINF_OK;
}

#endif
