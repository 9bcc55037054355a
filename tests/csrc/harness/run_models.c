/* Runs models in buffers of exactly their size, for the sanitizers.
 *
 *     run_models run THREADS EXTRA_CPU_FEATURES MODEL...   MODEL.in gives MODEL.out
 *     run_models mutate COUNT 0 MODEL...                   damages tables, and mends the checksum
 *
 * `run` prints each operator's kernel, and `mutate` how many mutants ran. */
#include <stdio.h>
#include <stdlib.h>

#include "../../../csrc/core/model.h"
#include "../../../csrc/include/picoinfer_pool.h"
#include "../../../csrc/include/picoinfer_reader.h"

enum { LARGEST_ARENA = 1 << 22, MOST_STEPS = 1000, MOST_WORK = 1 << 22 };

static uint32_t extra_features;

static uint32_t cpu_features(void) {
    uint32_t own = pinf_builtin_kernels.cpu_features ? pinf_builtin_kernels.cpu_features() : 0;
    return own ? own | extra_features : 0;
}

static FILE *open_beside(const char *path, const char *suffix, const char *mode) {
    char name[4096];
    snprintf(name, sizeof name, "%s%s", path, suffix);
    FILE *file = fopen(name, mode);
    if (!file) {
        perror(name);
        exit(2);
    }
    return file;
}

static uint8_t *load(const char *path, size_t *size) {
    FILE *file = open_beside(path, "", "rb");
    fseek(file, 0, SEEK_END);
    *size = (size_t)ftell(file);
    rewind(file);
    uint8_t *data = malloc(*size);
    *size = fread(data, 1, *size, file);
    fclose(file);
    return data;
}

static int zero_rows(void *model, uint32_t input, uint32_t first, uint32_t count, void *rows) {
    pinf_tensor_info info;
    if (pinf_input_info(model, input, &info) || (first + count) * info.row_bytes > info.bytes) {
        abort();
    }
    memset(rows, 0, count * info.row_bytes);
    return 0;
}

static void transfer(pinf_instance *instance, const pinf_model *model, const char *path, bool in) {
    FILE *file = open_beside(path, in ? ".in" : ".out", in ? "rb" : "wb");
    pinf_tensor_info info;
    for (uint32_t i = 0; (in ? pinf_input_info : pinf_output_info)(model, i, &info) == 0; i++) {
        size_t moved = in ? fread(pinf_input(instance, i), 1, info.bytes, file)
                          : fwrite(pinf_output(instance, i), 1, info.bytes, file);
        if (moved != info.bytes) {
            abort();
        }
    }
    fclose(file);
}

/* Zeros are valid tokens. */
static int run_on_zeros(pinf_instance *instance, const pinf_model *model, uint32_t number,
                        const pinf_entry_info *entry) {
    pinf_tensor_info info;
    for (uint32_t i = 0; pinf_entry_input_info(model, number, i, &info) == PINF_OK; i++) {
        void *input = pinf_entry_input(instance, number, i);
        if (input) {
            memset(input, 0, info.bytes);
        }
    }
    return pinf_run_entry(instance, number, entry->max_length / 2 + 1);
}

/* An NPU that touches all that it is given. Only in mutants does it ever succeed. */
static const char *touch_job(void *may_succeed, void *session, const pinf_npu_job *job) {
    static uint32_t runs;
    const pinf_partition *partition = &job->partition;
    if (session || strlen(partition->device) > 31) {
        abort();
    }
    pinf_checksum(partition->blob, partition->blob_bytes);
    for (uint32_t i = 0; i < partition->input_count + partition->output_count; i++) {
        pinf_checksum(job->tensors[i].data, job->tensors[i].bytes);
        if (i >= partition->input_count) {
            memset(job->tensors[i].data, 0xA5, job->tensors[i].bytes);
        }
    }
    memset(job->scratch.data, 0xA5, job->scratch.bytes);
    return may_succeed && runs++ % 3 ? NULL : "failed";
}

/* Without a path, inputs are whatever the arena holds. */
static int run(pinf_model *model, pinf_pool *pool, bool portable, const char *path) {
    pinf_kernel_table kernels = pinf_builtin_kernels;
    kernels.cpu_features = cpu_features;
    pinf_config config = {
        .kernels = &kernels, .portable = portable, .read_rows = zero_rows, .context = model};
    const pinf_npu_backend npu = {
        .name = "double", .context = path ? NULL : model, .start = touch_job, .wait = touch_job};
    config.npu_backend = &npu;
    config.npu_mode = PINF_NPU_PREFER;
    pinf_reader *reader = pinf_reader_open_memory(model->data, model->size);
    pinf_reader_attach(reader, &config);
    pinf_pool_attach(pool, &config);
    config.arena_bytes = pinf_arena_bytes(model, config.threads);
    config.arena = memset(malloc(config.arena_bytes), 0x3C, config.arena_bytes);
    config.fast_ram_bytes = pinf_fast_bytes(model);
    config.fast_ram = calloc(1, config.fast_ram_bytes);
    pinf_instance *instance;
    int status = pinf_init(&instance, model, &config);
    if (status == PINF_OK && path) {
        transfer(instance, model, path, true);
    }
    status = status == PINF_OK ? pinf_run(instance) : status;
    if (status == PINF_OK && path) {
        transfer(instance, model, path, false);
        for (uint32_t i = 0; i < pinf_operator_count(model); i++) {
            puts(pinf_kernel_name(instance, i));
        }
    }
    pinf_entry_info entry;
    for (uint32_t i = 0; instance && !path && pinf_context_length(model) &&
                         pinf_entry_describe(model, i, &entry) == PINF_OK;
         i++) {
        status = run_on_zeros(instance, model, i, &entry);
    }
    size_t bytes;
    const void *attached = pinf_attachment(model, "note", &bytes);
    pinf_checksum(attached, bytes);
    for (uint32_t i = 0; i < pinf_operator_count(model); i++) {
        pinf_operator_place(instance, i);
    }
    pinf_release(instance);
    free(config.arena);
    free(config.fast_ram);
    pinf_reader_close(reader);
    return status;
}

static uint32_t next_random(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 33);
}

static bool is_quick(const pinf_model *model) {
    const pinf_header *header = pinf_header_of(model);
    bool quick = pinf_arena_bytes(model, 1) < LARGEST_ARENA && header->fast_bytes < LARGEST_ARENA;
    for (uint32_t i = 0; i < header->stages.count; i++) {
        const pinf_stage *stage = pinf_record(model, &header->stages, i);
        quick = quick && stage->steps < MOST_STEPS;
    }
    for (uint32_t i = 0; i < header->operators.count; i++) {
        const pinf_operator *op = pinf_operator_at(model, i);
        quick = quick && (double)op->rows * op->columns * op->channels < MOST_WORK;
    }
    return quick;
}

static bool run_mutant(const uint8_t *original, size_t size) {
    uint8_t *data = memcpy(malloc(size), original, size);
    const pinf_header *sound = (const void *)original;
    for (uint32_t changes = 1 + next_random() % 2; changes > 0; changes--) {
        uint32_t at = next_random() % (next_random() % 8 ? sound->names.offset : size);
        uint32_t kind = next_random() % 4;
        data[at] = (uint8_t)(kind == 0   ? data[at] + 1u
                             : kind == 1 ? data[at] - 1u
                             : kind == 2 ? 0
                                         : data[at] ^ 1u << next_random() % 8);
    }
    ((pinf_header *)(void *)data)->checksum = pinf_checksum(
        data + PINF_FORMAT_CHECKED_FROM, sound->metadata_bytes - PINF_FORMAT_CHECKED_FROM);
    pinf_model model;
    bool ran = pinf_model_open(&model, data, size) == PINF_OK && is_quick(&model) &&
               run(&model, NULL, next_random() % 4 == 0, NULL) == PINF_OK;
    free(data);
    return ran;
}

int main(int count, char **arguments) {
    bool mutate = strcmp(arguments[1], "mutate") == 0;
    uint32_t number = (uint32_t)atoi(arguments[2]), mutants_run = 0;
    extra_features = (uint32_t)atoi(arguments[3]);
    pinf_pool *pool = mutate ? NULL : pinf_pool_create(number);
    for (int i = 4; i < count; i++) {
        size_t size;
        uint8_t *data = load(arguments[i], &size);
        pinf_model model;
        int status = pinf_model_open(&model, data, size);
        status = status == PINF_OK && !mutate ? run(&model, pool, false, arguments[i]) : status;
        if (status != PINF_OK) {
            fprintf(stderr, "%s: %s\n", arguments[i], pinf_strerror(status));
            return 1;
        }
        for (uint32_t mutant = 0; mutate && mutant < number; mutant++) {
            mutants_run += run_mutant(data, size);
        }
        free(data);
    }
    pinf_pool_destroy(pool);
    if (mutate) {
        printf("%u\n", mutants_run);
    }
    return 0;
}
