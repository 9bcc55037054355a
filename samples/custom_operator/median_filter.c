/* The median of every three neighbours along the last axis of an int8 tensor. */
#include "median_filter.h"

enum { WINDOW = 3 };

static int8_t median(int8_t a, int8_t b, int8_t c) {
    int8_t low = a < b ? a : b, high = a < b ? b : a;
    return c < low ? low : c > high ? high : c;
}

int median_filter(void *context, const pinf_custom_call *call) {
    const pinf_buffer *input = &call->inputs[0], *output = &call->outputs[0];
    (void)context;
    /* The core checks that shapes match their buffers, but not that they suit this operator. */
    if (call->input_count != 1 || input->type != PINF_INT8 || input->rank == 0) {
        return 1;
    }
    size_t length = input->shape[input->rank - 1];
    if (length < WINDOW || output->bytes != input->bytes / length * (length - WINDOW + 1)) {
        return 1;
    }
    const int8_t *row = input->data;
    int8_t *result = output->data;
    for (size_t rows = input->bytes / length; rows > 0; rows--, row += length) {
        for (size_t i = 0; i + WINDOW <= length; i++) {
            *result++ = median(row[i], row[i + 1], row[i + 2]);
        }
    }
    return 0;
}
