/* Sixteen floats in plain C: what attend_tiles.h asks of an ISA. */
#ifndef PINF_PORTABLE_LANES_H
#define PINF_PORTABLE_LANES_H

#include "../elements.h"
#include "float_math.h"

/* How many sums of sixteen the registers hold, beside one operand. At most 6. */
#define LANES_TILE_ROWS 2

typedef struct {
    float at[16];
} lanes;

#define RETURN_LANES(formula)                                                                      \
    lanes result;                                                                                  \
    for (size_t i = 0; i < 16; i++) {                                                              \
        result.at[i] = (formula);                                                                  \
    }                                                                                              \
    return result

static inline lanes lanes_of(float value) {
    RETURN_LANES(value);
}

static inline lanes lanes_load(const float *from) {
    RETURN_LANES(from[i]);
}

static inline lanes lanes_load_i16(const int16_t *from) {
    RETURN_LANES(from[i]);
}

static inline lanes lanes_load_i8(const int8_t *from) {
    RETURN_LANES(from[i]);
}

static inline void lanes_store(float *to, lanes values) {
    for (size_t i = 0; i < 16; i++) {
        to[i] = values.at[i];
    }
}

static inline lanes lanes_add(lanes a, lanes b) {
    RETURN_LANES(a.at[i] + b.at[i]);
}

static inline lanes lanes_multiply(lanes a, lanes b) {
    RETURN_LANES(a.at[i] * b.at[i]);
}

/* sums + a * b, fused or not. */
static inline lanes lanes_multiply_add(lanes sums, lanes a, lanes b) {
    RETURN_LANES(sums.at[i] + a.at[i] * b.at[i]);
}

static inline lanes lanes_add_scaled(lanes sums, lanes a, float factor) {
    RETURN_LANES(sums.at[i] + a.at[i] * factor);
}

static inline lanes lanes_max(lanes a, lanes b) {
    RETURN_LANES(a.at[i] > b.at[i] ? a.at[i] : b.at[i]);
}

/* The floats whose exponent fields are the low bits of these. */
static inline lanes lanes_to_exponent(lanes a) {
    RETURN_LANES(pinf_float_from(pinf_float_bits(a.at[i]) << 23));
}

static inline float lanes_total(lanes a) {
    float total = 0;
    for (size_t i = 0; i < 4; i++) {
        total += (a.at[i] + a.at[i + 4]) + (a.at[i + 8] + a.at[i + 12]);
    }
    return total;
}

static inline float lanes_highest(lanes a) {
    float highest = a.at[0];
    for (size_t i = 1; i < 16; i++) {
        highest = a.at[i] > highest ? a.at[i] : highest;
    }
    return highest;
}

#endif
