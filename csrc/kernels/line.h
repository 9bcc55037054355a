/* Kernels that work along an axis see their window a line at a time. Their parameters start with
 * a pinf_lines, and elements of a line lie `stride` elements apart, in outputs too. */
#ifndef PINF_LINE_H
#define PINF_LINE_H

#include "elements.h"

typedef struct {
    const pinf_call *call;
    const pinf_window *window;
    const void *input;
    void *output; /* in the last operand */
    void *values; /* in the first of two outputs, which has the input's type */
    size_t length, stride;
} pinf_line;

typedef void pinf_line_function(const pinf_line *line);

/* Compares the first input with the lines, and one or two outputs with lines of `output_length`. */
bool pinf_lines_fit(const pinf_call *call, uint32_t inputs, uint32_t outputs,
                    uint32_t output_length);
int pinf_each_line(const pinf_call *call, const pinf_window *window, pinf_line_function *function);

PINF_INLINE bool pinf_lines_are(const pinf_lines *lines, uint32_t type) {
    return lines->input_type == type && lines->output_type == type;
}

#endif
