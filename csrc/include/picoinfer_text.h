/* Generating text with a language model. Like the core, this has no heap and no OS.
 *
 *     pinf_generator_init(&generator, &model, instance, memory, pinf_generator_bytes(&model));
 *     pinf_encode_chat(pinf_generator_tokenizer(generator), &message, 1, work, size, &prompt);
 *     pinf_generate_start(generator, &prompt, &options);
 *     do {
 *         pinf_generate_next(generator, &piece);
 *         fwrite(piece.text, 1, piece.bytes, stdout);
 *     } while (piece.ending == PINF_UNFINISHED); */
#ifndef PICOINFER_TEXT_H
#define PICOINFER_TEXT_H

#include "picoinfer_tokenizer.h"

#ifdef __cplusplus
extern "C" {
#endif

/* It lives at the start of its memory, and serves one thread at a time. */
typedef struct pinf_generator pinf_generator;

/* Zero what you do not use. All zeros takes the likeliest token until the model stops. */
typedef struct {
    uint32_t max_tokens;
    /* Nonzero to go on past the model's stop tokens. */
    uint32_t ignore_stop;
    /* Above 0 to draw tokens at random; 1 keeps the model's own probabilities. */
    float temperature;
    /* Draw among the top_k likeliest tokens, and of those the fewest that have a share of top_p. */
    uint32_t top_k;
    float top_p;
    /* Above 1 to make tokens that are already in the context less likely. */
    float repetition_penalty;
    uint64_t seed;
} pinf_generate_options;

typedef enum {
    PINF_UNFINISHED = 0,
    PINF_ENDED_BY_STOP = 1,
    PINF_ENDED_BY_MAX_TOKENS = 2,
    PINF_ENDED_BY_CONTEXT = 3
} pinf_ending;

typedef struct {
    int32_t token;
    /* Whole UTF-8 characters and a NUL, until the next call. It is empty for a special token,
     * and while a character is unfinished. */
    const char *text;
    size_t bytes;
    /* Why this token is the last, if it is. */
    pinf_ending ending;
} pinf_piece;

/* The memory that a generator needs, or 0 if this is no language model. */
PINF_API size_t pinf_generator_bytes(const pinf_model *model);

/* The generator takes over the instance's state: if you run the instance yourself, call pinf_reset
 * before the next prompt. `memory` starts at a multiple of PINF_ALIGNMENT. */
PINF_API int pinf_generator_init(pinf_generator **generator, const pinf_model *model,
                                 pinf_instance *instance, void *memory, size_t memory_bytes);

/* NULL if the file has none. The model then takes and gives only token numbers. */
PINF_API const pinf_tokenizer *pinf_generator_tokenizer(const pinf_generator *generator);

/* Read a whole prompt. Where it starts as the last prompt and reply did, as a chat does, only the
 * rest is computed. A prompt longer than pinf_context_length gives PINF_ERROR_CONTEXT. */
PINF_API int pinf_generate_start(pinf_generator *generator, const pinf_tokens *prompt,
                                 const pinf_generate_options *options);

/* Choose one more token. */
PINF_API int pinf_generate_next(pinf_generator *generator, pinf_piece *piece);

#ifdef __cplusplus
}
#endif

#endif
