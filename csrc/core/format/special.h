/* Generated from runtime/schema by `make generate`. Do not edit. */
#ifndef PINF_FORMAT_SPECIAL_H
#define PINF_FORMAT_SPECIAL_H

#include <stdint.h>

/* The spectrum of each row. Outputs: real and imaginary parts. Its table holds the cosine and sine
 * of -2 pi k / length, for each k below length / 2. */
typedef struct {
    uint32_t length; /* samples in a row, a power of two */
} pinf_real_fft_f32_params;
typedef char pinf_real_fft_f32_params_size[sizeof(pinf_real_fft_f32_params) == 4 ? 1 : -1];

/* Non-maximum suppression. Inputs: corners, scores. Outputs: boxes, classes, scores, count. */
typedef struct {
    uint32_t boxes;           /* candidate boxes */
    uint32_t classes;         /* scores for each box */
    uint32_t count;           /* the most detections */
    uint32_t count_per_class; /* the most detections of one class */
    float lowest_score;       /* the least score that counts */
    float most_overlap;       /* the greatest intersection over union that is kept */
} pinf_suppress_f32_params;
typedef char pinf_suppress_f32_params_size[sizeof(pinf_suppress_f32_params) == 24 ? 1 : -1];

/* What a custom operator is told of an input or output. */
typedef struct {
    uint32_t shape[8];  /* the length of each axis */
    float scale;        /* 0 without quantization */
    int32_t zero_point; /* 0 without quantization */
    uint8_t type;       /* an `ElementType` */
    uint8_t rank;       /* axes */
} pinf_custom_operand;
typedef char pinf_custom_operand_size[sizeof(pinf_custom_operand) == 44 ? 1 : -1];

/* A call of the application's `custom` callback. Its table holds the options. */
typedef struct {
    pinf_custom_operand operands[10]; /* inputs, then outputs */
    uint32_t options_bytes;           /* the length of the options */
    uint8_t name[64];                 /* UTF-8, ending in a zero */
} pinf_custom_params;
typedef char pinf_custom_params_size[sizeof(pinf_custom_params) == 508 ? 1 : -1];

#endif
