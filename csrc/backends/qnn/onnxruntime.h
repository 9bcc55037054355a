/* The part of ONNX Runtime's C API that the back end calls, so that building needs no header of
 * theirs. The API is a table of functions that only ever grows at its end. */
#ifndef PINF_ONNXRUNTIME_H
#define PINF_ONNXRUNTIME_H

#include <stddef.h>
#include <stdint.h>

enum {
    ORT_API_VERSION = 24, /* release 1.24, the oldest that the plugin takes */
    ORT_LOG_FATAL = 4,
    ORT_UINT8 = 2,
    ORT_DEVICE_ALLOCATOR = 0,
    ORT_DEFAULT_MEMORY = 0,
    ORT_HARDWARE_NPU = 2
};

/* A function that gives a status gives NULL on success. */
typedef struct ort_status ort_status;
typedef struct ort_environment ort_environment;
typedef struct ort_device ort_device;
typedef struct ort_hardware ort_hardware;
typedef struct ort_options ort_options;
typedef struct ort_session ort_session;
typedef struct ort_memory ort_memory;
typedef struct ort_value ort_value;

typedef void (*ort_slot)(void);

typedef struct {
    const ort_slot *(*get_api)(uint32_t version);
    const char *(*get_version)(void);
} ort_api_base;

/* The slot, result and parameters of each function, under ONNX Runtime's name for it. */
#define ORT_FUNCTIONS(F)                                                                           \
    F(2, const char *, GetErrorMessage, (const ort_status *))                                      \
    F(3, ort_status *, CreateEnv, (int level, const char *name, ort_environment **))               \
    F(6, ort_status *, DisableTelemetryEvents, (const ort_environment *))                          \
    F(8, ort_status *, CreateSessionFromArray,                                                     \
      (const ort_environment *, const void *model, size_t bytes, const ort_options *,              \
       ort_session **))                                                                            \
    F(9, ort_status *, Run,                                                                        \
      (ort_session *, const void *run_options, const char *const *input_names,                     \
       ort_value *const *inputs, size_t input_count, const char *const *output_names,              \
       size_t output_count, ort_value **outputs))                                                  \
    F(10, ort_status *, CreateSessionOptions, (ort_options **))                                    \
    F(22, ort_status *, SetSessionLogSeverityLevel, (ort_options *, int level))                    \
    F(24, ort_status *, SetIntraOpNumThreads, (ort_options *, int threads))                        \
    F(49, ort_status *, CreateTensorWithDataAsOrtValue,                                            \
      (const ort_memory *, void *data, size_t bytes, const int64_t *shape, size_t rank, int type,  \
       ort_value **))                                                                              \
    F(69, ort_status *, CreateCpuMemoryInfo, (int allocator, int memory, ort_memory **))           \
    F(93, void, ReleaseStatus, (ort_status *))                                                     \
    F(94, void, ReleaseMemoryInfo, (ort_memory *))                                                 \
    F(95, void, ReleaseSession, (ort_session *))                                                   \
    F(96, void, ReleaseValue, (ort_value *))                                                       \
    F(100, void, ReleaseSessionOptions, (ort_options *))                                           \
    F(130, ort_status *, AddSessionConfigEntry, (ort_options *, const char *key, const char *))    \
    F(301, ort_status *, RegisterExecutionProviderLibrary,                                         \
      (ort_environment *, const char *name, const char *path))                                     \
    F(303, ort_status *, GetEpDevices,                                                             \
      (const ort_environment *, const ort_device *const **, size_t *count))                        \
    F(304, ort_status *, SessionOptionsAppendExecutionProvider_V2,                                 \
      (ort_options *, ort_environment *, const ort_device *const *, size_t device_count,           \
       const char *const *keys, const char *const *values, size_t count))                          \
    F(307, int, HardwareDevice_Type, (const ort_hardware *))                                       \
    F(312, const char *, EpDevice_EpName, (const ort_device *))                                    \
    F(316, const ort_hardware *, EpDevice_Device, (const ort_device *))

#define ORT_MEMBER(slot, result, name, parameters) result(*name) parameters;
typedef struct {
    ORT_FUNCTIONS(ORT_MEMBER)
} ort_api;

#endif
