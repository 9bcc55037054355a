#define _POSIX_C_SOURCE 200112L /* posix_memalign */

#include "session.h"

#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };

static void *allocate(size_t bytes) {
    void *memory;
    return posix_memalign(&memory, CACHE_LINE, bytes ? bytes : 1) == 0 ? memory : NULL;
}

static int open_model(session *self, const session_options *options) {
    const void *data = options->data;
    /* Android's build tools align an asset to only 4 bytes. */
    if ((uintptr_t)data % PINF_ALIGNMENT) {
        self->aligned_copy = allocate(options->bytes);
        if (!self->aligned_copy) {
            return SESSION_NO_MEMORY;
        }
        data = memcpy(self->aligned_copy, data, options->bytes);
    }
    self->file = data;
    self->file_bytes = options->bytes;
    int status = pinf_model_open(&self->model, data, options->bytes);
    /* Streamed weights are checked as they are read. */
    if (status != PINF_OK || !options->verify || pinf_read_alignment(&self->model)) {
        return status;
    }
    return pinf_model_verify(&self->model);
}

static int allocate_ram(session *self, const session_options *options) {
    pinf_config *config = &self->config;
    config->arena_bytes = pinf_arena_bytes(&self->model, options->threads);
    config->arena = allocate(config->arena_bytes);
    config->fast_ram_bytes = pinf_fast_bytes(&self->model);
    config->fast_ram = allocate(config->fast_ram_bytes);
    return config->arena && config->fast_ram ? PINF_OK : SESSION_NO_MEMORY;
}

static int start_threads(session *self, const session_options *options) {
    if (options->threads == 1) {
        return PINF_OK;
    }
    self->pool = pinf_pool_create(options->threads);
    if (!self->pool) {
        return SESSION_NO_THREADS;
    }
    pinf_pool_attach(self->pool, &self->config);
    return PINF_OK;
}

static int serve_weights(session *self, const session_options *options) {
    if (!pinf_read_alignment(&self->model)) {
        return PINF_OK;
    }
    self->reader = options->path ? pinf_reader_open(options->path, 0)
                                 : pinf_reader_open_memory(options->data, options->bytes);
    if (!self->reader) {
        return options->path ? SESSION_NO_FILE : SESSION_NO_MEMORY;
    }
    pinf_reader_attach(self->reader, &self->config);
    self->config.check_reads = options->verify;
    return PINF_OK;
}

static int read_rows(void *context, uint32_t input, uint32_t first_row, uint32_t count,
                     void *destination) {
    const session_frame *frame = &((session *)context)->frames[input];
    memcpy(destination, frame->data + first_row * frame->row_bytes, count * frame->row_bytes);
    return 0;
}

static int serve_rows(session *self, const session_options *options) {
    uint32_t count = pinf_input_count(&self->model);
    self->frames = calloc(count + 1, sizeof *self->frames);
    if (!self->frames) {
        return SESSION_NO_MEMORY;
    }
    for (uint32_t i = 0; i < count; i++) {
        pinf_tensor_info info;
        pinf_input_info(&self->model, i, &info);
        self->frames[i].row_bytes = info.row_bytes;
    }
    self->config.read_rows = read_rows;
    self->config.context = self;
    return PINF_OK;
}

static void note_npu_failure(void *context, uint32_t partition, int status, const char *reason) {
    session *self = context;
    size_t length = strlen(reason), most = sizeof self->npu_failure - 1;
    length = length < most ? length : most;
    memcpy(self->npu_failure, reason, length);
    self->npu_failure[length] = '\0';
}

static int serve_npu(session *self, const session_options *options) {
    pinf_config *config = &self->config;
    config->npu_mode = options->npu_mode;
    config->npu_failed = note_npu_failure;
    if (!pinf_partition_count(&self->model)) {
        return options->npu_mode == PINF_NPU_REQUIRE ? SESSION_NO_PARTITION : PINF_OK;
    }
    if (options->npu_mode == PINF_NPU_OFF) {
        return PINF_OK;
    }
    config->npu_backend = pinf_qnn_create(&(pinf_qnn_options){.libraries = options->npu_libraries});
    return config->npu_backend ? PINF_OK : SESSION_NO_MEMORY;
}

static int start_instance(session *self, const session_options *options) {
    self->config.portable = options->portable;
    return pinf_init(&self->instance, &self->model, &self->config);
}

session *session_create(void) {
    return calloc(1, sizeof(session));
}

int session_open(session *self, const session_options *options) {
    static int (*const steps[])(session *, const session_options *) = {
        open_model, allocate_ram, start_threads, serve_weights,
        serve_rows, serve_npu,    start_instance};
    int status = PINF_OK;
    for (size_t i = 0; status == PINF_OK && i < sizeof steps / sizeof *steps; i++) {
        status = steps[i](self, options);
    }
    return status;
}

void session_destroy(session *self) {
    if (self->instance) {
        pinf_release(self->instance);
    }
    pinf_qnn_destroy(self->config.npu_backend);
    pinf_reader_close(self->reader);
    pinf_pool_destroy(self->pool);
    free(self->frames);
    free(self->config.fast_ram);
    free(self->config.arena);
    free(self->aligned_copy);
    free(self);
}

void session_set_input(session *self, uint32_t index, const void *data, size_t bytes) {
    void *place = pinf_input(self->instance, index);
    if (place) {
        memcpy(place, data, bytes);
    }
    self->frames[index].data = data;
}

size_t session_ram_bytes(const session *self) {
    size_t copied = self->aligned_copy ? self->model.size : 0;
    return self->config.arena_bytes + self->config.fast_ram_bytes + copied;
}

const char *session_explain(int status) {
    switch (status) {
    case SESSION_NO_MEMORY:
        return "there is not enough free memory: convert it with a smaller --ram";
    case SESSION_NO_THREADS:
        return "its threads cannot be started: ask for fewer";
    case SESSION_NO_FILE:
        return "the file cannot be opened again to stream its weights";
    case SESSION_NO_PARTITION:
        return "the NPU is required, but it has no NPU partition: convert it with --npu";
    case PINF_ERROR_NO_CALLBACK:
        return "it has custom operators, which only the C and Python APIs can supply";
    default:
        return pinf_strerror(status);
    }
}
