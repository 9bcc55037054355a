/* The loop of a language model: the prompt a chunk at a time, then a token at a time. */
#include <float.h>

#include "sample.h"
#include "spell.h"

typedef struct {
    uint32_t index, max_length, vocabulary;
} entry;

struct pinf_generator {
    pinf_instance *instance;
    entry prefill, decode;
    pinf_tokenizer tokenizer; /* without data if the file has none */
    pinf_sampler sampler;
    uint32_t context;
    /* The prompt and the reply so far. The instance has read all but the last at most. */
    int32_t *tokens;
    uint32_t count, reply_count;
    const float *logits; /* of the last token read; NULL unless a reply is under way */
    pinf_speller speller;
};

/* An entry point from tokens to the last one's logits. */
static bool find_entry(const pinf_model *model, const char *name, entry *found) {
    const int index = pinf_find_entry(model, name);
    pinf_entry_info info;
    pinf_tensor_info tokens, logits;
    if (index < 0 || pinf_entry_describe(model, (uint32_t)index, &info) != PINF_OK ||
        pinf_entry_input_info(model, (uint32_t)index, 0, &tokens) != PINF_OK ||
        pinf_entry_output_info(model, (uint32_t)index, 0, &logits) != PINF_OK) {
        return false;
    }
    *found = (entry){(uint32_t)index, info.max_length, (uint32_t)(logits.bytes / sizeof(float))};
    return info.input_count == 1 && info.max_length && tokens.type == PINF_INT32 &&
           !tokens.row_bytes && tokens.bytes / sizeof(int32_t) == info.max_length &&
           logits.type == PINF_FLOAT32 && found->vocabulary;
}

static bool find_entries(const pinf_model *model, entry *prefill, entry *decode) {
    return model && find_entry(model, "prefill", prefill) && find_entry(model, "decode", decode) &&
           prefill->vocabulary == decode->vocabulary && pinf_context_length(model);
}

/* The generator, then the sampler's candidates and scores, then the tokens. */
size_t pinf_generator_bytes(const pinf_model *model) {
    entry prefill, decode;
    if (!find_entries(model, &prefill, &decode)) {
        return 0;
    }
    const uint64_t bytes = sizeof(pinf_generator) +
                           (uint64_t)decode.vocabulary * (sizeof(uint64_t) + sizeof(float)) +
                           ((uint64_t)pinf_context_length(model) + 1) * sizeof(int32_t);
    return bytes == (size_t)bytes ? (size_t)bytes : SIZE_MAX;
}

int pinf_generator_init(pinf_generator **generator, const pinf_model *model,
                        pinf_instance *instance, void *memory, size_t memory_bytes) {
    pinf_generator *self = memory;
    const size_t needed = pinf_generator_bytes(model);
    if (model && !needed) {
        return PINF_ERROR_NO_ENTRY;
    }
    if (!generator || !model || !instance || !memory) {
        return PINF_ERROR_ARGUMENT;
    }
    if ((uintptr_t)memory % PINF_ALIGNMENT) {
        return PINF_ERROR_ALIGNMENT;
    }
    if (memory_bytes < needed) {
        return PINF_ERROR_TEXT_MEMORY;
    }
    memset(self, 0, sizeof *self);
    find_entries(model, &self->prefill, &self->decode);
    self->instance = instance;
    self->context = pinf_context_length(model);
    self->sampler.vocabulary = self->decode.vocabulary;
    self->sampler.candidates = (uint64_t *)(void *)(self + 1);
    self->sampler.scores = (float *)(void *)(self->sampler.candidates + self->decode.vocabulary);
    self->tokens = (int32_t *)(void *)(self->sampler.scores + self->decode.vocabulary);
    *generator = self;

    size_t bytes;
    const void *tokenizer = pinf_attachment(model, "tokenizer", &bytes);
    return tokenizer ? pinf_tokenizer_open(&self->tokenizer, tokenizer, bytes) : PINF_OK;
}

const pinf_tokenizer *pinf_generator_tokenizer(const pinf_generator *generator) {
    return generator && generator->tokenizer.data ? &generator->tokenizer : NULL;
}

/* Has the instance read the tokens from `position` on. */
static int read_tokens(pinf_generator *self, uint32_t position) {
    int status = pinf_rewind(self->instance, position);
    while (status == PINF_OK && position < self->count) {
        const uint32_t rest = self->count - position;
        const entry *way = rest == 1 ? &self->decode : &self->prefill;
        const uint32_t length = rest < way->max_length ? rest : way->max_length;
        memcpy(pinf_entry_input(self->instance, way->index, 0), self->tokens + position,
               length * sizeof *self->tokens);
        status = pinf_run_entry(self->instance, way->index, length);
        self->logits = pinf_entry_output(self->instance, way->index, 0);
        position += length;
    }
    if (status != PINF_OK) {
        self->logits = NULL;
        self->count = 0;
    }
    return status;
}

static bool within(float value, float most) {
    return value >= 0.0f && value <= most;
}

static int check_request(const pinf_generator *self, const pinf_tokens *prompt,
                         const pinf_generate_options *options) {
    if (!self || !prompt || !prompt->ids || !prompt->count || !options ||
        !within(options->temperature, FLT_MAX) || !within(options->top_p, 1.0f) ||
        !within(options->repetition_penalty, FLT_MAX)) {
        return PINF_ERROR_ARGUMENT;
    }
    if (prompt->count > self->context) {
        return PINF_ERROR_CONTEXT;
    }
    for (size_t i = 0; i < prompt->count; i++) {
        if ((uint32_t)prompt->ids[i] >= self->sampler.vocabulary) {
            return PINF_ERROR_INDEX;
        }
    }
    return PINF_OK;
}

int pinf_generate_start(pinf_generator *self, const pinf_tokens *prompt,
                        const pinf_generate_options *options) {
    const int status = check_request(self, prompt, options);
    if (status != PINF_OK) {
        return status;
    }
    /* The last token is read again in any case, for its logits. */
    const uint32_t position = pinf_position(self->instance);
    uint32_t kept = 0;
    while (kept < position && kept < self->count && kept + 1 < prompt->count &&
           self->tokens[kept] == prompt->ids[kept]) {
        kept++;
    }
    memcpy(self->tokens, prompt->ids, prompt->count * sizeof *self->tokens);
    self->count = (uint32_t)prompt->count;
    self->reply_count = 0;
    self->speller.pending_bytes = 0;
    self->sampler.options = *options;
    return read_tokens(self, kept);
}

static pinf_ending ending_at(const pinf_generator *self, int32_t token) {
    const pinf_generate_options *options = &self->sampler.options;
    if (self->tokenizer.data && !options->ignore_stop && pinf_is_stop(&self->tokenizer, token)) {
        return PINF_ENDED_BY_STOP;
    }
    if (self->reply_count == options->max_tokens) {
        return PINF_ENDED_BY_MAX_TOKENS;
    }
    return self->count > self->context ? PINF_ENDED_BY_CONTEXT : PINF_UNFINISHED;
}

int pinf_generate_next(pinf_generator *self, pinf_piece *piece) {
    if (!self || !piece || !self->logits) {
        return PINF_ERROR_ARGUMENT;
    }
    const int status = self->reply_count ? read_tokens(self, self->count - 1) : PINF_OK;
    if (status != PINF_OK) {
        return status;
    }
    const pinf_tokens context = {self->tokens, self->count};
    const int32_t token = pinf_sample(&self->sampler, self->logits, &context);
    self->tokens[self->count++] = token;
    self->reply_count++;
    *piece = (pinf_piece){token, self->speller.text, 0, ending_at(self, token)};
    if (self->tokenizer.data) {
        piece->bytes = pinf_spell(&self->speller, &self->tokenizer, token, piece->ending != 0);
    }
    self->logits = piece->ending == PINF_UNFINISHED ? self->logits : NULL;
    return PINF_OK;
}
