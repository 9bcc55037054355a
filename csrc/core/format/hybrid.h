/* Generated from runtime/schema by `make generate`. Do not edit. */
#ifndef PINF_FORMAT_HYBRID_H
#define PINF_FORMAT_HYBRID_H

#include <stdint.h>

/* A float 1x1 convolution with 8-bit weights. A panel has T = 16 channels: float bias[T], scale[T];
 * int32 offset[T]; int8 stored[depth][T]. A weight is scale * (stored + offset). */
typedef struct {
    uint32_t depth; /* input channels */
    float low;      /* the least output */
    float high;     /* the greatest output */
} pinf_hybrid_dense_params;
typedef char pinf_hybrid_dense_params_size[sizeof(pinf_hybrid_dense_params) == 12 ? 1 : -1];

#endif
