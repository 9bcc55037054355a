/* ONNX Runtime blocks while the NPU works, so a thread of the back end makes that call while the
 * caller does the CPU's part. A caller with nothing to do gets to `wait` first, and makes the call
 * itself. */
#include <stdlib.h>

#include "../../adapters/thread.h"
#include "../../include/picoinfer_qnn.h"
#include "partition.h"
#include "system.h"

typedef struct {
    pinf_npu_backend backend;
    qnn_plugin plugin;
    qnn_text soc;
    pinf_thread thread;
    pinf_monitor monitor; /* guards what follows */
    qnn_partition *pending;
    bool is_running, is_stopping;
    const char *failure;
} hexagon;

/* Enter the monitor first. */
static void run_pending(hexagon *self) {
    qnn_partition *partition = self->pending;
    self->pending = NULL;
    self->is_running = true;
    pinf_monitor_leave(&self->monitor);
    const char *failure = pinf_qnn_run_partition(&self->plugin, partition);
    pinf_monitor_enter(&self->monitor);
    self->failure = failure;
    self->is_running = false;
    pinf_monitor_wake_all(&self->monitor);
}

static PINF_THREAD_RESULT serve(void *context) {
    hexagon *self = context;
    pinf_monitor_enter(&self->monitor);
    while (!self->is_stopping) {
        if (self->pending) {
            run_pending(self);
        } else {
            pinf_monitor_wait(&self->monitor);
        }
    }
    pinf_monitor_leave(&self->monitor);
    return 0;
}

static const char *check_available(void *context, const pinf_partition *partition) {
    hexagon *self = context;
    const char *soc = self->soc.bytes;
    /* SM8650P and SM8650-AC have the NPU of SM8650. */
    if (soc[0] && !qnn_starts_with(soc, partition->device)) {
        return QNN_JOIN(&self->plugin.message, "the model was compiled for ", partition->device,
                        ", but this SoC is ", soc, ": convert it with --npu qnn:", soc);
    }
    return pinf_qnn_load(&self->plugin);
}

static const char *open_session(void *context, const pinf_npu_job *job, void **session) {
    hexagon *self = context;
    qnn_partition *partition = NULL;
    const char *failure = pinf_qnn_load(&self->plugin);
    failure = failure ? failure : pinf_qnn_open_partition(&self->plugin, job, &partition);
    *session = partition;
    return failure;
}

static const char *start_run(void *context, void *session, const pinf_npu_job *job) {
    (void)job;
    hexagon *self = context;
    pinf_monitor_enter(&self->monitor);
    self->pending = session;
    pinf_monitor_wake_all(&self->monitor);
    pinf_monitor_leave(&self->monitor);
    return NULL;
}

static const char *await_run(void *context, void *session, const pinf_npu_job *job) {
    (void)session;
    (void)job;
    hexagon *self = context;
    pinf_monitor_enter(&self->monitor);
    if (self->pending) {
        run_pending(self);
    }
    while (self->is_running) {
        pinf_monitor_wait(&self->monitor);
    }
    const char *failure = self->failure;
    pinf_monitor_leave(&self->monitor);
    return failure;
}

static void close_session(void *context, void *session) {
    pinf_qnn_close_partition(&((hexagon *)context)->plugin, session);
}

const pinf_npu_backend *pinf_qnn_create(const pinf_qnn_options *options) {
    hexagon *self = calloc(1, sizeof *self);
    if (!self) {
        return NULL;
    }
    self->backend = (pinf_npu_backend){.name = "qnn",
                                       .context = self,
                                       .available = check_available,
                                       .init = open_session,
                                       .start = start_run,
                                       .wait = await_run,
                                       .free = close_session};
    if (options) {
        QNN_JOIN(&self->plugin.libraries, options->libraries);
        QNN_JOIN(&self->plugin.onnxruntime, options->onnxruntime);
        QNN_JOIN(&self->soc, options->soc);
    }
    if (!self->soc.bytes[0]) {
        pinf_qnn_detect_soc(&self->soc);
    }
    pinf_monitor_init(&self->monitor);
    if (!pinf_thread_start(&self->thread, serve, self)) {
        pinf_monitor_destroy(&self->monitor);
        free(self);
        return NULL;
    }
    return &self->backend;
}

void pinf_qnn_destroy(const pinf_npu_backend *backend) {
    if (!backend) {
        return;
    }
    hexagon *self = backend->context;
    pinf_monitor_enter(&self->monitor);
    self->is_stopping = true;
    pinf_monitor_wake_all(&self->monitor);
    pinf_monitor_leave(&self->monitor);
    pinf_thread_join(self->thread);
    pinf_monitor_destroy(&self->monitor);
    free(self);
}
