/* Choosing a token from logits. Private to csrc/text. */
#ifndef PINF_SAMPLE_H
#define PINF_SAMPLE_H

#include "../include/picoinfer_text.h"

typedef struct {
    pinf_generate_options options; /* its seed advances with each draw */
    uint32_t vocabulary;
    /* Each as long as the vocabulary. */
    float *scores;
    uint64_t *candidates;
} pinf_sampler;

/* The same logits, context and seed give the same token on every chip. */
int32_t pinf_sample(pinf_sampler *sampler, const float *logits, const pinf_tokens *context);

#endif
