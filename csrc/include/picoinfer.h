/* picoinfer: run a .pinf model with no heap, no OS and no globals.
 *
 *     pinf_model model;
 *     pinf_model_open(&model, file_bytes, file_size);
 *     pinf_config config = {.arena = arena, .arena_bytes = sizeof arena};
 *     pinf_instance *instance;
 *     pinf_init(&instance, &model, &config);
 *     memcpy(pinf_input(instance, 0), image, image_bytes);
 *     pinf_run(instance);
 *     const int8_t *scores = pinf_output(instance, 0);
 *
 * A function that returns int gives PINF_OK or a negative code that pinf_strerror explains.
 * A model never changes, so threads may share one; an instance serves one thread at a time.
 * The caller owns all memory, and there is nothing to free but an NPU's sessions. */
#ifndef PICOINFER_H
#define PICOINFER_H

#include <stddef.h>
#include <stdint.h>

#ifndef PINF_API
#define PINF_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

enum {
    /* Model bytes and arenas start at a multiple of this. 64 is faster on CPUs with caches. */
    PINF_ALIGNMENT = 8,
    PINF_MAX_RANK = 8,
    PINF_MAX_THREADS = 64
};

enum pinf_status {
    PINF_OK = 0,
    PINF_ERROR_ARGUMENT = -1,
    PINF_ERROR_ALIGNMENT = -2,
    PINF_ERROR_NOT_A_MODEL = -3,
    PINF_ERROR_VERSION = -4,
    PINF_ERROR_TRUNCATED = -5,
    PINF_ERROR_CHECKSUM = -6,
    PINF_ERROR_MALFORMED = -7,
    PINF_ERROR_NO_KERNEL = -8,
    PINF_ERROR_ARENA = -9,
    PINF_ERROR_FAST_RAM = -10,
    PINF_ERROR_NO_CALLBACK = -11,
    PINF_ERROR_INPUT_ROWS = -12,
    PINF_ERROR_INDEX = -13,
    PINF_ERROR_CUSTOM = -14,
    PINF_ERROR_READ = -15,
    PINF_ERROR_SHORT_READ = -16,
    PINF_ERROR_CORRUPT_READ = -17,
    PINF_ERROR_WRONG_IMAGE = -18,
    PINF_ERROR_NPU_OFF = -19,
    PINF_ERROR_NPU_NO_BACKEND = -20,
    PINF_ERROR_NPU_UNAVAILABLE = -21,
    PINF_ERROR_NPU_INIT = -22,
    PINF_ERROR_NPU_RUN = -23,
    PINF_ERROR_NO_ENTRY = -24,
    PINF_ERROR_CONTEXT = -25,
    PINF_ERROR_REWIND = -26,
    PINF_ERROR_NO_TOKENIZER = -27,
    PINF_ERROR_NOT_UTF8 = -28,
    PINF_ERROR_CHAT = -29,
    PINF_ERROR_TEXT_MEMORY = -30
};

typedef enum {
    PINF_FLOAT32 = 1,
    PINF_INT8 = 2,
    PINF_UINT8 = 3,
    PINF_INT16 = 4,
    PINF_INT32 = 5,
    PINF_INT64 = 6,
    PINF_BOOL = 7,
    PINF_UINT16 = 8,
    PINF_UINT32 = 9,
    PINF_UINT64 = 10
} pinf_type;

/* A checked file. Its members are private. */
typedef struct {
    const uint8_t *data;
    size_t size;
} pinf_model;

/* A model with its memory. It lives at the start of the arena. */
typedef struct pinf_instance pinf_instance;

/* A set of kernels, as `picoinfer export` writes for a model. */
typedef struct pinf_kernel_table pinf_kernel_table;

/* What runs the NPU partitions of a model: see picoinfer_npu.h. */
typedef struct pinf_npu_backend pinf_npu_backend;

typedef enum {
    PINF_NPU_REQUIRE = 0, /* a partition that the NPU cannot run is an error */
    PINF_NPU_PREFER = 1,  /* its CPU fallback runs instead, if the file has one */
    PINF_NPU_OFF = 2      /* only the fallbacks run */
} pinf_npu_mode;

/* An input or output. real = scale * (stored - zero_point); scale is 0 without quantization. */
typedef struct {
    const char *name;
    pinf_type type;
    uint32_t rank;
    uint32_t shape[PINF_MAX_RANK];
    size_t bytes;
    size_t row_bytes; /* the length of a row if read_rows delivers this input, or else 0 */
    float scale;
    int32_t zero_point;
    uint32_t per_token; /* nonzero if a run uses only the part for its first `length` tokens */
} pinf_tensor_info;

/* One of several ways to run a model, such as "prefill" and "decode". */
typedef struct {
    const char *name;
    uint32_t input_count;
    uint32_t output_count;
    uint32_t max_length; /* the most tokens in a run */
} pinf_entry_info;

/* An operand of a custom operator: a whole tensor in row-major order. */
typedef struct {
    void *data;
    size_t bytes;
    pinf_type type;
    uint32_t rank;
    const uint32_t *shape;
    float scale;
    int32_t zero_point;
} pinf_buffer;

/* One call of a custom operator: inputs to read and outputs to fill. */
typedef struct {
    const char *name;
    const void *options;
    size_t options_bytes;
    const pinf_buffer *inputs;
    uint32_t input_count;
    const pinf_buffer *outputs;
    uint32_t output_count;
} pinf_custom_call;

/* One share of an operator. No two tasks that run at once may have the same `thread`. */
typedef void (*pinf_task)(void *work, uint32_t index, uint32_t thread);

/* Zero what you do not use. The config must outlive its instance. */
typedef struct {
    /* At least pinf_arena_bytes(model, threads). */
    void *arena;
    size_t arena_bytes;

    /* At least pinf_fast_bytes(model), for a model converted with --fast-ram. */
    void *fast_ram;
    size_t fast_ram_bytes;

    /* NULL for all the kernels that the library was built with. */
    const pinf_kernel_table *kernels;
    /* Nonzero to use only portable C kernels. Integer results are the same. */
    uint32_t portable;

    /* With more than one thread, parallel_for must run task(work, index, thread) for every
     * index below count, with thread below `threads`, and return when all have finished.
     * picoinfer_pool.h has one. */
    uint32_t threads;
    void (*parallel_for)(void *pool, pinf_task task, void *work, uint32_t count);
    void *pool;

    /* Passed to read_rows, custom, observe and npu_failed. */
    void *context;

    /* For --stream-input: write `count` rows of an input, from `first_row` on, to `destination`.
     * Each row is asked for once in a run, in order. Return 0, or anything else to stop. */
    int (*read_rows)(void *context, uint32_t input, uint32_t first_row, uint32_t count,
                     void *destination);

    /* Runs custom operators. Return 0, or anything else to stop. */
    int (*custom)(void *context, const pinf_custom_call *call);

    /* Called when an operator has computed rows, to time or check layers. `output` is the
     * rows' bytes. A layer in a fused stage reports a few rows at a time, each row once. */
    void (*observe)(void *context, uint32_t operator_index, const void *output, size_t bytes);

    /* For --stream-weights: read_start begins to read from an offset in the .pinf file, and
     * returns 0. read_wait blocks until that read ends, and returns the bytes read, or a
     * negative number. One read at most is in flight, and none once pinf_run returns.
     * pinf_init reads too. picoinfer_reader.h has a reader for files. */
    int (*read_start)(void *storage, uint64_t offset, void *destination, uint32_t bytes);
    int32_t (*read_wait)(void *storage);
    void *storage;
    /* Nonzero to compare each read with its checksum. */
    uint32_t check_reads;

    /* For --npu. npu_failed hears each time that the NPU cannot take a partition, whether the
     * fallback then runs or not. `reason` is the back end's own, and lasts for the call. */
    const pinf_npu_backend *npu_backend;
    pinf_npu_mode npu_mode;
    void (*npu_failed)(void *context, uint32_t partition, int status, const char *reason);
} pinf_config;

/* Check a file's tables and their checksum. `data` stays in use, and is never written. */
PINF_API int pinf_model_open(pinf_model *model, const void *data, size_t size);

/* After PINF_ERROR_VERSION or PINF_ERROR_NO_KERNEL: what the file says that it needs from a later
 * version, or a feature that this build has left out; or NULL. */
PINF_API const char *pinf_missing_feature(const void *data, size_t size);

/* Check the weights' checksum, which reads the whole file. */
PINF_API int pinf_model_verify(const pinf_model *model);

/* All the RAM that an instance needs beside its stack and fast RAM. */
PINF_API size_t pinf_arena_bytes(const pinf_model *model, uint32_t threads);
PINF_API size_t pinf_fast_bytes(const pinf_model *model);

/* With --stream-weights, pinf_model_open needs only the file's first pinf_metadata_bytes. Every
 * read's offset, length and place in the arena are then multiples of pinf_read_alignment, which
 * is 0 for any other model. */
PINF_API size_t pinf_metadata_bytes(const pinf_model *model);
PINF_API uint64_t pinf_file_bytes(const pinf_model *model);
PINF_API uint32_t pinf_read_alignment(const pinf_model *model);

PINF_API uint32_t pinf_input_count(const pinf_model *model);
PINF_API uint32_t pinf_output_count(const pinf_model *model);
PINF_API uint32_t pinf_operator_count(const pinf_model *model);
PINF_API int pinf_input_info(const pinf_model *model, uint32_t index, pinf_tensor_info *info);
PINF_API int pinf_output_info(const pinf_model *model, uint32_t index, pinf_tensor_info *info);

/* Check every operator, choose its kernel for this CPU, and reset the state.
 * `model` must outlive the instance. Models may take turns in one arena: call this again. */
PINF_API int pinf_init(pinf_instance **instance, const pinf_model *model,
                       const pinf_config *config);

/* Where to write an input; NULL for a wrong index or an input that read_rows delivers.
 * A run consumes its inputs, and they may share memory with outputs: read the outputs, then
 * fill the inputs again before each run. */
PINF_API void *pinf_input(pinf_instance *instance, uint32_t index);

/* Where an output lies after a run; NULL for a wrong index. */
PINF_API const void *pinf_output(const pinf_instance *instance, uint32_t index);

PINF_API int pinf_run(pinf_instance *instance);

/* Put recurrent state and the position back as they were at the start. */
PINF_API void pinf_reset(pinf_instance *instance);

/* Entry points share the weights, the state and the arena, so an output lasts only until any
 * input is written. The functions above mean entry point 0, at its full length. A model that was
 * converted from one graph has the one entry point "main", of length 1. */
PINF_API uint32_t pinf_entry_count(const pinf_model *model);
/* Gives the entry point's number, or PINF_ERROR_NO_ENTRY. */
PINF_API int pinf_find_entry(const pinf_model *model, const char *name);
PINF_API int pinf_entry_describe(const pinf_model *model, uint32_t entry, pinf_entry_info *info);
PINF_API int pinf_entry_input_info(const pinf_model *model, uint32_t entry, uint32_t index,
                                   pinf_tensor_info *info);
PINF_API int pinf_entry_output_info(const pinf_model *model, uint32_t entry, uint32_t index,
                                    pinf_tensor_info *info);
PINF_API void *pinf_entry_input(pinf_instance *instance, uint32_t entry, uint32_t index);
PINF_API const void *pinf_entry_output(const pinf_instance *instance, uint32_t entry,
                                       uint32_t index);

/* Run on `length` tokens, from 1 to max_length, and advance the position by as many. A run that
 * would pass the context gives PINF_ERROR_CONTEXT. No run that fails moves the position. */
PINF_API int pinf_run_entry(pinf_instance *instance, uint32_t entry, uint32_t length);

/* The tokens that the state can hold, or 0 if it counts none; and those that it holds. */
PINF_API uint32_t pinf_context_length(const pinf_model *model);
PINF_API uint32_t pinf_position(const pinf_instance *instance);

/* Forget the tokens from `position` on, and keep those before it. */
PINF_API int pinf_rewind(pinf_instance *instance, uint32_t position);

/* Named bytes in the file, at a multiple of PINF_ALIGNMENT; NULL if there are none. */
PINF_API const void *pinf_attachment(const pinf_model *model, const char *name, size_t *bytes);

/* The kernel that an operator got; NULL for a wrong index. */
PINF_API const char *pinf_kernel_name(const pinf_instance *instance, uint32_t operator_index);

/* After PINF_ERROR_NO_KERNEL: the first operation that `kernels` cannot run, or NULL. */
PINF_API const char *pinf_missing_kernel(const pinf_model *model, const pinf_config *config);

/* XXH32 with seed 0, the checksum that files use. */
PINF_API uint32_t pinf_checksum(const void *data, size_t bytes);

PINF_API const char *pinf_strerror(int status);

#ifdef __cplusplus
}
#endif

#endif
