/* The methods of org.picoinfer.Native. Model checks their arguments, holds a lock around them and
 * turns their codes into exceptions. */
#include <jni.h>
#include <string.h>

#include "session.h"

#define NATIVE(type, name) JNIEXPORT type JNICALL Java_org_picoinfer_Native_##name

/* The places in the array that `describe` gives, as in TensorInfo.java. */
enum { FACT_TYPE, FACT_BYTES, FACT_SCALE_BITS, FACT_ZERO_POINT, FACT_SHAPE };

static session *session_of(jlong handle) {
    return (session *)(uintptr_t)handle;
}

/* Names come from files, and NewStringUTF may abort on what is not its own kind of UTF-8. */
static jbyteArray bytes_of(JNIEnv *env, const char *text) {
    jsize length = text ? (jsize)strlen(text) : 0;
    jbyteArray bytes = (*env)->NewByteArray(env, length);
    if (bytes && length) {
        (*env)->SetByteArrayRegion(env, bytes, 0, length, (const jbyte *)text);
    }
    return bytes;
}

static pinf_tensor_info info_of(jlong handle, jboolean output, jint index) {
    pinf_tensor_info info;
    const pinf_model *model = &session_of(handle)->model;
    (output ? pinf_output_info : pinf_input_info)(model, (uint32_t)index, &info);
    return info;
}

typedef struct {
    void *data;
    size_t bytes;
} span;

static span span_of(JNIEnv *env, jobject buffer) {
    return (span){(*env)->GetDirectBufferAddress(env, buffer),
                  (size_t)(*env)->GetDirectBufferCapacity(env, buffer)};
}

/* The array keeps the buffer alive. */
static span span_at(JNIEnv *env, jobjectArray buffers, uint32_t index) {
    jobject buffer = (*env)->GetObjectArrayElement(env, buffers, (jsize)index);
    span found = span_of(env, buffer);
    (*env)->DeleteLocalRef(env, buffer);
    return found;
}

NATIVE(jlong, create)(JNIEnv *env, jclass owner) {
    return (jlong)(uintptr_t)session_create();
}

NATIVE(jint, open)(JNIEnv *env, jclass owner, jlong handle, jobject file, jobject path,
                   jint threads, jboolean portable, jboolean verify, jint npu_mode,
                   jobject npu_libraries) {
    if (!handle) {
        return SESSION_NO_MEMORY;
    }
    span content = span_of(env, file);
    if (!content.bytes) {
        return PINF_ERROR_NOT_A_MODEL; /* an empty buffer may have no address */
    }
    const session_options options = {.data = content.data,
                                     .bytes = content.bytes,
                                     .path = path ? span_of(env, path).data : NULL,
                                     .threads = (uint32_t)threads,
                                     .portable = portable,
                                     .verify = verify,
                                     .npu_mode = (pinf_npu_mode)npu_mode,
                                     .npu_libraries =
                                         npu_libraries ? span_of(env, npu_libraries).data : NULL};
    return session_open(session_of(handle), &options);
}

NATIVE(void, destroy)(JNIEnv *env, jclass owner, jlong handle) {
    if (handle) {
        session_destroy(session_of(handle));
    }
}

NATIVE(jint, run)(JNIEnv *env, jclass owner, jlong handle, jobjectArray inputs,
                  jobjectArray outputs) {
    session *self = session_of(handle);
    for (uint32_t i = 0; i < pinf_input_count(&self->model); i++) {
        span input = span_at(env, inputs, i);
        session_set_input(self, i, input.data, input.bytes);
    }
    int status = pinf_run(self->instance);
    for (uint32_t i = 0; status == PINF_OK && i < pinf_output_count(&self->model); i++) {
        span output = span_at(env, outputs, i);
        memcpy(output.data, pinf_output(self->instance, i), output.bytes);
    }
    return status;
}

NATIVE(void, reset)(JNIEnv *env, jclass owner, jlong handle) {
    pinf_reset(session_of(handle)->instance);
}

NATIVE(jlong, ramBytes)(JNIEnv *env, jclass owner, jlong handle) {
    return (jlong)session_ram_bytes(session_of(handle));
}

NATIVE(jint, tensorCount)(JNIEnv *env, jclass owner, jlong handle, jboolean output) {
    return (jint)(output ? pinf_output_count : pinf_input_count)(&session_of(handle)->model);
}

NATIVE(jbyteArray, tensorName)(JNIEnv *env, jclass owner, jlong handle, jboolean output,
                               jint index) {
    return bytes_of(env, info_of(handle, output, index).name);
}

NATIVE(jlongArray, describe)(JNIEnv *env, jclass owner, jlong handle, jboolean output, jint index) {
    const pinf_tensor_info info = info_of(handle, output, index);
    int32_t scale_bits;
    memcpy(&scale_bits, &info.scale, sizeof scale_bits);
    jlong facts[FACT_SHAPE + PINF_MAX_RANK] = {[FACT_TYPE] = info.type,
                                               [FACT_BYTES] = (jlong)info.bytes,
                                               [FACT_SCALE_BITS] = scale_bits,
                                               [FACT_ZERO_POINT] = info.zero_point};
    for (uint32_t axis = 0; axis < info.rank; axis++) {
        facts[FACT_SHAPE + axis] = info.shape[axis];
    }
    jsize count = (jsize)(FACT_SHAPE + info.rank);
    jlongArray array = (*env)->NewLongArray(env, count);
    if (array) {
        (*env)->SetLongArrayRegion(env, array, 0, count, facts);
    }
    return array;
}

NATIVE(jint, operatorCount)(JNIEnv *env, jclass owner, jlong handle) {
    return (jint)pinf_operator_count(&session_of(handle)->model);
}

NATIVE(jbyteArray, kernelName)(JNIEnv *env, jclass owner, jlong handle, jint index) {
    return bytes_of(env, pinf_kernel_name(session_of(handle)->instance, (uint32_t)index));
}

NATIVE(jint, operatorPlace)(JNIEnv *env, jclass owner, jlong handle, jint index) {
    return pinf_operator_place(session_of(handle)->instance, (uint32_t)index);
}

NATIVE(jboolean, fellBack)(JNIEnv *env, jclass owner, jlong handle) {
    const session *self = session_of(handle);
    for (uint32_t i = 0; i < pinf_partition_count(&self->model); i++) {
        if (pinf_partition_status(self->instance, i) != PINF_OK) {
            return JNI_TRUE;
        }
    }
    return JNI_FALSE;
}

NATIVE(jbyteArray, npuFailure)(JNIEnv *env, jclass owner, jlong handle) {
    return bytes_of(env, session_of(handle)->npu_failure);
}

NATIVE(jbyteArray, missingKernel)(JNIEnv *env, jclass owner, jlong handle) {
    const session *self = session_of(handle);
    return bytes_of(env, pinf_missing_kernel(&self->model, &self->config));
}

NATIVE(jbyteArray, missingFeature)(JNIEnv *env, jclass owner, jlong handle) {
    const session *self = session_of(handle);
    return bytes_of(env, pinf_missing_feature(self->file, self->file_bytes));
}

NATIVE(jbyteArray, explain)(JNIEnv *env, jclass owner, jint status) {
    return bytes_of(env, session_explain(status));
}
