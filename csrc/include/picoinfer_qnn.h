/* The back end for Qualcomm's Hexagon NPU, for files from `picoinfer convert --npu qnn:SOC`.
 *
 *     pinf_qnn_options options = {.libraries = "/opt/qnn"};
 *     config.npu_backend = pinf_qnn_create(&options);
 *     pinf_init(&instance, &model, &config);
 *     ...
 *     pinf_release(instance);
 *     pinf_qnn_destroy(config.npu_backend);
 *
 * Unlike the core, it uses the OS and the heap. The first pinf_init that needs them loads ONNX
 * Runtime and its QNN plugin, for the life of the process. Before that it sets the environment
 * variables ORT_DISABLE_TELEMETRY and, with `libraries`, ADSP_LIBRARY_PATH, unless they are set. */
#ifndef PICOINFER_QNN_H
#define PICOINFER_QNN_H

#include "picoinfer_npu.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Any member may be NULL. */
typedef struct {
    /* The folder of libonnxruntime_providers_qnn.so and libQnnHtp.so, or else the loader's path. */
    const char *libraries;
    /* ONNX Runtime's file, or else libonnxruntime.so in `libraries` or on the loader's path. */
    const char *onnxruntime;
    /* This machine's SoC, such as "SM8650", or else the one that the system names. Where it names
     * none, as on the emulator's host, only Qualcomm's driver judges a partition. */
    const char *soc;
} pinf_qnn_options;

/* Copies the options, which may be NULL. Gives NULL only for lack of memory or of a thread: a
 * missing library is pinf_init's to report. A back end serves one instance at a time. */
PINF_API const pinf_npu_backend *pinf_qnn_create(const pinf_qnn_options *options);

PINF_API void pinf_qnn_destroy(const pinf_npu_backend *backend);

#ifdef __cplusplus
}
#endif

#endif
