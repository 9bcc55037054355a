/* ONNX Runtime with Qualcomm's plugin. Functions give NULL on success, or else `message`. */
#ifndef PINF_QNN_PLUGIN_H
#define PINF_QNN_PLUGIN_H

#include "onnxruntime.h"
#include "text.h"

typedef struct {
    qnn_text libraries, onnxruntime; /* as in pinf_qnn_options, or empty */
    ort_api api;
    ort_environment *environment;
    const ort_device *device; /* NULL until all is loaded */
    qnn_text message;
} qnn_plugin;

const char *pinf_qnn_load(qnn_plugin *plugin);

/* Open a model of precompiled contexts, no part of which may run on ONNX Runtime's CPU. */
const char *pinf_qnn_open_model(qnn_plugin *plugin, const char *soc, const void *model,
                                size_t bytes, ort_session **session);

/* Release a status, and word it as "event (ONNX Runtime's cause)mend". */
const char *pinf_qnn_explain(qnn_plugin *plugin, ort_status *status, const char *event,
                             const char *mend);

#endif
