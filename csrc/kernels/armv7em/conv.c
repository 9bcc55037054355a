/* Convolution: widens the patches of three pixels into scratch, then runs every panel over them.
 * conv_tile.h has the register plan. Tiles run on across rows, so narrow images waste nothing.
 *
 * Scratch holds the widened patches, then room to gather windows as bytes. */
#include "../scalar/patch.h"
#include "conv_tile.h"

typedef struct convolution convolution;
typedef void multiplication(convolution *state, uint32_t pixels);

struct convolution {
    tile tile;
    const pinf_call *call;
    const pinf_window *window;
    tile_loop *const *loops;
    pinf_word *widened;
    uint8_t *gathered;
    uint32_t patch_room;
    uint32_t channels;
    uint32_t rows[TILE_PIXELS], columns[TILE_PIXELS];
    const uint8_t *sources[TILE_PIXELS];
};

PINF_INLINE void widen_one(pinf_word *to, const uint8_t *from, uint32_t steps, uint32_t pixels) {
    const uint8_t *end = from + DEPTH_GROUP * steps;
    do {
        uint32_t word = pinf_load_word(from);
        to[0] = pinf_even_bytes(word);
        to[pixels] = pinf_odd_bytes(word);
        to += 2 * pixels, from += DEPTH_GROUP;
    } while (from != end);
}

PINF_INLINE void widen_three(pinf_word *to, const uint8_t *first, const uint8_t *second,
                             const uint8_t *third, uint32_t steps) {
    if (!PINF_ANY_ALIGNMENT) {
        widen_one(to, first, steps, 3);
        widen_one(to + 1, second, steps, 3);
        widen_one(to + 2, third, steps, 3);
        return;
    }
    widen_three_runs(to, first, second, third, steps);
}

PINF_INLINE void widen_pixels(const convolution *state, uint32_t pixels) {
    const uint8_t *const *sources = state->sources;
    if (pixels == TILE_PIXELS) {
        widen_three(state->widened, sources[0], sources[1], sources[2], state->tile.blocks);
        return;
    }
    for (uint32_t i = 0; i < pixels; i++) {
        widen_one(state->widened + i, sources[i], state->tile.blocks, pixels);
    }
}

/* Three neighbours whose rows of taps are runs of whole words, widened where they lie. */
PINF_NOINLINE void widen_runs(const convolution *state, size_t offset) {
    const pinf_integer_filter *filter = state->call->params;
    const pinf_geometry *geometry = &filter->geometry;
    size_t apart = geometry->columns.stride * geometry->input_channels;
    uint32_t steps = geometry->columns.size * geometry->input_channels / DEPTH_GROUP;
    pinf_word *to = state->widened;
    for (uint32_t tap = 0; tap < geometry->rows.size; tap++, to += 2 * TILE_PIXELS * steps) {
        const uint8_t *row = pinf_tap_row(state->call->operands, geometry, state->rows[0], tap);
        if (row) {
            widen_three(to, row + offset, row + offset + apart, row + offset + 2 * apart, steps);
            continue;
        }
        uint32_t fill = pinf_even_bytes(pinf_repeat_byte(filter->input_zero_point));
        for (uint32_t i = 0; i < 2 * TILE_PIXELS * steps; i += 2) {
            to[i] = to[i + 1] = fill;
        }
    }
}

/* The same for runs of any length, as in a first layer: they are joined up as bytes first. */
PINF_NOINLINE void join_and_widen_runs(const convolution *state, size_t offset) {
    const pinf_integer_filter *filter = state->call->params;
    const pinf_geometry *geometry = &filter->geometry;
    const pinf_operand *input = state->call->operands;
    size_t apart = geometry->columns.stride * geometry->input_channels;
    size_t run = geometry->columns.size * geometry->input_channels, room = state->patch_room;
    uint32_t row = pinf_tap_position(&geometry->rows, state->rows[0], 0);
    uint8_t *to = state->gathered;
    for (uint32_t left = geometry->rows.size; left; left--, row += geometry->rows.dilation) {
        uint8_t *next = to, *end = to += run;
        if (row >= input->rows) {
            for (uint32_t i = 0; i < TILE_PIXELS; i++) {
                pinf_fill_run(next + i * room, pinf_repeat_byte(filter->input_zero_point), run);
            }
            continue;
        }
        const uint8_t *from = (uint8_t *)pinf_row(input, row) + offset;
        do {
            pinf_store_word(next + 2 * room, pinf_load_word(from + 2 * apart));
            pinf_store_word(next + room, pinf_load_word(from + apart));
            pinf_store_word(next, pinf_load_word(from));
            next += 4, from += 4;
        } while (next < end);
    }
    to = state->gathered;
    widen_three(state->widened, to, to + room, to + 2 * room, state->tile.blocks);
}

PINF_NOINLINE void gather_and_widen(const convolution *state, uint32_t pixels) {
    for (uint32_t i = 0; i < pixels; i++) {
        pinf_copy_patch(state->call, state->rows[i], state->columns[i], state->gathered);
        widen_one(state->widened + i, state->gathered, state->tile.blocks, pixels);
    }
}

PINF_INLINE bool has_whole_words(const pinf_geometry *geometry) {
    return geometry->columns.size * geometry->input_channels % DEPTH_GROUP == 0;
}

PINF_INLINE void widen_windows(const convolution *state, uint32_t pixels) {
    const pinf_geometry *geometry = state->call->params;
    int32_t first = pinf_first_column(geometry, state->columns[0]);
    uint32_t reach = 2 * geometry->columns.stride + geometry->columns.size;
    if (pixels < TILE_PIXELS || state->rows[0] != state->rows[2] || first < 0 ||
        (uint32_t)first + reach > geometry->input_columns || geometry->columns.dilation != 1) {
        gather_and_widen(state, pixels);
    } else if (has_whole_words(geometry)) {
        widen_runs(state, (size_t)first * geometry->input_channels);
    } else {
        join_and_widen_runs(state, (size_t)first * geometry->input_channels);
    }
}

PINF_INLINE void widen(const convolution *state, uint32_t pixels, bool pointwise) {
    if (pointwise) {
        widen_pixels(state, pixels);
    } else {
        widen_windows(state, pixels);
    }
}

/* The last panel of an odd number of channels, whose second lane must not reach the output. */
PINF_NOINLINE void multiply_last_lane(const convolution *state, tile_loop *loop, uint32_t pixels) {
    int8_t values[TILE_PIXELS][TILE_CHANNELS];
    tile last = state->tile;
    last.panels_end += state->call->op->panel_bytes;
    for (uint32_t i = 0; i < TILE_PIXELS; i++) {
        last.outputs[i] = values[i];
    }
    loop(&last, state->tile.panels_end);
    for (uint32_t i = 0; i < pixels; i++) {
        ((int8_t *)state->tile.outputs[i])[state->channels - 1] = values[i][0];
    }
}

static void multiply(convolution *state, uint32_t pixels) {
    if (state->channels % TILE_CHANNELS) {
        multiply_last_lane(state, state->loops[pixels - 1], pixels);
    }
    if (state->channels >= TILE_CHANNELS) {
        state->loops[pixels - 1](&state->tile, state->window->weights);
    }
}

/* What the weights' zero point adds to each pixel's sums; it is kept just after the patches. Past a
 * patch's depth the stored weights are that zero point, so whatever lies there cancels out. */
PINF_NOINLINE void find_excess(const convolution *state, uint32_t pixels) {
    const pinf_integer_filter *filter = state->call->params;
    pinf_word *end = state->widened + 2 * pixels * state->tile.blocks;
    for (uint32_t i = 0; i < pixels; i++) {
        const pinf_word *next = state->widened + i;
        int32_t sum = 0;
        do {
            sum = pinf_smlad(next[0], 0x00010001, pinf_smlad(next[pixels], 0x00010001, sum));
            next += 2 * pixels;
        } while (next < end);
        end[i] = (uint32_t)sum * (uint32_t)filter->weight_zero_point;
    }
}

static void multiply_with_offset(convolution *state, uint32_t pixels) {
    find_excess(state, pixels);
    multiply(state, pixels);
}

/* For large scales: the loops only sum. */
static void multiply_in_general(convolution *state, uint32_t pixels) {
    enum { BLOCK = 8 };
    const pinf_integer_filter *filter = state->call->params;
    const uint32_t panel_bytes = state->call->op->panel_bytes;
    const int32_t zero = filter->output_zero_point;
    int32_t sums[TILE_PIXELS][BLOCK];
    uint32_t excess[TILE_PIXELS] = {0};
    if (filter->weight_zero_point) {
        find_excess(state, pixels);
        memcpy(excess, state->widened + 2 * pixels * state->tile.blocks, sizeof excess);
    }
    tile block = state->tile;
    for (uint32_t i = 0; i < pixels; i++) {
        block.outputs[i] = sums[i];
    }
    block.panels_end = state->window->weights;
    for (uint32_t done = 0; done < state->channels; done += BLOCK) {
        uint32_t count = pinf_min(state->channels - done, BLOCK);
        const uint8_t *panels = block.panels_end;
        block.panels_end += (count + 1) / TILE_CHANNELS * panel_bytes;
        state->loops[pixels - 1](&block, panels);
        for (uint32_t c = 0; c < count; c++) {
            const int32_t *header = (const void *)(panels + c / TILE_CHANNELS * panel_bytes);
            int32_t multiplier = header[TILE_CHANNELS + c % TILE_CHANNELS];
            int32_t shift = header[2 * TILE_CHANNELS + c % TILE_CHANNELS];
#pragma GCC unroll 3
            for (uint32_t i = 0; i < TILE_PIXELS; i++) {
                if (i < pixels) {
                    int32_t sum = (int32_t)((uint32_t)sums[i][c] - excess[i]);
                    ((int8_t *)state->tile.outputs[i])[done + c] =
                        pinf_finish_sum(sum, multiplier, shift, zero);
                }
            }
        }
    }
}

PINF_INLINE void walk(convolution *state, multiplication *multiply_tile, bool pointwise) {
    const pinf_call *call = state->call;
    const pinf_window *window = state->window;
    const pinf_geometry *geometry = call->params;
    const size_t apart = geometry->columns.stride * geometry->input_channels;
    const size_t channels = call->op->channels;
    uint32_t pixels = 0;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        uint32_t x = window->column_begin;
        const uint8_t *input = pinf_row(call->operands, pointwise ? y * geometry->rows.stride : 0);
        int8_t *output = (int8_t *)pinf_row(&call->operands[1], y) + window->channel_begin;
        for (; x < window->column_end; x++) {
            state->tile.outputs[pixels] = output + x * channels;
            if (pointwise) {
                state->sources[pixels] = input + x * apart;
            } else {
                state->rows[pixels] = y;
                state->columns[pixels] = x;
            }
            if (++pixels == TILE_PIXELS) {
                widen(state, TILE_PIXELS, pointwise);
                multiply_tile(state, TILE_PIXELS);
                pixels = 0;
            }
        }
    }
    if (pixels) {
        widen(state, pixels, pointwise);
        multiply_tile(state, pixels);
    }
}

static int convolve(const pinf_call *call, const pinf_window *window, multiplication *multiply_tile,
                    tile_loop *const *loops) {
    const pinf_integer_filter *filter = call->params;
    const pinf_operator *op = call->op;
    const bool pointwise = pinf_is_pointwise(call);
    uint32_t depth = pinf_depth(&filter->geometry);
    uint32_t steps = (depth + pinf_packed_group(op) - 1) / pinf_packed_group(op);
    uint32_t blocks = steps * pinf_packed_group(op) / DEPTH_GROUP;
    uint32_t pixels = op->rows == 1 ? pinf_min(op->columns, TILE_PIXELS) : TILE_PIXELS;
    uint32_t widened_bytes = pixels * 2 * DEPTH_GROUP * blocks;
    uint32_t gathered = pointwise ? 0 : has_whole_words(&filter->geometry) ? 1 : pixels;
    convolution state;
    state.patch_room = pinf_patch_room(depth);
    uint32_t spare_bytes = gathered * state.patch_room;
    uint32_t excess_bytes = filter->weight_zero_point ? 4 * pixels : 0;
    if (op->scratch_bytes <
        widened_bytes + (spare_bytes > excess_bytes ? spare_bytes : excess_bytes)) {
        return PINF_ERROR_MALFORMED;
    }
    state.loops = loops;
    state.call = call;
    state.window = window;
    state.tile.patches = state.widened = (void *)window->scratch;
    state.gathered = window->scratch + widened_bytes;
    state.channels = window->channel_end - window->channel_begin;
    state.tile.panels_end = window->weights + state.channels / TILE_CHANNELS * op->panel_bytes;
    state.tile.odd_steps = (steps - (op->weight_bits == 8)) % op->weight_bits;
    state.tile.blocks = blocks;
    state.tile.scales_back = op->panel_bytes - TILE_CHANNELS * (uint32_t)sizeof(int32_t);
    state.tile.has_negatives = filter->low < filter->output_zero_point;
    state.tile.zero_point = filter->output_zero_point;
    if (pointwise) {
        walk(&state, multiply_tile, true);
    } else {
        walk(&state, multiply_tile, false);
    }
    return pinf_finish_window(call, window, filter->low, filter->high);
}

int pinf_conv_i8_2x3_dsp(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, multiply, rescaling_8);
}

int pinf_conv_i8_offset_dsp(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, multiply_with_offset, correcting_8);
}

int pinf_conv_i8_general_dsp(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, multiply_in_general, summing_8);
}

int pinf_conv_i8_narrow_dsp(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, multiply, call->op->weight_bits == 4 ? rescaling_4 : rescaling_2);
}

int pinf_conv_i8_narrow_general_dsp(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, multiply_in_general,
                    call->op->weight_bits == 4 ? summing_4 : summing_2);
}
