/* Float attention: storing keys and values, and reading them for queries. */
#include "lanes.h"

#include "../attend_tiles.h"
#include "store_keys_loops.h"

static bool is_cache_type(uint32_t type) {
    return type == PINF_ELEMENT_TYPE_FLOAT32 || type == PINF_ELEMENT_TYPE_INT16 ||
           type == PINF_ELEMENT_TYPE_INT8;
}

static bool has_floats(const pinf_call *call, uint32_t operand, uint64_t least) {
    const pinf_operand *rows = &call->operands[operand];
    return rows->rows == call->op->rows && rows->row_bytes % sizeof(float) == 0 &&
           rows->row_bytes / sizeof(float) >= least;
}

static bool has_span_and_angles(const pinf_call *call) {
    const pinf_key_cache *cache = call->params;
    return pinf_has_operands(call, 4, 1) && cache->sequence_rows == call->op->rows &&
           pinf_is_whole(&call->operands[2], 2 * sizeof(int32_t)) &&
           pinf_is_whole(&call->operands[3], (cache->pairs ? cache->pairs : 1) * sizeof(uint32_t));
}

/* The parameters of both operations start with the cache's. */
static bool has_cache(const pinf_call *call, uint32_t operand) {
    const pinf_key_cache *cache = call->params;
    if (!cache->heads || cache->head_size - 1 >= PINF_LARGEST_HEAD || !cache->capacity ||
        !cache->sequence_rows || call->op->rows % cache->sequence_rows ||
        cache->pairs > cache->head_size / 2 || !is_cache_type(cache->key_type) ||
        !is_cache_type(cache->value_type)) {
        return false;
    }
    const uint32_t heads = pinf_times(call->op->rows / cache->sequence_rows, cache->heads);
    const uint32_t blocks = pinf_times(heads, pinf_block_count(cache->capacity));
    return pinf_is_whole(&call->operands[operand],
                         (uint64_t)blocks * pinf_block_layout_of(cache).bytes) &&
           (cache->causal ? has_span_and_angles(call) : cache->pairs == 0);
}

int pinf_check_store_keys_f32(const pinf_call *call) {
    const pinf_store_keys_f32_params *params = call->params;
    const pinf_key_cache *cache = &params->cache;
    const uint64_t width = pinf_times(cache->heads, cache->head_size);
    return pinf_verdict(pinf_has_operands(call, cache->causal ? 4 : 2, 1) &&
                        has_cache(call, call->op->input_count) &&
                        (cache->causal || cache->capacity == cache->sequence_rows) &&
                        has_floats(call, 0, params->key_offset + width) &&
                        has_floats(call, 1, params->value_offset + width) &&
                        call->op->scratch_bytes >= 3 * cache->head_size * sizeof(float));
}

int pinf_store_keys_f32_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_store_keys(call, window);
}

static bool has_mask(const pinf_call *call, uint32_t heads) {
    const pinf_attend_f32_params *params = call->params;
    const pinf_key_cache *cache = &params->cache;
    const uint32_t lengths[] = {call->op->rows / cache->sequence_rows, heads, cache->sequence_rows,
                                cache->capacity};
    uint64_t floats = 1;
    for (size_t axis = 0; axis < 4; axis++) {
        floats += pinf_times(lengths[axis] - 1, params->mask_strides[axis]);
    }
    return params->mask_strides[3] <= 1 &&
           pinf_is_whole(&call->operands[2], floats * sizeof(float));
}

int pinf_check_attend_f32(const pinf_call *call) {
    const pinf_attend_f32_params *params = call->params;
    const pinf_key_cache *cache = &params->cache;
    const pinf_operator *op = call->op;
    const uint32_t inputs = cache->causal ? 4 : op->input_count == 3 ? 3 : 2;
    if (!pinf_has_operands(call, inputs, 1) || !has_cache(call, 1) || params->group > UINT16_MAX ||
        params->parts - 1 >= params->group) {
        return PINF_ERROR_MALFORMED;
    }
    const uint32_t heads = pinf_times(cache->heads, params->group);
    const uint32_t width = pinf_times(heads, cache->head_size);
    const uint32_t size = pinf_block_layout_of(cache).padded_size;
    const uint32_t floats = PINF_TILE_QUERIES * (2 * size + PINF_TILE_KEYS + PINF_BLOCK_TOKENS);
    return pinf_verdict(has_floats(call, 0, width) && has_floats(call, inputs, width) &&
                        op->channels ==
                            (uint64_t)cache->heads * params->parts * PINF_PART_CHANNELS &&
                        op->scratch_bytes >= (floats + size) * sizeof(float) &&
                        (inputs != 3 || has_mask(call, heads)));
}

int pinf_attend_f32_portable(const pinf_call *call, const pinf_window *window) {
    return attend(call, window);
}
