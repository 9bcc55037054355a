/* The blocks that hold attention's keys and values, and the rotary positions of both its calls. */
#ifndef PINF_KEY_CACHE_H
#define PINF_KEY_CACHE_H

#include "elements.h"
#include "portable/float_math.h"

enum {
    PINF_BLOCK_TOKENS = 16,
    PINF_LARGEST_HEAD = 1 << 16,
    PINF_PART_CHANNELS = 16,
    PINF_TILE_QUERIES = 6,
    PINF_TILE_KEYS = 128
};

/* Byte offsets in a block, which opens with the keys' scales. */
typedef struct {
    uint32_t value_scales, keys, values, bytes;
    uint32_t padded_size; /* of a head */
} pinf_block_layout;

static inline pinf_block_layout pinf_block_layout_of(const pinf_key_cache *cache) {
    pinf_block_layout layout;
    layout.padded_size = pinf_round_up(cache->head_size, PINF_BLOCK_TOKENS);
    layout.value_scales = PINF_BLOCK_TOKENS * sizeof(float);
    layout.keys = 2 * layout.value_scales;
    layout.values =
        layout.keys + PINF_BLOCK_TOKENS * cache->head_size * pinf_element_bytes(cache->key_type);
    layout.bytes = layout.values +
                   PINF_BLOCK_TOKENS * layout.padded_size * pinf_element_bytes(cache->value_type);
    return layout;
}

static inline uint32_t pinf_block_count(uint32_t tokens) {
    return (tokens - 1) / PINF_BLOCK_TOKENS + 1;
}

/* How many blocks lie before the first of a sequence's head. */
static inline size_t pinf_first_block(const pinf_key_cache *cache, size_t sequence, size_t head) {
    return (sequence * cache->heads + head) * pinf_block_count(cache->capacity);
}

/* The tokens of a run. Each sequence has `length` rows that count, the first at `position`. */
typedef struct {
    uint32_t position, length;
    const uint32_t *angle_steps;
} pinf_token_run;

/* The span is data, so it is checked on every run. */
static inline int pinf_read_token_run(const pinf_call *call, pinf_token_run *run) {
    const pinf_key_cache *cache = call->params;
    *run = (pinf_token_run){0, cache->sequence_rows, NULL};
    if (!cache->causal) {
        return PINF_OK;
    }
    const uint32_t *span = (const void *)call->operands[2].data;
    run->position = span[0];
    run->length = pinf_min(span[1], cache->sequence_rows);
    run->angle_steps = (const void *)call->operands[3].data;
    const bool fits = (uint64_t)run->position + run->length <= cache->capacity;
    return fits ? PINF_OK : PINF_ERROR_INDEX;
}

/* Writes the cosines of a position's angles, and then their sines. The top two bits of a phase
 * are its quadrant; the rest is within an eighth of a turn, where short polynomials do. */
static inline void pinf_rotary_angles(const pinf_key_cache *cache, const pinf_token_run *run,
                                      uint32_t position, float *angles) {
    const size_t pairs = cache->pairs;
    const uint32_t *steps = run->angle_steps;
    const float magnitude = cache->magnitude;
    PINF_ELEMENTWISE
    for (size_t i = 0; i < pairs; i++) {
        const uint32_t phase = position * steps[i] + (1u << 29);
        const float x = (float)((int32_t)(phase & 0x3fffffff) - (1 << 29)) * 1.46291808e-9f;
        const float t = x * x;
        const float sine = x + x * t * (-0.166666546f + t * (8.33216087e-3f - t * 1.95152959e-4f));
        const float tail = 4.16666457e-2f + t * (-1.38873163e-3f + t * 2.44331571e-5f);
        const float cosine = 1.0f + t * (-0.5f + t * tail);
        const int odd = phase >> 30 & 1;
        const uint32_t across = pinf_float_bits(pinf_choose(odd, sine, cosine));
        const uint32_t up = pinf_float_bits(pinf_choose(odd, cosine, sine));
        angles[i] = magnitude * pinf_float_from(across ^ ((phase ^ phase << 1) & PINF_FLOAT_SIGN));
        angles[pairs + i] = magnitude * pinf_float_from(up ^ (phase & PINF_FLOAT_SIGN));
    }
}

/* A head turned by `angles`, times `factor`. */
static inline void pinf_rotate(const pinf_key_cache *cache, const float *angles, const float *head,
                               float factor, float *turned) {
    const size_t pairs = cache->pairs, size = cache->head_size;
    PINF_ELEMENTWISE
    for (size_t i = 0; i < pairs; i++) {
        const float low = head[i], high = head[pairs + i];
        turned[i] = (low * angles[i] - high * angles[pairs + i]) * factor;
        turned[pairs + i] = (high * angles[i] + low * angles[pairs + i]) * factor;
    }
    PINF_ELEMENTWISE
    for (size_t i = 2 * pairs; i < size; i++) {
        turned[i] = head[i] * factor;
    }
}

#endif
