/* The best elements along an axis. Every type is ranked by an integer key, with no float maths. */
#include "../line.h"
#include "float_math.h"

enum { INDEX_MASK = (1 << 23) - 1 };

typedef struct {
    int64_t key;
    uint64_t index;
} candidate;

/* Larger for a better element. NaN is larger than any number, and the two zeros are equal. */
PINF_INLINE int64_t key_of(const pinf_line *line, uint32_t type, size_t i, bool largest) {
    int64_t key;
    if (type == PINF_ELEMENT_TYPE_FLOAT32) {
        const uint32_t bits = pinf_float_bits(((const float *)line->input)[i * line->stride]);
        const int64_t magnitude = bits & ~PINF_FLOAT_SIGN;
        key = bits & PINF_FLOAT_SIGN ? -magnitude : magnitude;
        key = magnitude > PINF_FLOAT_INFINITY ? INT32_MAX : key;
    } else {
        key = pinf_load_wide(type, line->input, i * line->stride);
        key ^= type == PINF_ELEMENT_TYPE_UINT64 ? INT64_MIN : 0;
    }
    return largest ? key : ~key;
}

int pinf_check_arg_reduce(const pinf_call *call) {
    const pinf_lines *lines = call->params;
    return pinf_verdict(pinf_is_integer(lines->output_type, 8) && pinf_lines_fit(call, 1, 1, 1));
}

PINF_INLINE void find_best_of(const pinf_line *line, uint32_t type) {
    const pinf_arg_reduce_params *params = line->call->params;
    const bool largest = params->largest, last = params->last;
    candidate best = {INT64_MIN, last ? line->length - 1 : 0};
    for (size_t step = 0; step < line->length; step++) {
        const size_t i = last ? line->length - 1 - step : step;
        const int64_t key = key_of(line, type, i, largest);
        best.index = key > best.key ? i : best.index;
        best.key = key > best.key ? key : best.key;
    }
    pinf_store(pinf_element_bytes(params->lines.output_type), line->output, 0, (int64_t)best.index);
}

static void find_best(const pinf_line *line) {
    find_best_of(line, ((const pinf_lines *)line->call->params)->input_type);
}

static void find_best_float(const pinf_line *line) {
    find_best_of(line, PINF_ELEMENT_TYPE_FLOAT32);
}

/* A byte and its index make one key, so that the search is a plain maximum. */
static void find_best_byte(const pinf_line *line) {
    const pinf_arg_reduce_params *params = line->call->params;
    const uint8_t flip = params->largest ? 0x80 : 0x7f;
    const int32_t order = params->last ? 0 : INDEX_MASK;
    const uint8_t *input = line->input;
    int32_t best = 0;
    for (int32_t i = 0; i < (int32_t)line->length; i++) {
        const int32_t key = (input[i] ^ flip) * (INDEX_MASK + 1) | (i ^ order);
        best = key > best ? key : best;
    }
    pinf_store(pinf_element_bytes(params->lines.output_type), line->output, 0,
               (best & INDEX_MASK) ^ order);
}

int pinf_arg_reduce_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_lines *lines = call->params;
    if (lines->input_type == PINF_ELEMENT_TYPE_INT8 && lines->stride == 1 &&
        lines->length <= INDEX_MASK) {
        return pinf_each_line(call, window, find_best_byte);
    }
    const bool is_float = lines->input_type == PINF_ELEMENT_TYPE_FLOAT32;
    return pinf_each_line(call, window, is_float ? find_best_float : find_best);
}

int pinf_check_top_k(const pinf_call *call) {
    const pinf_top_k_params *top = call->params;
    return pinf_verdict(pinf_is_integer(top->lines.output_type, 8) &&
                        top->count <= top->lines.length &&
                        call->op->scratch_bytes / sizeof(candidate) >= top->count &&
                        pinf_lines_fit(call, 1, 2, top->count));
}

static bool is_worse(candidate a, candidate b) {
    return a.key < b.key || (a.key == b.key && a.index > b.index);
}

/* Puts `item` in place of the root of a heap whose root is its worst. */
static void replace_worst(candidate *heap, size_t count, candidate item) {
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && is_worse(heap[child + 1], heap[child]);
        if (!is_worse(heap[child], item)) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = item;
}

static void find_top(const pinf_line *line) {
    const pinf_top_k_params *top = line->call->params;
    const size_t bytes = pinf_element_bytes(top->lines.input_type);
    candidate *heap = (void *)line->window->scratch;
    const candidate nothing = {INT64_MIN, UINT64_MAX};
    for (size_t i = 0; i < top->count; i++) {
        heap[i] = nothing;
    }
    for (size_t i = 0; i < line->length; i++) {
        const candidate item = {key_of(line, top->lines.input_type, i, top->largest), i};
        if (is_worse(heap[0], item)) {
            replace_worst(heap, top->count, item);
        }
    }
    for (size_t place = top->count; place-- > 0;) {
        /* A damaged file may lay an output over the scratch. */
        const size_t index = heap[0].index < line->length ? (size_t)heap[0].index : 0;
        const size_t at = place * line->stride;
        replace_worst(heap, place, heap[place]);
        pinf_store(pinf_element_bytes(top->lines.output_type), line->output, at, (int64_t)index);
        pinf_move((uint8_t *)line->values + at * bytes,
                  (const uint8_t *)line->input + index * line->stride * bytes, bytes);
    }
}

int pinf_top_k_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_line(call, window, find_top);
}
