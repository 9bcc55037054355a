/* A chat with a language model: each line of standard input is the user's next message. */
#include <picoinfer_pool.h>
#include <picoinfer_text.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_MESSAGES = 256, MAX_REPLY_TOKENS = 256, TRANSCRIPT_BYTES = 1 << 20 };

static pinf_message messages[MAX_MESSAGES];
static char transcript[TRANSCRIPT_BYTES];
static size_t message_count, transcript_bytes;

static void require(int holds, const char *problem) {
    if (!holds) {
        fprintf(stderr, "%s\n", problem);
        exit(1);
    }
}

static void check(int status) {
    require(status == PINF_OK, pinf_strerror(status));
}

static void begin_message(pinf_role role) {
    require(message_count < MAX_MESSAGES, "the chat is too long");
    messages[message_count++] = (pinf_message){role, transcript + transcript_bytes, 0};
}

static void add_text(const char *text, size_t bytes) {
    require(bytes <= TRANSCRIPT_BYTES - transcript_bytes, "the chat is too long");
    memcpy(transcript + transcript_bytes, text, bytes);
    transcript_bytes += bytes;
    messages[message_count - 1].bytes += bytes;
}

/* The generator computes only what is new in the chat. */
static void reply(pinf_generator *generator) {
    const pinf_tokenizer *tokenizer = pinf_generator_tokenizer(generator);
    const pinf_generate_options options = {.max_tokens = MAX_REPLY_TOKENS};
    const size_t bytes = pinf_encode_bytes(tokenizer, transcript_bytes, message_count);
    void *work = malloc(bytes);
    pinf_tokens prompt;
    check(pinf_encode_chat(tokenizer, messages, message_count, work, bytes, &prompt));
    check(pinf_generate_start(generator, &prompt, &options));
    free(work);

    pinf_piece piece;
    begin_message(PINF_ROLE_ASSISTANT);
    do {
        check(pinf_generate_next(generator, &piece));
        add_text(piece.text, piece.bytes);
        fwrite(piece.text, 1, piece.bytes, stdout);
        fflush(stdout);
    } while (piece.ending == PINF_UNFINISHED);
    putchar('\n');
}

static void *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    require(file && fseek(file, 0, SEEK_END) == 0, "cannot open the model");
    *size = (size_t)ftell(file);
    void *bytes = malloc(*size);
    rewind(file);
    require(bytes && fread(bytes, 1, *size, file) == *size, "cannot read the model");
    fclose(file);
    return bytes;
}

int main(int argc, char **argv) {
    require(argc == 3, "usage: chat MODEL.pinf THREADS");
    size_t size;
    void *file = read_file(argv[1], &size);
    pinf_model model;
    check(pinf_model_open(&model, file, size));
    check(pinf_model_verify(&model));

    pinf_config config = {0};
    pinf_instance *instance;
    pinf_pool *pool = pinf_pool_create((uint32_t)atoi(argv[2]));
    require(pool != NULL, "cannot start that many threads");
    pinf_pool_attach(pool, &config);
    config.arena_bytes = pinf_arena_bytes(&model, config.threads);
    config.arena = malloc(config.arena_bytes);
    check(pinf_init(&instance, &model, &config));

    pinf_generator *generator;
    const size_t bytes = pinf_generator_bytes(&model);
    void *memory = malloc(bytes);
    check(pinf_generator_init(&generator, &model, instance, memory, bytes));

    for (char line[4096]; fgets(line, sizeof line, stdin);) {
        begin_message(PINF_ROLE_USER);
        add_text(line, strcspn(line, "\r\n"));
        reply(generator);
    }
    pinf_pool_destroy(pool);
    free(memory);
    free(config.arena);
    free(file);
}
