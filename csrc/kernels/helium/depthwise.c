/* Depthwise convolution. Sixteen channels of a block of the input are copied to a strip in the
 * scratch, with their padding. The tiles then see no edges, rings or channel multiplier, and reach
 * every tap at a constant offset. */
#include "depthwise_tile.h"

/* Where a block of outputs finds its input. */
typedef struct {
    uint32_t first_row, rows; /* the strip's rows; in the padding, first_row wraps */
    uint32_t first_column;    /* the first that is inside the input */
    uint32_t columns;         /* how many are inside */
    uint8_t *inside;          /* first_column's place in the strip's first row */
} block;

static fragment *sum_for(const pinf_integer_filter *filter) {
    const pinf_slide *across = &filter->geometry.columns;
    bool strided = across->stride > 1;
    if (filter->weight_zero_point || across->dilation > 1) {
        return sum_any;
    }
    if (across->size == 3 && filter->geometry.rows.size == 3) {
        return strided ? sum_3x3_strided : sum_3x3;
    }
    if (across->size == 5) {
        return strided ? sum_5_wide_strided : sum_5_wide;
    }
    if (across->size == 7) {
        return strided ? sum_7_wide_strided : sum_7_wide;
    }
    return sum_any;
}

PINF_INLINE void copy_pixels(uint8_t *to, const uint8_t *from, uint32_t step, uint32_t pixels) {
    __asm__ volatile("wls lr, %[pixels], 2f\n"
                     "1: vldrb.8 q0, [%[from]]\n"
                     "add %[from], %[step]\n"
                     "vstrb.8 q0, [%[to]], #16\n"
                     "le lr, 1b\n"
                     "2:\n"
                     : [to] "+&r"(to), [from] "+&r"(from)
                     : [step] "r"(step), [pixels] "r"(pixels)
                     : "q0", "lr", "memory");
}

/* With a channel multiplier, each lane gets the input channel of its output channel. */
PINF_NOINLINE void spread_pixels(uint8_t *to, const uint8_t *from, uint32_t step, uint32_t pixels,
                                 uint32_t channel, uint32_t multiplier) {
    uint32_t first_lanes = multiplier - channel % multiplier;
    from += channel / multiplier;
    if (step == 1 || first_lanes >= STRIP_LANES) {
        for (; pixels; pixels--, from += step, to += STRIP_LANES) {
            vstrbq_u8(to, vdupq_n_u8(*from));
        }
        return;
    }
    uint8_t sources[STRIP_LANES];
    for (uint32_t lane = 0; lane < STRIP_LANES; lane++) {
        sources[lane] = (uint8_t)((lane + multiplier - first_lanes) / multiplier);
    }
    for (uint8x16_t offsets = vldrbq_u8(sources); pixels; pixels--, from += step) {
        vstrbq_u8(to, vldrbq_gather_offset_u8(from, offsets));
        to += STRIP_LANES;
    }
}

PINF_NOINLINE void fill_strip(const pinf_call *call, const block *part, uint32_t pitch,
                              uint32_t channel) {
    const pinf_geometry *geometry = call->params;
    const pinf_operand input = call->operands[0];
    const uint32_t step = geometry->input_channels, columns = part->columns;
    const uint32_t dilation = geometry->rows.dilation, offset = part->first_column * step;
    uint8_t *to = part->inside;
    uint32_t row = part->first_row, left = part->rows;
    if (call->op->channels == step) {
        for (; left; left--, row += dilation, to += pitch) {
            if (row < input.rows) {
                copy_pixels(to, (const uint8_t *)pinf_row(&input, row) + offset + channel, step,
                            columns);
            }
        }
    }
    for (; left; left--, row += dilation, to += pitch) {
        if (row < input.rows) {
            spread_pixels(to, (const uint8_t *)pinf_row(&input, row) + offset, step, columns,
                          channel, call->op->channels / step);
        }
    }
}

/* Finds the block's input, and writes its padding, which serves all channels. */
PINF_INLINE block open_block(const pinf_call *call, uint8_t *strip, uint32_t pitch, uint32_t y,
                             uint32_t x, uint32_t rows, uint32_t columns) {
    const pinf_integer_filter *filter = call->params;
    const pinf_slide *down = &filter->geometry.rows, *across = &filter->geometry.columns;
    int32_t width = (int32_t)filter->geometry.input_columns;
    int32_t left = (int32_t)pinf_tap_position(across, x, 0);
    int32_t right = (int32_t)pinf_tap_position(across, x + columns - 1, across->size - 1u) + 1;
    int32_t begin = pinf_clamp(left, 0, width), end = pinf_clamp(right, 0, width);
    block part = {pinf_tap_position(down, y, 0), (rows - 1) * down->stride + down->size,
                  (uint32_t)begin, (uint32_t)(end - begin),
                  strip + (begin < end ? begin - left : 0) * STRIP_LANES};
    uint32_t last_row = part.first_row + (part.rows - 1) * down->dilation;
    uint32_t height = call->operands[0].rows;
    if (left < 0 || right > width || part.first_row >= height || last_row >= height) {
        pinf_fill_bytes(strip, filter->input_zero_point, part.rows * pitch);
    }
    return part;
}

PINF_NOINLINE void run_block(const pinf_call *call, const pinf_window *window, tile_job *job,
                             uint32_t y, uint32_t x, uint32_t rows) {
    static fragment *const finishes[] = {finish_rectified, finish_signed, finish_any};
    const block part = open_block(call, window->scratch, job->pitch, y, x, rows, job->columns);
    uint8_t *output = (uint8_t *)pinf_row(&call->operands[1], y) + x * job->output_step;
    const uint32_t end = window->channel_end, panel_bytes = call->op->panel_bytes;
    job->finish = finishes[pinf_rescale_kind_of(call->params)];
    job->panel = window->weights;
    job->lanes = TILE_LANES;
    for (uint32_t channel = window->channel_begin, lane = 0; channel < end; channel += TILE_LANES) {
        if (lane == 0) {
            fill_strip(call, &part, job->pitch, channel);
        }
        if (end - channel < TILE_LANES) {
            job->finish = finish_any;
            job->lanes = end - channel;
        }
        job->strip = window->scratch + lane;
        job->output = output + channel;
        job->rows = rows;
        run_tiles(job);
        job->panel += panel_bytes;
        lane ^= TILE_LANES;
    }
}

int pinf_depthwise_i8_2x8_helium(const pinf_call *call, const pinf_window *window) {
    const pinf_integer_filter *filter = call->params;
    const pinf_slide *down = &filter->geometry.rows, *across = &filter->geometry.columns;
    /* A block is as wide as the scratch allows, in whole tiles, and then as tall. */
    uint32_t room = call->op->scratch_bytes / STRIP_LANES;
    uint32_t reach = (across->size - 1u) * across->dilation + 1;
    if (pinf_taps(&filter->geometry) > MAX_TAPS || room / down->size < reach + across->stride) {
        return PINF_ERROR_MALFORMED;
    }
    uint32_t columns = ((room / down->size - reach) / across->stride + 1) & ~1u;
    columns = pinf_min(columns, pinf_round_up(window->column_end - window->column_begin, 2));
    uint32_t width = (columns - 1) * across->stride + reach;
    uint32_t most_rows = down->dilation > 1 ? 1 : (room / width - down->size) / down->stride + 1;

    tile_job job;
    job.pitch = width * STRIP_LANES;
    job.zero_point = filter->output_zero_point;
    job.pixel_step = across->stride * (uint32_t)STRIP_LANES;
    job.output_step = call->op->channels;
    job.strip_row_step = down->stride * job.pitch;
    job.output_row_step = call->operands[1].row_bytes;
    job.sum = sum_for(filter);
    job.low = filter->low;
    job.high = filter->high;
    job.tap_rows = down->size;
    job.tap_columns = across->size;
    job.tap_step = across->dilation * (uint32_t)STRIP_LANES;
    job.weight_zero_point = filter->weight_zero_point;
    for (uint32_t y = window->row_begin, rows; y < window->row_end; y += rows) {
        rows = pinf_adjacent_rows(&call->operands[1], y, pinf_min(most_rows, window->row_end - y));
        for (uint32_t x = window->column_begin; x < window->column_end; x += columns) {
            job.columns = pinf_min(columns, window->column_end - x);
            run_block(call, window, &job, y, x, rows);
        }
    }
    return PINF_OK;
}
