#include "spell.h"

#include "utf8.h"

bool pinf_is_stop(const pinf_tokenizer *tokenizer, int32_t token) {
    const pinf_tokenizer_header *tables = pinf_tables_of(tokenizer);
    bool found = false;
    for (uint32_t i = 0; i < tables->stops.count; i++) {
        found |= pinf_number_at(tables, tables->stops, i) == (uint32_t)token;
    }
    return found;
}

static bool is_silent(const pinf_tokenizer *tokenizer, int32_t token) {
    const pinf_tokenizer_header *tables = pinf_tables_of(tokenizer);
    const pinf_added_token *added = pinf_elements(tables, tables->added);
    bool found = pinf_is_stop(tokenizer, token);
    for (uint32_t i = 0; i < tables->added.count; i++) {
        found |=
            added[i].token == (uint32_t)token && (added[i].options & PINF_ADDED_OPTION_SPECIAL);
    }
    return found;
}

size_t pinf_spell(pinf_speller *speller, const pinf_tokenizer *tokenizer, int32_t token,
                  bool last) {
    size_t count = 0, at = 0, written = 0;
    const char *bytes =
        is_silent(tokenizer, token) ? "" : pinf_token_text(tokenizer, token, &count);
    memcpy(speller->pending + speller->pending_bytes, bytes, count);
    count += speller->pending_bytes;
    while (at < count) {
        const pinf_character character = pinf_read_utf8(speller->pending + at, count - at);
        if (character.point == PINF_UTF8_UNFINISHED && !last) {
            break;
        }
        const int32_t point = character.point < 0 ? PINF_REPLACEMENT_CHARACTER : character.point;
        written += pinf_write_utf8((uint32_t)point, (uint8_t *)speller->text + written);
        at += character.bytes;
    }
    speller->pending_bytes = count - at;
    memmove(speller->pending, speller->pending + at, speller->pending_bytes);
    speller->text[written] = '\0';
    return written;
}
