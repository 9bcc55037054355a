/* Elementwise kernels see their window as spans: elements that lie together in both operands.
 * The operator's columns are the elements of a row. */
#ifndef PINF_SPAN_H
#define PINF_SPAN_H

#include "elements.h"

typedef struct {
    const void *params;
    const void *table;
    const void *input;
    void *output;
    size_t first; /* the flat index of the first element */
    size_t count;
} pinf_span;

typedef void pinf_span_function(const pinf_span *span);

int pinf_check_spans(const pinf_call *call, uint32_t input_bytes, uint32_t output_bytes);
int pinf_each_span(const pinf_call *call, const pinf_window *window, pinf_span_function *function);

#endif
