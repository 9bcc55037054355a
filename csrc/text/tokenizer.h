/* Access to a checked tokenizer's tables, and the steps of encoding. Private to csrc/text. */
#ifndef PINF_TOKENIZER_H
#define PINF_TOKENIZER_H

#include <stdbool.h>
#include <string.h>

#include "../core/format/text.h"
#include "../include/picoinfer_tokenizer.h"

#define PINF_KEY_MASK ((1u << PINF_TEXT_FORMAT_KEY_BITS) - 1)

static inline const pinf_tokenizer_header *pinf_tables_of(const pinf_tokenizer *tokenizer) {
    return (const pinf_tokenizer_header *)(const void *)tokenizer->data;
}

static inline const void *pinf_elements(const pinf_tokenizer_header *tables,
                                        pinf_text_array array) {
    return (const uint8_t *)tables + array.offset;
}

static inline uint32_t pinf_number_at(const pinf_tokenizer_header *tables, pinf_text_array array,
                                      size_t index) {
    return ((const uint32_t *)pinf_elements(tables, array))[index];
}

typedef struct {
    const uint8_t *bytes;
    size_t count;
} pinf_spelling;

static inline pinf_spelling pinf_spelling_of(const pinf_tokenizer_header *tables, uint32_t token) {
    const uint32_t *bounds = (const uint32_t *)pinf_elements(tables, tables->bounds) + token;
    const uint8_t *text = pinf_elements(tables, tables->text);
    return (pinf_spelling){text + bounds[0], bounds[1] - bounds[0]};
}

/* The first key that is not below (first, second, 0), or all ones. */
uint64_t pinf_key_from(const pinf_tokenizer_header *tables, pinf_text_array keys, uint32_t first,
                       uint32_t second);

/* The third number of the key that starts with these two, or PINF_TEXT_FORMAT_NO_TOKEN. */
uint32_t pinf_key_value(const pinf_tokenizer_header *tables, pinf_text_array keys, uint32_t first,
                        uint32_t second);

/* A bit for each set of characters that holds a code point. */
uint32_t pinf_character_sets(const pinf_tokenizer_header *tables, uint32_t point);

/* An encoding under way. Tokens grow from the front of the memory, and work from its back. */
typedef struct {
    const pinf_tokenizer_header *tables;
    int32_t *tokens;
    size_t count;
    size_t work_offset;
} pinf_encoder;

static inline size_t pinf_free_bytes(const pinf_encoder *encoder) {
    return encoder->work_offset - encoder->count * sizeof *encoder->tokens;
}

/* NULL if there is no room. Restore work_offset to give it back. */
static inline void *pinf_take_work(pinf_encoder *encoder, size_t count, size_t element_bytes) {
    if (count > (pinf_free_bytes(encoder) & ~(size_t)7) / element_bytes) {
        return NULL;
    }
    encoder->work_offset -= (count * element_bytes + 7) & ~(size_t)7;
    return (uint8_t *)encoder->tokens + encoder->work_offset;
}

static inline int pinf_emit(pinf_encoder *encoder, uint32_t token) {
    if (pinf_free_bytes(encoder) < sizeof *encoder->tokens) {
        return PINF_ERROR_TEXT_MEMORY;
    }
    encoder->tokens[encoder->count++] = (int32_t)token;
    return PINF_OK;
}

/* Where a search goes on: past a match that ended at `done`, or else at the next place. */
static inline size_t pinf_next_place(size_t at, size_t done) {
    return done > at ? done : at + 1;
}

/* A code point decomposes to at most this many. */
enum { PINF_MAX_DECOMPOSED = 4 };

/* Writes a code point's canonical decomposition, and gives its length. */
size_t pinf_decompose(const pinf_tokenizer_header *tables, uint32_t point, uint32_t *parts);

/* Turns decomposed text into Normalization Form C, and gives its new length. */
size_t pinf_compose(const pinf_tokenizer_header *tables, uint32_t *points, size_t count);

/* Cuts text into words, and emits their tokens. */
int pinf_encode_words(pinf_encoder *encoder, const uint32_t *points, size_t count);

/* Emits one word's tokens. */
int pinf_merge_word(pinf_encoder *encoder, const uint32_t *points, size_t count);

#endif
