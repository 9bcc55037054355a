/* Attention with a running softmax. The includer defines `lanes`.
 *
 * A tile is up to six queries that share a head of keys: the heads of a group, then those of the
 * next token. It goes through the keys 128 at a time, and keeps for each query the highest score,
 * the total weight and the weighted values so far. Those runs start at fixed positions, and a key
 * that a query may not see has a weight of exactly 0, so a result is the same in any tile. */
#ifndef PINF_ATTEND_TILES_H
#define PINF_ATTEND_TILES_H

#include "attend_products.h"
#include "exp_lanes.h"

#define LOWEST_FLOAT (-3.40282347e38f)

/* While values are multiplied, most of the next run's eight blocks arrive. */
enum { KEY_BLOCKS_AHEAD = 4, VALUE_BLOCKS_AHEAD = 14 };

typedef struct {
    float *output;
    const float *mask;
    uint32_t visible; /* keys */
    float highest;
} query;

typedef struct {
    const pinf_call *call;
    const pinf_attend_f32_params *params;
    pinf_block_layout layout;
    pinf_token_run run;
    const uint8_t *blocks;                    /* of the head of keys */
    float *heads, *results, *scores, *totals; /* in scratch, a row for each query */
    float *angles;
    uint32_t count;
    size_t fetched, used_bytes; /* of `blocks` */
    query queries[LANES_TILE_ROWS];
} tile;

/* Scales a query's products into scores, with minus infinity where it sees no key. */
static void finish_scores(const tile *work, const query *asking, const uint8_t *blocks,
                          uint32_t first, uint32_t padded, float *scores) {
    const size_t seen = asking->visible > first ? pinf_min(asking->visible - first, padded) : 0;
    if (work->params->cache.key_type != PINF_ELEMENT_TYPE_FLOAT32) {
        for (size_t i = 0; i < seen; i += PINF_BLOCK_TOKENS, blocks += work->layout.bytes) {
            const lanes scales = lanes_load((const void *)blocks);
            lanes_store(scores + i, lanes_multiply(lanes_load(scores + i), scales));
        }
    }
    if (asking->mask && work->params->mask_strides[3]) {
        const float *mask = asking->mask + first;
        PINF_ELEMENTWISE
        for (size_t i = 0; i < seen; i++) {
            scores[i] += mask[i];
        }
    } else if (asking->mask) {
        for (size_t i = 0; i < seen; i++) {
            scores[i] += *asking->mask;
        }
    }
    for (size_t i = seen; i < padded; i++) {
        scores[i] = -pinf_float_from(PINF_FLOAT_INFINITY);
    }
}

/* Takes a new highest score, which makes all that came before weigh less. */
static void raise_highest(tile *work, size_t row, float highest) {
    const lanes factor = lanes_exp(lanes_of(work->queries[row].highest - highest));
    float *totals = work->totals + row * PINF_BLOCK_TOKENS;
    float *results = work->results + row * work->layout.padded_size;
    lanes_store(totals, lanes_multiply(lanes_load(totals), factor));
    for (size_t i = 0; i < work->layout.padded_size; i += PINF_BLOCK_TOKENS) {
        lanes_store(results + i, lanes_multiply(lanes_load(results + i), factor));
    }
    work->queries[row].highest = highest;
}

/* Turns a query's scores into the factors of the stored values. */
static void weigh(tile *work, size_t row, const uint8_t *blocks, uint32_t padded) {
    float *scores = work->scores + row * PINF_TILE_KEYS;
    float *totals = work->totals + row * PINF_BLOCK_TOKENS;
    lanes top = lanes_load(scores);
    for (size_t i = PINF_BLOCK_TOKENS; i < padded; i += PINF_BLOCK_TOKENS) {
        top = lanes_max(top, lanes_load(scores + i));
    }
    const float highest = lanes_highest(top);
    if (highest > work->queries[row].highest) {
        raise_highest(work, row, highest);
    }
    const float shift = -work->queries[row].highest;
    const uint8_t *scales = blocks + work->layout.value_scales;
    lanes total = lanes_load(totals);
    for (size_t i = 0; i < padded; i += PINF_BLOCK_TOKENS, scales += work->layout.bytes) {
        const lanes weights = lanes_exp(lanes_add(lanes_load(scores + i), lanes_of(shift)));
        total = lanes_add(total, weights);
        lanes_store(scores + i, lanes_multiply(weights, lanes_load((const void *)scales)));
    }
    lanes_store(totals, total);
}

/* A single token's keys come from memory, and values lie between them. So a head's first tile
 * prefetches its blocks in order and at an even pace, here up to `bytes_ahead` past `blocks`. */
static void multiply_and_fetch(tile *work, product *part, const uint8_t *blocks,
                               size_t bytes_ahead) {
    enum { LINE = 64 };
    size_t goal = (size_t)(blocks - work->blocks) + bytes_ahead;
    goal = goal < work->used_bytes ? goal : work->used_bytes;
    part->ahead = (uintptr_t)blocks;
    part->ahead_step = 0;
    if (goal > work->fetched) {
        part->ahead = (uintptr_t)work->blocks + work->fetched;
        part->ahead_step = goal - work->fetched > part->depth * LINE / 2 ? LINE : LINE / 2;
        work->fetched += part->ahead_step * part->depth;
    }
    multiply_product(part);
}

static void multiply_keys(tile *work, const uint8_t *blocks, uint32_t count) {
    const pinf_key_cache *cache = &work->params->cache;
    product part = {.left = work->heads,
                    .left_stride = work->layout.padded_size,
                    .sum_stride = PINF_TILE_KEYS,
                    .step_bytes = PINF_BLOCK_TOKENS * pinf_element_bytes(cache->key_type),
                    .depth = cache->head_size,
                    .rows = work->count,
                    .type = cache->key_type};
    part.run_bytes = PINF_BLOCK_TOKENS * part.step_bytes;
    for (size_t i = 0; i < count; i += PINF_BLOCK_TOKENS, blocks += work->layout.bytes) {
        part.right = blocks + work->layout.keys;
        part.sums = work->scores + i;
        multiply_and_fetch(work, &part, blocks, KEY_BLOCKS_AHEAD * (size_t)work->layout.bytes);
    }
}

static void multiply_values(tile *work, const uint8_t *blocks, uint32_t count) {
    const pinf_key_cache *cache = &work->params->cache;
    const size_t bytes = pinf_element_bytes(cache->value_type), size = work->layout.padded_size;
    product part = {.left = work->scores,
                    .left_stride = PINF_TILE_KEYS,
                    .sum_stride = size,
                    .step_bytes = size * bytes,
                    .run_bytes = work->layout.bytes,
                    .depth = count,
                    .rows = work->count,
                    .type = cache->value_type,
                    .accumulates = true};
    for (size_t i = 0; i < size; i += PINF_BLOCK_TOKENS) {
        part.right = blocks + work->layout.values + i * bytes;
        part.sums = work->results + i;
        multiply_and_fetch(work, &part, blocks, VALUE_BLOCKS_AHEAD * (size_t)work->layout.bytes);
    }
}

static void write_results(const tile *work) {
    const size_t size = work->params->cache.head_size;
    for (size_t row = 0; row < work->count; row++) {
        const float total = lanes_total(lanes_load(work->totals + row * PINF_BLOCK_TOKENS));
        const float factor = total == 0.0f ? 0.0f : 1.0f / total;
        const float *results = work->results + row * work->layout.padded_size;
        float *output = work->queries[row].output;
        PINF_ELEMENTWISE
        for (size_t i = 0; i < size; i++) {
            output[i] = results[i] * factor;
        }
    }
}

static void finish_tile(tile *work) {
    const uint32_t keys = work->queries[work->count - 1].visible;
    work->used_bytes = (size_t)pinf_block_count(keys) * work->layout.bytes;
    memset(work->results, 0, work->count * work->layout.padded_size * sizeof(float));
    memset(work->totals, 0, work->count * PINF_BLOCK_TOKENS * sizeof(float));
    for (uint32_t first = 0; first < keys; first += PINF_TILE_KEYS) {
        const uint32_t count = pinf_min(keys - first, PINF_TILE_KEYS);
        const uint32_t padded = pinf_round_up(count, PINF_BLOCK_TOKENS);
        const uint8_t *blocks =
            work->blocks + (size_t)(first / PINF_BLOCK_TOKENS) * work->layout.bytes;
        multiply_keys(work, blocks, count);
        for (size_t row = 0; row < work->count; row++) {
            float *scores = work->scores + row * PINF_TILE_KEYS;
            finish_scores(work, &work->queries[row], blocks, first, padded, scores);
        }
        for (size_t row = 0; row < work->count; row++) {
            weigh(work, row, blocks, padded);
        }
        multiply_values(work, blocks, count);
    }
    write_results(work);
    work->count = 0;
}

static void add_query(tile *work, uint32_t sequence, uint32_t token, size_t head) {
    const pinf_call *call = work->call;
    const pinf_key_cache *cache = &work->params->cache;
    const uint32_t row = sequence * cache->sequence_rows + token;
    const size_t at = head * cache->head_size;
    query *asking = &work->queries[work->count];
    asking->output = (float *)pinf_row(&call->operands[call->op->input_count], row) + at;
    asking->visible = cache->causal ? work->run.position + token + 1 : cache->capacity;
    asking->highest = LOWEST_FLOAT;
    asking->mask = NULL;
    if (call->op->input_count == 3) {
        const uint32_t *strides = work->params->mask_strides;
        const size_t offset = sequence * strides[0] + head * strides[1] + token * strides[2];
        asking->mask = (const float *)(void *)call->operands[2].data + offset;
    }
    pinf_rotate(cache, work->angles, (float *)pinf_row(&call->operands[0], row) + at,
                work->params->scale, work->heads + work->count * work->layout.padded_size);
    if (++work->count == LANES_TILE_ROWS) {
        finish_tile(work);
    }
}

/* The window's rows, for some of the query heads that share one head of keys. */
static void attend_heads(tile *work, const pinf_window *window, uint32_t begin, uint32_t end) {
    const pinf_key_cache *cache = &work->params->cache;
    const uint32_t row_end =
        cache->causal ? pinf_min(window->row_end, work->run.length) : window->row_end;
    for (uint32_t row = window->row_begin; row < row_end; row++) {
        const uint32_t sequence = row / cache->sequence_rows, token = row % cache->sequence_rows;
        const size_t block = pinf_first_block(cache, sequence, begin / work->params->group);
        work->blocks = work->call->operands[1].data + block * work->layout.bytes;
        if (row == window->row_begin) {
            work->fetched = 0;
        }
        pinf_rotary_angles(cache, &work->run, work->run.position + token, work->angles);
        for (uint32_t head = begin; head < end; head++) {
            add_query(work, sequence, token, head);
        }
        if (work->count && (row + 1 == row_end || token + 1 == cache->sequence_rows)) {
            finish_tile(work);
        }
    }
}

/* The first query head of the part that begins at `channel`, or of the next part. */
static uint32_t head_at(const pinf_attend_f32_params *params, uint32_t channel) {
    const uint32_t part = channel / PINF_PART_CHANNELS + (channel % PINF_PART_CHANNELS != 0);
    return part / params->parts * params->group +
           part % params->parts * params->group / params->parts;
}

static int attend(const pinf_call *call, const pinf_window *window) {
    const pinf_attend_f32_params *params = call->params;
    tile work = {.call = call, .params = params, .layout = pinf_block_layout_of(&params->cache)};
    work.heads = (void *)window->scratch;
    work.results = work.heads + PINF_TILE_QUERIES * work.layout.padded_size;
    work.scores = work.results + PINF_TILE_QUERIES * work.layout.padded_size;
    work.totals = work.scores + PINF_TILE_QUERIES * PINF_TILE_KEYS;
    work.angles = work.totals + PINF_TILE_QUERIES * PINF_BLOCK_TOKENS;
    const int status = pinf_read_token_run(call, &work.run);
    const uint32_t last = head_at(params, window->channel_end);
    for (uint32_t head = head_at(params, window->channel_begin); head < last && !status;) {
        const uint32_t end = pinf_min(pinf_round_up(head + 1, params->group), last);
        attend_heads(&work, window, head, end);
        head = end;
    }
    return status;
}

#endif
