/* NPU partitions: where they ran, and the interface of a back end.
 *
 *     pinf_config config = {.arena = arena, .arena_bytes = sizeof arena,
 *                           .npu_backend = backend, .npu_mode = PINF_NPU_PREFER};
 *     pinf_init(&instance, &model, &config);
 *     pinf_run(instance);
 *     int status = pinf_partition_status(instance, 0); // PINF_OK if the NPU ran it
 *     pinf_release(instance);
 */
#ifndef PICOINFER_NPU_H
#define PICOINFER_NPU_H

#include "picoinfer.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { PINF_NPU_MAX_TENSORS = 32 /* a partition's inputs and outputs together */ };

/* A part of a model that a vendor's compiler has turned into a blob. It points into the model. */
typedef struct {
    uint32_t index;
    const char *backend; /* the name of the back end that runs it */
    const char *device;  /* what it was compiled for, such as "SM8650" */
    uint32_t version;    /* of the blob's layout, which is the back end's own */
    /* Its offset in the file is a multiple of the alignment that the back end asked for.
     * The core does not look inside: a back end checks what it relies on. */
    const void *blob;
    size_t blob_bytes;
    size_t scratch_bytes;
    uint32_t input_count, output_count;
    /* Operators from `fallback_first` on do the same work on the CPU. There may be none. */
    uint32_t fallback_first, fallback_count;
} pinf_partition;

typedef struct {
    void *data;
    size_t bytes;
} pinf_npu_region;

/* One run of a partition. The struct lasts for one call; the memory that it names stays put, and
 * is the back end's alone, from `start` until `wait` returns. No two regions overlap, unless both
 * are inputs. Tensors are row-major, in the types and grids of the partition's graph. */
typedef struct {
    pinf_partition partition;
    pinf_npu_region scratch; /* in the arena; nothing in it lasts from run to run */
    /* Inputs, then outputs. Inputs must stay as they are, because the fallback reads them. */
    pinf_npu_region tensors[PINF_NPU_MAX_TENSORS];
} pinf_npu_job;

/* A function that returns a string gives NULL on success, or else the cause and the mend. The
 * string must last until the next call. Only `name` and `start` may not be NULL. */
struct pinf_npu_backend {
    const char *name;
    void *context;

    /* Is the NPU here, with its driver, and is it the partition's `device`? */
    const char *(*available)(void *context, const pinf_partition *partition);

    /* Check and load a partition's blob, once in pinf_init. The job has the addresses and sizes
     * of every run, but no data yet. Whatever it puts in *session comes back below. */
    const char *(*init)(void *context, const pinf_npu_job *job, void **session);

    /* The CPU does other work between these two. Every `start` that succeeds gets one `wait`
     * before the next `start`. A back end that blocks does everything in `start`. */
    const char *(*start)(void *context, void *session, const pinf_npu_job *job);
    const char *(*wait)(void *context, void *session, const pinf_npu_job *job);

    /* For an NPU that does not see the CPU's cache. Every region is cleaned before `start`.
     * Outputs and scratch are invalidated after `wait`. */
    void (*clean)(void *context, const void *data, size_t bytes);
    void (*invalidate)(void *context, void *data, size_t bytes);

    /* Once for each `init` that succeeded. */
    void (*free)(void *context, void *session);
};

typedef enum {
    PINF_PLACE_CPU = 0,
    /* A partition's own operators, and those of a fallback that was not needed. */
    PINF_PLACE_NPU = 1,
    /* The same operators, where the CPU stood in for the NPU. */
    PINF_PLACE_FALLBACK = 2
} pinf_place;

PINF_API uint32_t pinf_partition_count(const pinf_model *model);
PINF_API int pinf_partition_info(const pinf_model *model, uint32_t index, pinf_partition *info);

/* PINF_OK if the NPU ran the partition in the last run, or is ready to before the first.
 * Otherwise the PINF_ERROR_NPU code that says why not. */
PINF_API int pinf_partition_status(const pinf_instance *instance, uint32_t index);

/* A pinf_place, by the same rule; PINF_ERROR_ARGUMENT for a wrong index. */
PINF_API int pinf_operator_place(const pinf_instance *instance, uint32_t operator_index);

/* Free what the back end holds for an instance, before its arena is used for anything else. The
 * instance then has no NPU. A pinf_init that fails holds nothing. */
PINF_API void pinf_release(pinf_instance *instance);

#ifdef __cplusplus
}
#endif

#endif
