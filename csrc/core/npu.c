/* Running NPU partitions through a back end, and deciding when the CPU stands in. */
#include "model.h"

typedef struct {
    void *handle;
    int8_t ready;  /* how pinf_init went; with PINF_OK, the handle is the back end's */
    int8_t status; /* how the last run went */
} npu_session;
typedef char a_session_fits[sizeof(npu_session) <= PINF_NPU_SESSION_BYTES ? 1 : -1];

static npu_session *session_of(const pinf_instance *instance, uint32_t partition) {
    uint32_t indices = pinf_round_up(pinf_header_of(instance->model)->operators.count, 8);
    return (npu_session *)(void *)(pinf_kernel_indices(instance) + indices) + partition;
}

static void describe_job(const pinf_instance *instance, uint32_t start, pinf_npu_job *job) {
    const pinf_model *model = instance->model;
    pinf_describe_partition(model, start, &job->partition);
    uint32_t first = pinf_operator_at(model, start)->first_view;
    uint32_t count = job->partition.input_count + job->partition.output_count;
    for (uint32_t i = 0; i <= count; i++) {
        const pinf_view *view = pinf_record(model, &pinf_header_of(model)->views, first + i);
        pinf_npu_region *region = i < count ? &job->tensors[i] : &job->scratch;
        region->data = pinf_address(model, instance->config, view->region, view->offset);
        region->bytes = (size_t)view->ring_rows * view->row_bytes;
    }
}

/* Turns a back end's answer into a status, and tells the application of a failure. */
static int8_t outcome(const pinf_config *config, const pinf_npu_job *job, int failure,
                      const char *reason) {
    if (reason && config->npu_failed) {
        config->npu_failed(config->context, job->partition.index, failure, reason);
    }
    return (int8_t)(reason ? failure : PINF_OK);
}

/* What a partition's status means for the run. */
static int verdict(const pinf_config *config, const pinf_npu_job *job, int status) {
    bool falls_back = config->npu_mode != PINF_NPU_REQUIRE && job->partition.fallback_count > 0;
    return falls_back ? PINF_OK : status;
}

static int8_t load(const pinf_config *config, const pinf_npu_job *job, void **handle) {
    const pinf_npu_backend *backend = config->npu_backend;
    if (!backend || !backend->name || !backend->start ||
        !pinf_same_name(backend->name, job->partition.backend)) {
        return outcome(config, job, PINF_ERROR_NPU_NO_BACKEND, "its back end is not configured");
    }
    const char *reason =
        backend->available ? backend->available(backend->context, &job->partition) : NULL;
    if (reason) {
        return outcome(config, job, PINF_ERROR_NPU_UNAVAILABLE, reason);
    }
    reason = backend->init ? backend->init(backend->context, job, handle) : NULL;
    return outcome(config, job, PINF_ERROR_NPU_INIT, reason);
}

int pinf_npu_init(pinf_instance *instance) {
    const pinf_config *config = instance->config;
    const uint32_t count = pinf_partition_count(instance->model);
    if ((uint32_t)config->npu_mode > PINF_NPU_OFF) {
        return PINF_ERROR_ARGUMENT;
    }
    for (uint32_t i = 0; i < count; i++) {
        *session_of(instance, i) = (npu_session){NULL, PINF_ERROR_NPU_OFF, PINF_ERROR_NPU_OFF};
    }
    for (uint32_t i = 0, start = 0; i < count && config->npu_mode != PINF_NPU_OFF; i++, start++) {
        npu_session *session = session_of(instance, i);
        pinf_npu_job job;
        start = pinf_next_partition(instance->model, start);
        describe_job(instance, start, &job);
        session->status = session->ready = load(config, &job, &session->handle);
        int status = verdict(config, &job, session->ready);
        if (status != PINF_OK) {
            pinf_release(instance);
            return status;
        }
    }
    return PINF_OK;
}

void pinf_release(pinf_instance *instance) {
    for (uint32_t i = 0; instance && i < pinf_partition_count(instance->model); i++) {
        const pinf_npu_backend *backend = instance->config->npu_backend;
        npu_session *session = session_of(instance, i);
        if (session->ready == PINF_OK && backend->free) {
            backend->free(backend->context, session->handle);
        }
        session->ready = PINF_ERROR_NPU_OFF;
    }
}

static int8_t start_job(const pinf_config *config, const pinf_npu_job *job, void *handle) {
    const pinf_npu_backend *backend = config->npu_backend;
    if (backend->clean) {
        /* Outputs too: a dirty line evicted later would overwrite the NPU's result. */
        for (uint32_t i = 0; i < job->partition.input_count + job->partition.output_count; i++) {
            backend->clean(backend->context, job->tensors[i].data, job->tensors[i].bytes);
        }
        backend->clean(backend->context, job->scratch.data, job->scratch.bytes);
    }
    return outcome(config, job, PINF_ERROR_NPU_RUN, backend->start(backend->context, handle, job));
}

static int8_t await_job(const pinf_config *config, const pinf_npu_job *job, void *handle) {
    const pinf_npu_backend *backend = config->npu_backend;
    const char *reason = backend->wait ? backend->wait(backend->context, handle, job) : NULL;
    int8_t status = outcome(config, job, PINF_ERROR_NPU_RUN, reason);
    if (backend->invalidate) {
        const pinf_npu_region *outputs = &job->tensors[job->partition.input_count];
        for (uint32_t i = 0; i < job->partition.output_count; i++) {
            backend->invalidate(backend->context, outputs[i].data, outputs[i].bytes);
        }
        backend->invalidate(backend->context, job->scratch.data, job->scratch.bytes);
    }
    return status;
}

/* Starts the partition of operator `start`, or waits for it. */
static int advance(pinf_instance *instance, uint32_t start, bool waits) {
    const pinf_config *config = instance->config;
    pinf_npu_job job;
    describe_job(instance, start, &job);
    npu_session *session = session_of(instance, job.partition.index);
    if (!waits) {
        session->status =
            session->ready ? session->ready : start_job(config, &job, session->handle);
    } else if (session->status == PINF_OK) {
        session->status = await_job(config, &job, session->handle);
    }
    instance->npu_started = waits ? 0 : start + 1;
    bool done = waits && session->status == PINF_OK;
    if (done) {
        instance->npu_skips_to = job.partition.fallback_first + job.partition.fallback_count;
    }
    if (config->observe) {
        const pinf_npu_region *output = &job.tensors[job.partition.input_count];
        uint32_t index = waits ? job.partition.fallback_first - 1 : start;
        config->observe(config->context, index, output->data, done ? output->bytes : 0);
    }
    return verdict(config, &job, session->status);
}

int pinf_npu_stage(pinf_instance *instance, uint32_t first) {
    const pinf_operator *op = pinf_operator_at(instance->model, first);
    if (!pinf_is_npu_operator(op)) {
        return first < instance->npu_skips_to ? PINF_OK : PINF_NPU_NOT_MINE;
    }
    bool waits = op->opcode == pinf_opcode_npu_wait;
    if (waits != (instance->npu_started > 0)) {
        return PINF_ERROR_MALFORMED;
    }
    return advance(instance, waits ? instance->npu_started - 1 : first, waits);
}

void pinf_npu_finish(pinf_instance *instance) {
    if (instance->npu_started) {
        advance(instance, instance->npu_started - 1, true);
    }
    instance->npu_skips_to = 0;
}

int pinf_partition_status(const pinf_instance *instance, uint32_t index) {
    if (!instance || index >= pinf_partition_count(instance->model)) {
        return PINF_ERROR_ARGUMENT;
    }
    return session_of(instance, index)->status;
}

int pinf_operator_place(const pinf_instance *instance, uint32_t operator_index) {
    if (!instance || operator_index >= pinf_operator_count(instance->model)) {
        return PINF_ERROR_ARGUMENT;
    }
    for (uint32_t i = 0, start = 0; i < pinf_partition_count(instance->model); i++, start++) {
        pinf_partition partition;
        start = pinf_next_partition(instance->model, start);
        pinf_describe_partition(instance->model, start, &partition);
        uint32_t wait = partition.fallback_first - 1;
        if (operator_index == start || operator_index - wait <= partition.fallback_count) {
            return session_of(instance, i)->status ? PINF_PLACE_FALLBACK : PINF_PLACE_NPU;
        }
    }
    return PINF_PLACE_CPU;
}
