/* Runs a partition through Arm's core driver.
 *
 * Vela keeps inputs and outputs inside its scratch, and overwrites the inputs. So they are copied,
 * which also leaves them intact for the fallback if the NPU fails. */
#include <stdbool.h>
#include <string.h>

#include "blob.h"

/* From ethosu_driver.h. They are weak, so that they are NULL in firmware without the driver. */
struct ethosu_driver;
typedef int invoke_function(struct ethosu_driver *driver, const void *payload, int payload_bytes,
                            uint64_t *bases, const size_t *sizes, int count, void *user);
__attribute__((weak)) invoke_function ethosu_invoke_v3, ethosu_invoke_async;
__attribute__((weak)) int ethosu_wait(struct ethosu_driver *driver, bool block);
__attribute__((weak)) struct ethosu_driver *ethosu_reserve_driver(void);
__attribute__((weak)) void ethosu_release_driver(struct ethosu_driver *driver);

/* No command uses the third region, but a driver that has fast memory may write its entry. */
enum { WEIGHTS, SCRATCH, FAST_SCRATCH, REGION_COUNT };

/* The driver points at these arrays until the run ends. This lies first in the job's scratch, and
 * the NPU's scratch starts at the next cache line. */
typedef struct {
    uint64_t bases[REGION_COUNT];
    size_t sizes[REGION_COUNT];
    struct ethosu_driver *driver;
} invocation;

static size_t scratch_offset(const pinf_npu_job *job) {
    const uintptr_t end = (uintptr_t)job->scratch.data + sizeof(invocation);
    return sizeof(invocation) + (0 - end) % PINF_ETHOS_U_CACHE_LINE;
}

static uint8_t *npu_scratch(const pinf_npu_job *job) {
    return (uint8_t *)job->scratch.data + scratch_offset(job);
}

static bool can_overlap(void) {
    return ethosu_invoke_async && ethosu_wait;
}

static const char *available(void *context, const pinf_partition *partition) {
    (void)context, (void)partition;
    if (ethosu_reserve_driver && ethosu_release_driver && (can_overlap() || ethosu_invoke_v3)) {
        return NULL;
    }
    return "this firmware has no Ethos-U driver: on a chip with the NPU, link Arm's core driver "
           "and call ethosu_init";
}

static const char *init(void *context, const pinf_npu_job *job, void **session) {
    (void)context, (void)session;
    const char *flaw = pinf_ethos_u_check(job);
    if (flaw) {
        return flaw;
    }
    const pinf_ethos_u_blob *blob = job->partition.blob;
    if ((uintptr_t)job->scratch.data % sizeof(uint64_t) != 0 ||
        (uint64_t)scratch_offset(job) + blob->scratch_bytes > job->scratch.bytes) {
        return "the partition's scratch does not suit it: convert the model again";
    }
    /* The CPU may have copied the model into RAM. */
    pinf_ethos_u_clean(blob, job->partition.blob_bytes);
    return NULL;
}

static void describe(invocation *call, const pinf_npu_job *job) {
    const pinf_ethos_u_blob *blob = job->partition.blob;
    call->bases[WEIGHTS] = (uintptr_t)pinf_ethos_u_weights(blob);
    call->sizes[WEIGHTS] = blob->weight_bytes;
    call->bases[SCRATCH] = call->bases[FAST_SCRATCH] = (uintptr_t)npu_scratch(job);
    call->sizes[SCRATCH] = blob->scratch_bytes;
    call->sizes[FAST_SCRATCH] = 0;
}

/* The fallback may use this memory next, so the cache is put right after a failure too. */
static void release(const pinf_npu_job *job) {
    const invocation *call = job->scratch.data;
    const pinf_ethos_u_blob *blob = job->partition.blob;
    ethosu_release_driver(call->driver);
    pinf_ethos_u_invalidate(npu_scratch(job), blob->scratch_bytes);
}

static const char *start(void *context, void *session, const pinf_npu_job *job) {
    (void)context, (void)session;
    const pinf_ethos_u_blob *blob = job->partition.blob;
    invocation *call = job->scratch.data;
    for (uint32_t i = 0; i < job->partition.input_count; i++) {
        memcpy(npu_scratch(job) + blob->places[i].offset, job->tensors[i].data,
               job->tensors[i].bytes);
    }
    /* All of it: a line that the CPU dirtied earlier must not land on what the NPU writes. */
    pinf_ethos_u_clean(npu_scratch(job), blob->scratch_bytes);
    describe(call, job);
    call->driver = ethosu_reserve_driver();
    if (!call->driver) {
        return "the Ethos-U driver has no NPU: build it for one variant, and call ethosu_init";
    }
    invoke_function *invoke = can_overlap() ? ethosu_invoke_async : ethosu_invoke_v3;
    if (invoke(call->driver, pinf_ethos_u_payload(blob), (int)blob->payload_bytes, call->bases,
               call->sizes, REGION_COUNT, NULL) != 0) {
        release(job);
        return "the Ethos-U driver refused the partition: check that --npu named this NPU's "
               "configuration, and see the driver's log";
    }
    return NULL;
}

static const char *finish(void *context, void *session, const pinf_npu_job *job) {
    (void)context, (void)session;
    const pinf_ethos_u_blob *blob = job->partition.blob;
    const invocation *call = job->scratch.data;
    const int status = can_overlap() ? ethosu_wait(call->driver, true) : 0;
    release(job);
    if (status != 0) {
        return "the Ethos-U faulted or timed out: check that it can reach the model and the arena, "
               "and see the driver's log";
    }
    for (uint32_t i = job->partition.input_count; i < blob->tensor_count; i++) {
        memcpy(job->tensors[i].data, npu_scratch(job) + blob->places[i].offset,
               job->tensors[i].bytes);
    }
    return NULL;
}

const pinf_npu_backend pinf_ethos_u = {
    .name = "ethos_u", .available = available, .init = init, .start = start, .wait = finish};
