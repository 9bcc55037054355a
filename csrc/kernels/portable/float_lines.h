/* Sums along a line of floats, in eight lanes: they vectorize, and round less than one sum. */
#ifndef PINF_FLOAT_LINES_H
#define PINF_FLOAT_LINES_H

#include "../line.h"
#include "float_math.h"

enum { PINF_FLOAT_LANES = 8 };

/* The sum of the values less `centre`, or of the squares of those. */
PINF_INLINE float pinf_line_sum(const float *values, size_t length, size_t stride, float centre,
                                bool squared) {
    float lanes[PINF_FLOAT_LANES] = {0};
    float total = 0;
    for (; length >= PINF_FLOAT_LANES; length -= PINF_FLOAT_LANES) {
        for (size_t lane = 0; lane < PINF_FLOAT_LANES; lane++) {
            const float term = values[(length - PINF_FLOAT_LANES + lane) * stride] - centre;
            lanes[lane] += squared ? term * term : term;
        }
    }
    for (size_t i = 0; i < length; i++) {
        const float term = values[i * stride] - centre;
        total += squared ? term * term : term;
    }
    for (size_t lane = 0; lane < PINF_FLOAT_LANES / 2; lane++) {
        total += lanes[lane] + lanes[lane + PINF_FLOAT_LANES / 2];
    }
    return total;
}

#endif
