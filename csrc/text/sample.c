/* Weights are integers, so that their sums do not depend on any order. */
#include "sample.h"

#include <string.h>

#include "../kernels/portable/float_math.h"
#include "heap.h"

/* The likeliest token weighs 2^31, and one that lies this far below it weighs nothing. */
#define TOP_WEIGHT 2147483648.0f
#define NEGLIGIBLE -21.5f

enum { LANES = 16 };

/* SplitMix64. */
static uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return bits ^ bits >> 31;
}

/* `share` is of 2^32. */
static uint64_t share_of(uint64_t total, uint32_t share) {
    return (total >> 32) * share + ((total & UINT32_MAX) * share >> 32);
}

static const float *penalize(pinf_sampler *sampler, const float *logits,
                             const pinf_tokens *context) {
    const float penalty = sampler->options.repetition_penalty;
    if (penalty == 0.0f || penalty == 1.0f) {
        return logits;
    }
    memcpy(sampler->scores, logits, sampler->vocabulary * sizeof *logits);
    for (size_t i = 0; i < context->count; i++) {
        const float logit = logits[context->ids[i]];
        sampler->scores[context->ids[i]] = logit < 0.0f ? logit * penalty : logit / penalty;
    }
    return sampler->scores;
}

/* The first of the greatest. A block is searched only if it holds a greater one. */
static uint32_t likeliest(const float *scores, uint32_t count) {
    float top = -pinf_float_from(PINF_FLOAT_INFINITY);
    uint32_t best = 0;
    for (uint32_t start = 0; start < count; start += LANES) {
        const uint32_t length = count - start < LANES ? count - start : LANES;
        int greater = length < LANES;
        for (size_t i = 0; length == LANES && i < LANES; i++) {
            greater |= scores[start + i] > top;
        }
        for (uint32_t i = start; greater && i < start + length; i++) {
            best = scores[i] > top ? i : best;
            top = scores[i] > top ? scores[i] : top;
        }
    }
    return best;
}

/* A candidate sorts before any that is lighter, or as heavy with a higher token. */
static uint64_t candidate(uint32_t weight, uint32_t token) {
    return (uint64_t)~weight << 32 | token;
}

static uint32_t weight_of(uint64_t candidate) {
    return ~(uint32_t)(candidate >> 32);
}

typedef struct {
    uint64_t *candidates;
    size_t count;
    uint64_t weight;
} field;

static field weigh(const pinf_sampler *sampler, const float *scores, uint32_t best) {
    field all = {sampler->candidates, 0, 0};
    for (uint32_t token = 0; token < sampler->vocabulary; token++) {
        const float gap = (scores[token] - scores[best]) / sampler->options.temperature;
        if (gap > NEGLIGIBLE) {
            const uint32_t weight = (uint32_t)(pinf_exp(gap) * TOP_WEIGHT);
            all.candidates[all.count++] = candidate(weight, token);
            all.weight += weight;
        }
    }
    return all;
}

/* The heaviest, up to a count or until they reach a weight; at least one. */
static field heaviest(field all, size_t count, uint64_t weight) {
    pinf_heap heap = {all.candidates, 0};
    while (heap.count < all.count) {
        pinf_heap_push(&heap, all.candidates[heap.count]);
    }
    field kept = {NULL, 0, 0};
    do {
        kept.weight += weight_of(pinf_heap_pop(&heap));
    } while (++kept.count < count && kept.weight < weight && heap.count);
    kept.candidates = heap.keys + heap.count;
    return kept;
}

static int32_t draw(field among, uint64_t *seed) {
    uint64_t ticket = share_of(among.weight, (uint32_t)(next_random(seed) >> 32));
    const uint64_t *chosen = among.candidates;
    for (; ticket >= weight_of(*chosen); chosen++) {
        ticket -= weight_of(*chosen);
    }
    return (int32_t)(*chosen & UINT32_MAX);
}

int32_t pinf_sample(pinf_sampler *sampler, const float *logits, const pinf_tokens *context) {
    pinf_generate_options *options = &sampler->options;
    const float *scores = penalize(sampler, logits, context);
    const uint32_t best = likeliest(scores, sampler->vocabulary);
    field among = options->temperature > 0.0f ? weigh(sampler, scores, best) : (field){NULL, 0, 0};
    if (!among.weight) { /* also if the scores are not finite */
        return (int32_t)best;
    }
    if (options->top_k && options->top_k < among.count) {
        among = heaviest(among, options->top_k, UINT64_MAX);
    }
    if (options->top_p > 0.0f && options->top_p < 1.0f) {
        const uint32_t share = (uint32_t)(options->top_p * 4294967296.0f);
        among = heaviest(among, SIZE_MAX, share_of(among.weight, share));
    }
    return draw(among, &options->seed);
}
