/* Turning a reply's tokens into whole UTF-8 characters. Private to csrc/text. */
#ifndef PINF_SPELL_H
#define PINF_SPELL_H

#include "tokenizer.h"

typedef struct {
    /* The start of a character, and then the next token's bytes. */
    uint8_t pending[3 + PINF_TEXT_FORMAT_MAX_TOKEN_BYTES];
    size_t pending_bytes;
    /* An invalid byte becomes U+FFFD, which takes three. */
    char text[3 * (3 + PINF_TEXT_FORMAT_MAX_TOKEN_BYTES) + 1];
} pinf_speller;

bool pinf_is_stop(const pinf_tokenizer *tokenizer, int32_t token);

/* Fills `text` with the characters that a token finishes, and gives their length. */
size_t pinf_spell(pinf_speller *speller, const pinf_tokenizer *tokenizer, int32_t token, bool last);

#endif
