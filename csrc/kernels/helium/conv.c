/* Any other convolution: as many patches as fit the scratch are gathered, then multiplied. */
#include "gemm.h"

typedef struct {
    const pinf_operand *input;
    const pinf_integer_filter *filter;
    uint8_t *patches;
    uint32_t patch_bytes;
    uint32_t run_bytes; /* of one row of taps */
    pinf_range whole;   /* the output columns whose runs can be copied in one piece */
} gatherer;

static pinf_range whole_columns(const pinf_geometry *geometry) {
    const pinf_slide *across = &geometry->columns;
    uint32_t width = geometry->input_columns + across->before;
    if (across->dilation > 1 || width < across->size) {
        return (pinf_range){0, 0};
    }
    return (pinf_range){(across->before + across->stride - 1u) / across->stride,
                        (width - across->size) / across->stride + 1};
}

/* Copies one run for each of `pixels` patches. First layers have runs of less than a vector. */
PINF_INLINE void copy_runs(uint8_t *to, uint32_t to_step, const uint8_t *from, uint32_t from_step,
                           uint32_t bytes, uint32_t pixels) {
    if (bytes > 16) {
        for (; pixels; pixels--, to += to_step, from += from_step) {
            pinf_copy_bytes(to, from, bytes);
        }
        return;
    }
    __asm__ volatile("vctp.8 %[bytes]\n"
                     "wls lr, %[pixels], 2f\n"
                     "1: vpstt\n"
                     "vldrbt.8 q0, [%[from]]\n"
                     "vstrbt.8 q0, [%[to]]\n"
                     "add %[from], %[from_step]\n"
                     "add %[to], %[to_step]\n"
                     "le lr, 1b\n"
                     "2:\n"
                     : [to] "+&r"(to), [from] "+&r"(from)
                     : [to_step] "r"(to_step), [from_step] "r"(from_step), [bytes] "r"(bytes),
                       [pixels] "r"(pixels)
                     : "q0", "lr", "memory");
}

/* Gathers adjacent columns of which the same taps are inside the input. */
PINF_NOINLINE void gather_taps(const gatherer *source, uint8_t *to, uint32_t y, uint32_t x,
                               uint32_t pixels, pinf_range taps) {
    const pinf_geometry *geometry = &source->filter->geometry;
    const pinf_operand input = *source->input;
    const uint32_t channels = geometry->input_channels, dilation = geometry->rows.dilation;
    const uint32_t bytes = (taps.end - taps.begin) * channels, run_bytes = source->run_bytes;
    const uint32_t to_step = source->patch_bytes, from_step = geometry->columns.stride * channels;
    const uint32_t offset = pinf_tap_position(&geometry->columns, x, taps.begin) * channels;
    uint32_t row = pinf_tap_position(&geometry->rows, y, 0), left = geometry->rows.size;
    to += taps.begin * channels;
    if (pixels == 1) {
        for (; left; left--, row += dilation, to += run_bytes) {
            if (row < input.rows) {
                pinf_copy_bytes(to, (const uint8_t *)pinf_row(&input, row) + offset, bytes);
            }
        }
    }
    for (; left; left--, row += dilation, to += run_bytes) {
        if (row < input.rows) {
            const uint8_t *from = (const uint8_t *)pinf_row(&input, row) + offset;
            copy_runs(to, to_step, from, from_step, bytes, pixels);
        }
    }
}

PINF_NOINLINE void gather_edge(const gatherer *source, uint8_t *to, uint32_t y, uint32_t x) {
    const pinf_geometry *geometry = &source->filter->geometry;
    pinf_range inside = pinf_inside_taps(&geometry->columns, x, geometry->input_columns);
    uint32_t run = geometry->columns.dilation == 1 ? inside.end - inside.begin : 1;
    pinf_fill_bytes(to, source->filter->input_zero_point, source->patch_bytes);
    for (uint32_t tap = inside.begin; tap < inside.end; tap += run) {
        gather_taps(source, to, y, x, 1, (pinf_range){tap, tap + run});
    }
}

PINF_INLINE void gather(const gatherer *source, uint32_t y, uint32_t x, uint32_t end) {
    const pinf_geometry *geometry = &source->filter->geometry;
    const pinf_slide *down = &geometry->rows;
    bool rows_inside = pinf_tap_position(down, y, 0) < source->input->rows &&
                       pinf_tap_position(down, y, down->size - 1u) < source->input->rows;
    for (uint8_t *to = source->patches; x < end;) {
        uint32_t pixels = 1;
        if (x >= source->whole.begin && x < source->whole.end) {
            pixels = pinf_min(end, source->whole.end) - x;
            if (!rows_inside) {
                pinf_fill_bytes(to, source->filter->input_zero_point, pixels * source->patch_bytes);
            }
            gather_taps(source, to, y, x, pixels, (pinf_range){0, geometry->columns.size});
        } else {
            gather_edge(source, to, y, x);
        }
        x += pixels;
        to += pixels * source->patch_bytes;
    }
}

int pinf_conv_i8_2x4_helium(const pinf_call *call, const pinf_window *window) {
    const pinf_integer_filter *filter = call->params;
    const pinf_geometry *geometry = &filter->geometry;
    const gatherer source = {&call->operands[0],
                             filter,
                             window->scratch,
                             pinf_round_up(pinf_depth(geometry), PINF_GEMM_GROUP),
                             geometry->columns.size * geometry->input_channels,
                             whole_columns(geometry)};
    uint32_t capacity = call->op->scratch_bytes / source.patch_bytes;
    if (capacity == 0) {
        return PINF_ERROR_MALFORMED;
    }
    pinf_gemm gemm;
    pinf_gemm_prepare_helium(&gemm, call, window, source.patch_bytes);
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        uint8_t *row = (uint8_t *)pinf_row(&call->operands[1], y) + window->channel_begin;
        for (uint32_t x = window->column_begin; x < window->column_end; x += capacity) {
            uint32_t pixels = pinf_min(capacity, window->column_end - x);
            gather(&source, y, x, x + pixels);
            pinf_gemm_i8_2x4_helium(&gemm, source.patches, row + x * gemm.output_step, pixels);
        }
    }
    return PINF_OK;
}
