/* Opens and runs a .pinf file in buffers of exactly their size. The checksum is mended first, so
 * that mutations reach the validator and the kernels. */
#include <picoinfer_npu.h>
#include <picoinfer_reader.h>
#include <picoinfer_text.h>
#include <stdlib.h>

#include "../../csrc/core/model.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

/* A file may ask for any amount of work. These keep the fuzzer quick. */
enum { MOST_RAM = 1 << 20, MOST_STEPS = 1000, MOST_OUTPUTS = 1 << 18 };

static bool is_quick(const pinf_model *model) {
    const pinf_header *header = pinf_header_of(model);
    bool quick = pinf_arena_bytes(model, 2) < MOST_RAM && header->fast_bytes < MOST_RAM;
    for (uint32_t i = 0; i < header->stages.count; i++) {
        quick &= ((const pinf_stage *)pinf_record(model, &header->stages, i))->steps < MOST_STEPS;
    }
    for (uint32_t i = 0; i < header->operators.count; i++) {
        const pinf_operator *op = pinf_operator_at(model, i);
        quick &= (double)op->rows * op->columns * op->channels < MOST_OUTPUTS;
    }
    return quick;
}

/* The callbacks touch every byte that they are given. */

static int read_rows(void *model, uint32_t input, uint32_t first, uint32_t count, void *rows) {
    pinf_tensor_info info;
    if (pinf_input_info(model, input, &info) || (first + count) * info.row_bytes > info.bytes) {
        abort();
    }
    memset(rows, 1, count * info.row_bytes);
    return 0;
}

static int run_custom(void *context, const pinf_custom_call *call) {
    pinf_checksum(call->name, strlen(call->name));
    pinf_checksum(call->options, call->options_bytes);
    for (uint32_t i = 0; i < call->input_count; i++) {
        pinf_checksum(call->inputs[i].data, call->inputs[i].bytes);
        pinf_checksum(call->inputs[i].shape, call->inputs[i].rank * sizeof(uint32_t));
    }
    for (uint32_t i = 0; i < call->output_count; i++) {
        memset(call->outputs[i].data, 1, call->outputs[i].bytes);
    }
    return 0;
}

static const char *start_npu(void *fails, void *session, const pinf_npu_job *job) {
    const pinf_partition *partition = &job->partition;
    pinf_checksum(partition->blob, partition->blob_bytes);
    pinf_checksum(partition->device, strlen(partition->device));
    memset(job->scratch.data, 1, job->scratch.bytes);
    for (uint32_t i = 0; i < partition->input_count + partition->output_count; i++) {
        pinf_checksum(job->tensors[i].data, job->tensors[i].bytes);
        memset(job->tensors[i].data, 1, i < partition->input_count ? 0 : job->tensors[i].bytes);
    }
    return fails;
}

static void observe(void *context, uint32_t index, const void *output, size_t bytes) {
    pinf_checksum(output, bytes);
}

static void take_turns(void *pool, pinf_task task, void *work, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        task(work, i, i % 2);
    }
}

static void run_entries(pinf_instance *instance, const pinf_model *model, uint8_t filler) {
    pinf_entry_info entry;
    pinf_tensor_info info;
    for (uint32_t e = 0; e < 4 && pinf_entry_describe(model, e, &entry) == PINF_OK; e++) {
        for (uint32_t i = 0; pinf_entry_input_info(model, e, i, &info) == PINF_OK; i++) {
            if (!info.row_bytes) {
                memset(pinf_entry_input(instance, e, i), filler, info.bytes);
            }
        }
        pinf_run_entry(instance, e, entry.max_length / 2 + 1);
        for (uint32_t i = 0; pinf_entry_output_info(model, e, i, &info) == PINF_OK; i++) {
            pinf_checksum(pinf_entry_output(instance, e, i), info.bytes);
            pinf_checksum(info.name, strlen(info.name));
        }
    }
    for (uint32_t i = 0; i < pinf_operator_count(model); i++) {
        pinf_operator_place(instance, i);
    }
    pinf_rewind(instance, pinf_position(instance) / 2);
}

static void generate(pinf_instance *instance, const pinf_model *model) {
    const size_t bytes = pinf_generator_bytes(model);
    void *memory = bytes && bytes < MOST_RAM ? malloc(bytes) : NULL;
    const pinf_generate_options options = {3, 0, 1.0f, 9, 0.9f, 1.1f, 1};
    const pinf_tokens prompt = {(const int32_t[]){1, 2, 3}, 3};
    pinf_generator *generator;
    pinf_piece piece;
    if (memory && pinf_generator_init(&generator, model, instance, memory, bytes) == PINF_OK &&
        pinf_generate_start(generator, &prompt, &options) == PINF_OK) {
        while (pinf_generate_next(generator, &piece) == PINF_OK) {
            pinf_checksum(piece.text, piece.bytes + 1);
        }
    }
    free(memory);
}

/* Each bit of `choices` picks one way to run. */
static void run(pinf_model *model, uint32_t choices) {
    const pinf_npu_backend npu = {"ethos-u", choices & 1 ? "fails" : NULL, .start = start_npu};
    pinf_config config = {.portable = choices & 2,
                          .threads = choices & 4 ? 2 : 1,
                          .parallel_for = take_turns,
                          .context = model,
                          .read_rows = read_rows,
                          .custom = run_custom,
                          .observe = choices & 8 ? observe : NULL,
                          .npu_backend = &npu,
                          .npu_mode = PINF_NPU_PREFER};
    const uint8_t filler = choices & 16 ? 0 : (uint8_t)(choices >> 8);
    pinf_reader *reader = pinf_reader_open_memory(model->data, model->size);
    pinf_reader_attach(reader, &config);
    config.arena_bytes = pinf_arena_bytes(model, config.threads);
    config.arena = memset(malloc(config.arena_bytes), filler, config.arena_bytes);
    config.fast_ram_bytes = pinf_fast_bytes(model);
    config.fast_ram = calloc(1, config.fast_ram_bytes);
    pinf_instance *instance;
    if (pinf_init(&instance, model, &config) == PINF_OK) {
        run_entries(instance, model, filler);
        generate(instance, model);
        pinf_release(instance);
    }
    pinf_reader_close(reader);
    free(config.arena);
    free(config.fast_ram);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size) {
    uint8_t *data = memcpy(malloc(size), input, size);
    pinf_header *header = (void *)data;
    if (size >= sizeof *header && header->metadata_bytes >= sizeof *header &&
        header->metadata_bytes <= size) {
        header->checksum = pinf_checksum(data + PINF_FORMAT_CHECKED_FROM,
                                         header->metadata_bytes - PINF_FORMAT_CHECKED_FROM);
    }
    pinf_model model;
    pinf_missing_feature(data, size);
    if (pinf_model_open(&model, data, size) == PINF_OK && is_quick(&model)) {
        pinf_model_verify(&model);
        run(&model, header->checksum);
    }
    free(data);
    return 0;
}

/* Moving bytes would only break every offset, so this changes a few in place, mostly in tables. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    if (size < sizeof(pinf_header) || rand_r(&seed) % 64 == 0) {
        return LLVMFuzzerMutate(data, size, most);
    }
    pinf_header header;
    memcpy(&header, data, sizeof header);
    const pinf_section tables[] = {
        header.operators, header.parameters, header.parameters,           header.views,
        header.reads,     header.entries,    {0, header.names.offset, 1}, {0, (uint32_t)size, 1}};
    const pinf_section table = tables[rand_r(&seed) % (sizeof tables / sizeof *tables)];
    const size_t bytes = (size_t)table.count * table.stride;
    const size_t at = (table.offset + (bytes ? rand_r(&seed) % bytes : 0)) % (size - 4) & ~3u;
    LLVMFuzzerMutate(data + at, 4, 4);
    return size;
}
