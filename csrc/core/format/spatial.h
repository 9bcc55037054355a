/* Generated from runtime/schema by `make generate`. Do not edit. */
#ifndef PINF_FORMAT_SPATIAL_H
#define PINF_FORMAT_SPATIAL_H

#include <stdint.h>

/* How an accumulator is rescaled. `DOUBLE` is TFLite Micro's way. */
enum {
    PINF_ROUNDING_DOUBLE = 0,
};

/* A window along one axis: tap t of output i reads i * stride - before + t * dilation. */
typedef struct {
    uint16_t size;     /* taps */
    uint16_t stride;   /* input positions between outputs */
    uint16_t dilation; /* input positions between taps */
    uint16_t before;   /* padding before the input */
} pinf_slide;
typedef char pinf_slide_size[sizeof(pinf_slide) == 8 ? 1 : -1];

/* A window over an image whose rows hold columns x channels elements. */
typedef struct {
    pinf_slide rows;         /* down the image */
    pinf_slide columns;      /* across the image */
    uint32_t input_columns;  /* the input's width */
    uint32_t input_channels; /* the input's channels */
} pinf_geometry;
typedef char pinf_geometry_size[sizeof(pinf_geometry) == 24 ? 1 : -1];

/* An integer convolution. A panel holds each channel's bias, multiplier, shift and weights. */
typedef struct {
    pinf_geometry geometry;    /* the window */
    int16_t input_zero_point;  /* what padding holds; its products are in the bias */
    int16_t weight_zero_point; /* subtracted from each weight */
    int16_t output_zero_point; /* added after rescaling */
    int16_t low;               /* the least output */
    int16_t high;              /* the greatest output */
    int8_t greatest_shift;     /* the greatest shift of any channel */
    uint8_t rounding;          /* a `Rounding` */
} pinf_integer_filter;
typedef char pinf_integer_filter_size[sizeof(pinf_integer_filter) == 36 ? 1 : -1];

/* A float window. A convolution's panel holds each channel's bias and weights. */
typedef struct {
    pinf_geometry geometry; /* the window */
    float low;              /* the least output */
    float high;             /* the greatest output */
} pinf_float_filter;
typedef char pinf_float_filter_size[sizeof(pinf_float_filter) == 32 ? 1 : -1];

/* Multiplication by multiplier * 2 ^ (shift - 31). */
typedef struct {
    int32_t multiplier; /* not negative */
    int32_t shift;      /* -31 to 30 */
} pinf_scale;
typedef char pinf_scale_size[sizeof(pinf_scale) == 8 ? 1 : -1];

/* Asks the caller for rows of an input. */
typedef struct {
    uint32_t input; /* which input */
} pinf_read_input_params;
typedef char pinf_read_input_params_size[sizeof(pinf_read_input_params) == 4 ? 1 : -1];

/* Convolution and fully connected layers. */
typedef struct {
    pinf_integer_filter filter; /* window and grids */
} pinf_conv_i8_params;
typedef char pinf_conv_i8_params_size[sizeof(pinf_conv_i8_params) == 36 ? 1 : -1];

/* Depthwise convolution, with any channel multiplier. */
typedef struct {
    pinf_integer_filter filter; /* window and grids */
} pinf_depthwise_i8_params;
typedef char pinf_depthwise_i8_params_size[sizeof(pinf_depthwise_i8_params) == 36 ? 1 : -1];

/* Convolution of 16-bit activations, with a 64-bit bias and accumulator. */
typedef struct {
    pinf_integer_filter filter; /* window and grids */
} pinf_conv_i16_params;
typedef char pinf_conv_i16_params_size[sizeof(pinf_conv_i16_params) == 36 ? 1 : -1];

/* Depthwise convolution of 16-bit activations, with a 64-bit bias and accumulator. */
typedef struct {
    pinf_integer_filter filter; /* window and grids */
} pinf_depthwise_i16_params;
typedef char pinf_depthwise_i16_params_size[sizeof(pinf_depthwise_i16_params) == 36 ? 1 : -1];

/* Convolution and fully connected layers. */
typedef struct {
    pinf_float_filter filter; /* window and bounds */
} pinf_conv_f32_params;
typedef char pinf_conv_f32_params_size[sizeof(pinf_conv_f32_params) == 32 ? 1 : -1];

/* Depthwise convolution, with any channel multiplier. */
typedef struct {
    pinf_float_filter filter; /* window and bounds */
} pinf_depthwise_f32_params;
typedef char pinf_depthwise_f32_params_size[sizeof(pinf_depthwise_f32_params) == 32 ? 1 : -1];

/* Pooling of integers. Padding takes no part. */
typedef struct {
    pinf_geometry geometry; /* the window */
    int16_t low;            /* the least output */
    int16_t high;           /* the greatest output */
} pinf_integer_pool;
typedef char pinf_integer_pool_size[sizeof(pinf_integer_pool) == 28 ? 1 : -1];

/* The greatest value in each window. */
typedef struct {
    pinf_integer_pool pool; /* window and bounds */
} pinf_max_pool_i8_params;
typedef char pinf_max_pool_i8_params_size[sizeof(pinf_max_pool_i8_params) == 28 ? 1 : -1];

/* The mean of each window, with halves rounded away from zero. */
typedef struct {
    pinf_integer_pool pool; /* window and bounds */
} pinf_average_pool_i8_params;
typedef char pinf_average_pool_i8_params_size[sizeof(pinf_average_pool_i8_params) == 28 ? 1 : -1];

/* The greatest value in each window. */
typedef struct {
    pinf_integer_pool pool; /* window and bounds */
} pinf_max_pool_i16_params;
typedef char pinf_max_pool_i16_params_size[sizeof(pinf_max_pool_i16_params) == 28 ? 1 : -1];

/* The mean of each window, with halves rounded away from zero. */
typedef struct {
    pinf_integer_pool pool; /* window and bounds */
} pinf_average_pool_i16_params;
typedef char pinf_average_pool_i16_params_size[sizeof(pinf_average_pool_i16_params) == 28 ? 1 : -1];

/* The greatest value in each window. */
typedef struct {
    pinf_float_filter pool; /* window and bounds */
} pinf_max_pool_f32_params;
typedef char pinf_max_pool_f32_params_size[sizeof(pinf_max_pool_f32_params) == 32 ? 1 : -1];

/* The mean of each window, padding left out. */
typedef struct {
    pinf_float_filter pool; /* window and bounds */
} pinf_average_pool_f32_params;
typedef char pinf_average_pool_f32_params_size[sizeof(pinf_average_pool_f32_params) == 32 ? 1 : -1];

/* The mean of an image, summed as its rows arrive. Outputs: the mean, and the 32-bit sums. */
typedef struct {
    int32_t start;             /* what each sum starts from */
    int32_t divisor;           /* divides the sum, halves away from zero; 0 to use `scale` */
    pinf_scale scale;          /* rescales the sum */
    int16_t output_zero_point; /* added last */
    int16_t low;               /* the least output */
    int16_t high;              /* the greatest output */
} pinf_integer_mean;
typedef char pinf_integer_mean_size[sizeof(pinf_integer_mean) == 24 ? 1 : -1];

/* Global average pooling. Its rows and columns are the input's. */
typedef struct {
    pinf_integer_mean mean; /* how sums become outputs */
} pinf_mean_i8_params;
typedef char pinf_mean_i8_params_size[sizeof(pinf_mean_i8_params) == 24 ? 1 : -1];

/* Global average pooling. Its rows and columns are the input's. */
typedef struct {
    pinf_integer_mean mean; /* how sums become outputs */
} pinf_mean_i16_params;
typedef char pinf_mean_i16_params_size[sizeof(pinf_mean_i16_params) == 24 ? 1 : -1];

/* Global average pooling, summed in its output. Its rows and columns are the input's. */
typedef struct {
    float low;  /* the least output */
    float high; /* the greatest output */
} pinf_mean_f32_params;
typedef char pinf_mean_f32_params_size[sizeof(pinf_mean_f32_params) == 8 ? 1 : -1];

/* The sum of two tensors of one shape, whose rows hold `columns` elements. */
typedef struct {
    pinf_scale input_scales[2];  /* applied to centred inputs << 20 */
    pinf_scale output_scale;     /* applied to the sum; no shift here is above 0 */
    int8_t input_zero_points[2]; /* subtracted first */
    int8_t output_zero_point;    /* added last */
    int8_t low;                  /* the least output */
    int8_t high;                 /* the greatest output */
} pinf_add_i8_params;
typedef char pinf_add_i8_params_size[sizeof(pinf_add_i8_params) == 32 ? 1 : -1];

#endif
