/* Threads that share one model, each with its own instance, pool and reader, for ThreadSanitizer.
 *
 *     share_model MODEL...   prints each thread's checksum of the outputs */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../../csrc/include/picoinfer_pool.h"
#include "../../../csrc/include/picoinfer_reader.h"

enum { POOL_USERS = 3, USERS = 5, RUNS = 4, LARGEST_FILE = 1 << 22 };

typedef struct {
    const pinf_model *model;
    const char *path;
    uint32_t threads, checksum;
} user;

static void check(int status) {
    if (status != PINF_OK) {
        fprintf(stderr, "%s\n", pinf_strerror(status));
        exit(1);
    }
}

typedef struct {
    pinf_task task;
    void *work;
    uint32_t count, thread, threads;
} hand;

static void *play(void *argument) {
    const hand *own = argument;
    for (uint32_t index = own->thread; index < own->count; index += own->threads) {
        own->task(own->work, index, own->threads - 1 - own->thread);
    }
    return NULL;
}

/* A pool's caller may take every task itself. Here neighbouring tasks always have different
 * threads, so that a race between them shows on every run. */
static void deal(void *pool, pinf_task task, void *work, uint32_t count) {
    const user *self = pool;
    hand hands[USERS];
    pthread_t threads[USERS];
    for (uint32_t t = 0; t < self->threads; t++) {
        hands[t] = (hand){task, work, count, t, self->threads};
        pthread_create(&threads[t], NULL, play, &hands[t]);
    }
    for (uint32_t t = 0; t < self->threads; t++) {
        pthread_join(threads[t], NULL);
    }
}

static void run_entry(user *self, pinf_instance *instance, uint32_t entry) {
    pinf_entry_info about;
    pinf_tensor_info info;
    check(pinf_entry_describe(self->model, entry, &about));
    for (uint32_t i = 0; !pinf_entry_input_info(self->model, entry, i, &info); i++) {
        memset(pinf_entry_input(instance, entry, i), info.type == PINF_INT32 ? 0 : 60, info.bytes);
    }
    check(pinf_run_entry(instance, entry, about.max_length));
    for (uint32_t i = 0; !pinf_entry_output_info(self->model, entry, i, &info); i++) {
        self->checksum += pinf_checksum(pinf_entry_output(instance, entry, i), info.bytes);
    }
}

static void *use(void *argument) {
    user *self = argument;
    pinf_config config = {.check_reads = 1};
    pinf_pool *pool = pinf_pool_create(self->threads);
    pinf_reader *reader = pinf_reader_open(self->path, 0);
    pinf_pool_attach(pool, &config);
    if (self->threads > POOL_USERS) {
        config.parallel_for = deal;
        config.pool = self;
    }
    pinf_reader_attach(reader, &config);
    config.arena_bytes = pinf_arena_bytes(self->model, self->threads);
    config.arena = malloc(config.arena_bytes);
    pinf_instance *instance;
    check(pinf_model_verify(self->model));
    check(pinf_init(&instance, self->model, &config));
    for (uint32_t run = 0; run < RUNS; run++) {
        run_entry(self, instance, run % pinf_entry_count(self->model));
    }
    pinf_reader_close(reader);
    pinf_pool_destroy(pool);
    free(config.arena);
    return NULL;
}

int main(int count, char **paths) {
    static uint64_t data[LARGEST_FILE / 8];
    for (int i = 1; i < count; i++) {
        FILE *file = fopen(paths[i], "rb");
        pinf_model model;
        check(pinf_model_open(&model, data, file ? fread(data, 1, sizeof data, file) : 0));
        fclose(file);
        user users[USERS];
        pthread_t threads[USERS];
        for (uint32_t u = 0; u < USERS; u++) {
            users[u] = (user){&model, paths[i], u + 1, 0};
            pthread_create(&threads[u], NULL, use, &users[u]);
        }
        for (uint32_t u = 0; u < USERS; u++) {
            pthread_join(threads[u], NULL);
            printf("%08x%c", users[u].checksum, u + 1 < USERS ? ' ' : '\n');
        }
    }
    return 0;
}
