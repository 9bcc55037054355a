/* What a Java Model owns: a model, its instance, and the memory and threads that they point to. */
#ifndef SESSION_H
#define SESSION_H

#include <stdbool.h>

#include "picoinfer.h"
#include "picoinfer_pool.h"
#include "picoinfer_qnn.h"
#include "picoinfer_reader.h"

/* Beside the core's codes, which are negative. */
enum {
    SESSION_NO_MEMORY = 1,
    SESSION_NO_THREADS = 2,
    SESSION_NO_FILE = 3,
    SESSION_NO_PARTITION = 4
};

typedef struct {
    const void *data;
    size_t bytes;
    const char *path; /* where to read streamed weights, or NULL to take them from `data` */
    uint32_t threads;
    bool portable, verify;
    pinf_npu_mode npu_mode;
    const char *npu_libraries; /* a folder, or NULL */
} session_options;

/* An input in the caller's memory. */
typedef struct {
    const uint8_t *data;
    size_t row_bytes;
} session_frame;

typedef struct {
    pinf_model model;
    pinf_config config;
    pinf_instance *instance;
    pinf_pool *pool;
    pinf_reader *reader;
    void *aligned_copy;
    const void *file; /* even if the model did not open */
    size_t file_bytes;
    session_frame *frames;
    char npu_failure[1024]; /* the NPU's last complaint */
} session;

session *session_create(void);
/* Destroy the session whether or not this succeeds. */
int session_open(session *self, const session_options *options);
void session_destroy(session *self);

/* `data` holds the whole input, and must last until the next run ends. */
void session_set_input(session *self, uint32_t index, const void *data, size_t bytes);

/* The RAM that the session allocated for the model. */
size_t session_ram_bytes(const session *self);

const char *session_explain(int status);

#endif
