/* Storing keys and values in their blocks. Inline, so that an ISA can build the loops wider.
 * Scratch holds three heads: the angles, the turned key, and its integers. */
#ifndef PINF_STORE_KEYS_LOOPS_H
#define PINF_STORE_KEYS_LOOPS_H

#include "../key_cache.h"

/* Writes a head as elements of `bytes` each, and gives their scale. */
PINF_INLINE float pinf_narrow_head_to(const float *head, size_t size, uint32_t bytes, void *to) {
    /* Magnitudes order as their bits do, and a maximum of integers vectorizes. */
    int32_t largest = 0;
    for (size_t i = 0; i < size; i++) {
        const int32_t bits = (int32_t)(pinf_float_bits(head[i]) & ~PINF_FLOAT_SIGN);
        largest = bits > largest ? bits : largest;
    }
    const float scale = pinf_float_from((uint32_t)largest) / (bytes == 1 ? INT8_MAX : INT16_MAX);
    const float divisor = scale > 0.0f ? scale : 1.0f;
    PINF_ELEMENTWISE
    for (size_t i = 0; i < size; i++) {
        /* Adding 1.5 * 2^23 leaves the nearest integer in the low bits. */
        pinf_store(bytes, to, i, pinf_float_bits(head[i] / divisor + 12582912.0f));
    }
    return scale;
}

static inline float pinf_narrow_head(const float *head, size_t size, uint32_t bytes, void *to) {
    if (bytes == sizeof(float)) {
        memmove(to, head, size * sizeof(float));
        return 1.0f;
    }
    return bytes == 1 ? pinf_narrow_head_to(head, size, 1, to)
                      : pinf_narrow_head_to(head, size, 2, to);
}

PINF_INLINE void pinf_spread_key_of(const uint8_t *key, size_t size, size_t bytes, uint8_t *lane) {
    for (size_t i = 0; i < size; i++) {
        pinf_move(lane + i * PINF_BLOCK_TOKENS * bytes, key + i * bytes, bytes);
    }
}

static inline void pinf_spread_key(const uint8_t *key, size_t size, size_t bytes, uint8_t *lane) {
    if (bytes == 1) {
        pinf_spread_key_of(key, size, 1, lane);
    } else if (bytes == 2) {
        pinf_spread_key_of(key, size, 2, lane);
    } else {
        pinf_spread_key_of(key, size, 4, lane);
    }
}

/* Attention computes whole blocks and drops what lies past the last key. Left as they were, those
 * lanes could hold subnormal numbers, which are many times slower on some cores. */
static inline void pinf_clear_lanes(const pinf_key_cache *cache, const pinf_block_layout *layout,
                                    uint8_t *block, size_t first) {
    const size_t bytes = pinf_element_bytes(cache->key_type), count = PINF_BLOCK_TOKENS - first;
    memset(block + first * sizeof(float), 0, count * sizeof(float));
    memset(block + layout->value_scales + first * sizeof(float), 0, count * sizeof(float));
    for (size_t i = 0; bytes == sizeof(float) && i < cache->head_size; i++) {
        memset(block + layout->keys + (i * PINF_BLOCK_TOKENS + first) * bytes, 0, count * bytes);
    }
}

static inline void pinf_store_head(const pinf_key_cache *cache, const pinf_block_layout *layout,
                                   const float *key, const float *value, float *scratch,
                                   uint8_t *block, size_t lane) {
    const size_t size = cache->head_size;
    const uint32_t key_bytes = pinf_element_bytes(cache->key_type);
    const uint32_t value_bytes = pinf_element_bytes(cache->value_type);
    float *turned = scratch + size, *narrow = turned + size, *scales = (void *)block;
    pinf_rotate(cache, scratch, key, 1.0f, turned);
    scales[lane] = pinf_narrow_head(turned, size, key_bytes, narrow);
    pinf_spread_key((uint8_t *)narrow, size, key_bytes, block + layout->keys + lane * key_bytes);
    uint8_t *row = block + layout->values + lane * layout->padded_size * value_bytes;
    scales[PINF_BLOCK_TOKENS + lane] = pinf_narrow_head(value, size, value_bytes, row);
    if (size < layout->padded_size) {
        memset(row + size * value_bytes, 0, (layout->padded_size - size) * value_bytes);
    }
}

static inline int pinf_store_keys(const pinf_call *call, const pinf_window *window) {
    const pinf_store_keys_f32_params *params = call->params;
    const pinf_key_cache *cache = &params->cache;
    const pinf_block_layout layout = pinf_block_layout_of(cache);
    uint8_t *blocks = call->operands[call->op->input_count].data;
    float *scratch = (void *)window->scratch;
    pinf_token_run run;
    const int status = pinf_read_token_run(call, &run);
    for (uint32_t row = window->row_begin; row < window->row_end && status == PINF_OK; row++) {
        const uint32_t sequence = row / cache->sequence_rows, token = row % cache->sequence_rows;
        if (token >= run.length) {
            break;
        }
        const uint32_t position = run.position + token, lane = position % PINF_BLOCK_TOKENS;
        const float *keys = (float *)pinf_row(&call->operands[0], row) + params->key_offset;
        const float *values = (float *)pinf_row(&call->operands[1], row) + params->value_offset;
        pinf_rotary_angles(cache, &run, position, scratch);
        for (size_t head = 0; head < cache->heads; head++) {
            const size_t at = head * cache->head_size;
            const size_t index = pinf_first_block(cache, sequence, head);
            uint8_t *block = blocks + (index + position / PINF_BLOCK_TOKENS) * layout.bytes;
            pinf_store_head(cache, &layout, keys + at, values + at, scratch, block, lane);
            if (token + 1 == run.length && lane <= token) {
                pinf_clear_lanes(cache, &layout, block, lane + 1);
            }
        }
    }
    return status;
}

#endif
