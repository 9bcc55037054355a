/* Global average pooling, summed as rows arrive, so that the input may be a ring. */
#include "../mean.h"

static int check_mean(const pinf_call *call, uint32_t bytes) {
    const pinf_operator *op = call->op;
    bool sums_apart = bytes != sizeof(float);
    bool sound =
        pinf_has_operands(call, 1, 1 + sums_apart) &&
        pinf_has_rows(&call->operands[0], op->rows, (uint64_t)op->columns * op->channels * bytes) &&
        pinf_is_whole(&call->operands[1], (uint64_t)op->channels * bytes) &&
        (!sums_apart || pinf_is_whole(&call->operands[2], (uint64_t)op->channels * 4));
    return sound ? 0 : PINF_ERROR_MALFORMED;
}

int pinf_check_mean_i8(const pinf_call *call) {
    return check_mean(call, 1);
}

int pinf_check_mean_i16(const pinf_call *call) {
    return check_mean(call, 2);
}

int pinf_check_mean_f32(const pinf_call *call) {
    return check_mean(call, sizeof(float));
}

PINF_INLINE int integer_mean(const pinf_call *call, const pinf_window *window, uint32_t bytes) {
    const pinf_integer_mean *mean = call->params;
    const size_t begin = window->channel_begin, end = window->channel_end;
    int32_t *sums = (void *)call->operands[2].data;
    for (size_t c = begin; window->row_begin == 0 && c < end; c++) {
        sums[c] = mean->start;
    }
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        const uint8_t *pixel = pinf_row(&call->operands[0], y);
        for (uint32_t x = 0; x < call->op->columns; x++, pixel += call->op->channels * bytes) {
            for (size_t c = begin; c < end; c++) {
                int32_t value =
                    bytes == 1 ? (int8_t)pixel[c] : ((const int16_t *)(const void *)pixel)[c];
                sums[c] = pinf_wrapping_add(sums[c], value);
            }
        }
    }
    void *output = call->operands[1].data;
    for (size_t c = begin; window->row_end == call->op->rows && c < end; c++) {
        if (bytes == 1) {
            ((int8_t *)output)[c] = (int8_t)pinf_finish_mean(mean, sums[c]);
        } else {
            ((int16_t *)output)[c] = (int16_t)pinf_finish_mean(mean, sums[c]);
        }
    }
    return PINF_OK;
}

int pinf_mean_i8_portable(const pinf_call *call, const pinf_window *window) {
    return integer_mean(call, window, 1);
}

int pinf_mean_i16_portable(const pinf_call *call, const pinf_window *window) {
    return integer_mean(call, window, 2);
}

int pinf_mean_f32_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_mean_f32_params *bounds = call->params;
    const size_t begin = window->channel_begin, end = window->channel_end;
    float *sums = (void *)call->operands[1].data;
    if (window->row_begin == 0) {
        memset(sums + begin, 0, (end - begin) * sizeof(float));
    }
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        const float *pixel = pinf_row(&call->operands[0], y);
        for (uint32_t x = 0; x < call->op->columns; x++, pixel += call->op->channels) {
            for (size_t c = begin; c < end; c++) {
                sums[c] += pixel[c];
            }
        }
    }
    float count = (float)call->op->rows * (float)call->op->columns;
    for (size_t c = begin; window->row_end == call->op->rows && c < end; c++) {
        float mean = sums[c] / count;
        mean = mean < bounds->low ? bounds->low : mean;
        sums[c] = mean > bounds->high ? bounds->high : mean;
    }
    return PINF_OK;
}
