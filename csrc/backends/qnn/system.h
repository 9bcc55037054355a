/* What the back end asks of the OS. */
#ifndef PINF_QNN_SYSTEM_H
#define PINF_QNN_SYSTEM_H

#include "onnxruntime.h"
#include "text.h"

/* Set a variable that has no value yet. */
void pinf_qnn_default_variable(const char *name, const char *value);

/* Load ONNX Runtime for good. Gives NULL on success, or else the loader's complaint. */
const char *pinf_qnn_load_api(const char *path, const ort_api_base **base);

/* Load any library for good, with the same result. */
const char *pinf_qnn_load_library(const char *path);

/* Writes a name such as "SM8650", or an empty one where the system gives none of that form. */
void pinf_qnn_detect_soc(qnn_text *name);

#endif
