/* The BPE tokenizer and chat format that a language model's file holds. Like the core, it has no
 * heap and no OS. Text is UTF-8. A tokenizer never changes, so threads may share one. */
#ifndef PICOINFER_TOKENIZER_H
#define PICOINFER_TOKENIZER_H

#include "picoinfer.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A checked tokenizer. Its members are private. */
typedef struct {
    const uint8_t *data;
    uint32_t longest_token;
} pinf_tokenizer;

typedef struct {
    const int32_t *ids;
    size_t count;
} pinf_tokens;

typedef enum { PINF_ROLE_SYSTEM = 0, PINF_ROLE_USER = 1, PINF_ROLE_ASSISTANT = 2 } pinf_role;

typedef struct {
    pinf_role role;
    const char *text;
    size_t bytes;
} pinf_message;

/* Check a model's attachment "tokenizer", which stays in use. */
PINF_API int pinf_tokenizer_open(pinf_tokenizer *tokenizer, const void *data, size_t bytes);

PINF_API int pinf_has_chat_format(const pinf_tokenizer *tokenizer);

/* Memory that is enough to encode any text of this length, in this many messages or none.
 * Prose needs about a tenth of it; with too little, encoding gives PINF_ERROR_TEXT_MEMORY. */
PINF_API size_t pinf_encode_bytes(const pinf_tokenizer *tokenizer, size_t text_bytes,
                                  size_t message_count);

/* Encode a text to be continued, after any tokens that the model opens with. The text may spell
 * special tokens. The result lies in `memory`, which starts at a multiple of PINF_ALIGNMENT. */
PINF_API int pinf_encode(const pinf_tokenizer *tokenizer, const char *text, size_t bytes,
                         void *memory, size_t memory_bytes, pinf_tokens *tokens);

/* Encode a chat in the model's format, up to where its reply starts: a system message or none,
 * then the user and the assistant in turn, with the user first and last. What a message says is
 * never taken for a special token. */
PINF_API int pinf_encode_chat(const pinf_tokenizer *tokenizer, const pinf_message *messages,
                              size_t count, void *memory, size_t memory_bytes, pinf_tokens *tokens);

/* A token's bytes, which may be part of a character and end in no NUL. An unknown token has 0. */
PINF_API const char *pinf_token_text(const pinf_tokenizer *tokenizer, int32_t token, size_t *bytes);

#ifdef __cplusplus
}
#endif

#endif
