/* Byte-pair encoding of one word: the pair of lowest rank merges first, the leftmost among equals.
 * A heap keeps a word of any length at n log n. */
#include "heap.h"
#include "tokenizer.h"
#include "utf8.h"

#define NONE ((uint32_t)PINF_TEXT_FORMAT_NO_TOKEN)

typedef struct {
    uint32_t token;
    uint32_t rank; /* of merging with the next symbol */
    uint32_t previous, next;
} symbol;

typedef struct {
    const pinf_tokenizer_header *tables;
    symbol *symbols;
    uint32_t count;
    pinf_heap pairs; /* rank and place; stale once the symbol's rank differs */
} word;

static int compare(pinf_spelling left, pinf_spelling right) {
    for (size_t i = 0; i < left.count && i < right.count; i++) {
        if (left.bytes[i] != right.bytes[i]) {
            return left.bytes[i] - right.bytes[i];
        }
    }
    return (left.count > right.count) - (left.count < right.count);
}

static uint32_t look_up(const pinf_tokenizer_header *tables, pinf_spelling wanted) {
    uint32_t low = 0, high = tables->lookup.count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        const uint32_t token = pinf_number_at(tables, tables->lookup, middle);
        const int order = compare(pinf_spelling_of(tables, token), wanted);
        if (!order) {
            return token;
        }
        low = order < 0 ? middle + 1 : low;
        high = order < 0 ? high : middle;
    }
    return NONE;
}

/* A byte that the vocabulary lacks is dropped. */
static void append(word *self, uint32_t token) {
    if (token != NONE) {
        const uint32_t at = self->count++;
        self->symbols[at] = (symbol){token, NONE, at - 1, at + 1};
    }
}

static void append_character(word *self, uint32_t point) {
    const pinf_tokenizer_header *tables = self->tables;
    uint8_t bytes[4];
    const pinf_spelling character = {bytes, pinf_write_utf8(point, bytes)};
    const uint32_t token =
        tables->options & PINF_TEXT_OPTION_CHARACTERS ? look_up(tables, character) : NONE;
    append(self, token);
    for (size_t i = 0; token == NONE && i < character.count; i++) {
        append(self, pinf_number_at(tables, tables->byte_tokens, bytes[i]));
    }
}

static void rank_pair(word *self, uint32_t at) {
    if (at >= self->count) {
        return;
    }
    symbol *left = &self->symbols[at];
    left->rank = left->next == self->count
                     ? NONE
                     : pinf_key_value(self->tables, self->tables->merges, left->token,
                                      self->symbols[left->next].token);
    if (left->rank != NONE) {
        pinf_heap_push(&self->pairs, (uint64_t)left->rank << 32 | at);
    }
}

/* A merge takes one pair off the heap and adds at most two, so twice the symbols is room enough. */
static void merge_pairs(word *self) {
    for (uint32_t at = 0; at < self->count; at++) {
        rank_pair(self, at);
    }
    while (self->pairs.count) {
        const uint64_t pair = pinf_heap_pop(&self->pairs);
        const uint32_t at = (uint32_t)pair;
        symbol *left = &self->symbols[at];
        if (left->rank != pair >> 32) {
            continue;
        }
        symbol *right = &self->symbols[left->next];
        left->token = pinf_number_at(self->tables, self->tables->merged, left->rank);
        left->next = right->next;
        right->rank = NONE;
        if (left->next < self->count) {
            self->symbols[left->next].previous = at;
        }
        rank_pair(self, left->previous);
        rank_pair(self, at);
    }
}

/* `room` holds the word's bytes for a moment. */
static uint32_t whole_word(const pinf_tokenizer_header *tables, const uint32_t *points,
                           size_t count, uint8_t *room) {
    if (!(tables->options & PINF_TEXT_OPTION_WHOLE_WORDS) || !count) {
        return NONE;
    }
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += pinf_write_utf8(points[i], room + bytes);
    }
    return look_up(tables, (pinf_spelling){room, bytes});
}

static int emit_symbols(pinf_encoder *encoder, word *self, const uint32_t *points, size_t count) {
    append(self, whole_word(self->tables, points, count, (uint8_t *)self->pairs.keys));
    if (!self->count) {
        for (size_t i = 0; i < count; i++) {
            append_character(self, points[i]);
        }
        merge_pairs(self);
    }
    int status = PINF_OK;
    for (uint32_t at = 0; status == PINF_OK && at < self->count; at = self->symbols[at].next) {
        status = pinf_emit(encoder, self->symbols[at].token);
    }
    return status;
}

int pinf_merge_word(pinf_encoder *encoder, const uint32_t *points, size_t count) {
    const size_t work_offset = encoder->work_offset;
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += pinf_utf8_bytes(points[i]);
    }
    word self = {.tables = encoder->tables};
    self.symbols = pinf_take_work(encoder, bytes, sizeof(symbol));
    self.pairs.keys = pinf_take_work(encoder, bytes, 2 * sizeof(uint64_t));
    const int status = self.symbols && self.pairs.keys && bytes < NONE
                           ? emit_symbols(encoder, &self, points, count)
                           : PINF_ERROR_TEXT_MEMORY;
    encoder->work_offset = work_offset;
    return status;
}
