/* Calls the library's JNI functions as Model.java does, with a small JNIEnv in place of a JVM.
 *
 *     driver THREADS CASE...
 *
 * Runs CASE.pinf on the inputs in CASE.in, writes CASE.out, and prints the kernels' names. */
#include <jni.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NATIVE(name) Java_org_picoinfer_Native_##name

jlong NATIVE(create)(JNIEnv *, jclass);
jint NATIVE(open)(JNIEnv *, jclass, jlong, jobject, jobject, jint, jboolean, jboolean, jint,
                  jobject);
jint NATIVE(run)(JNIEnv *, jclass, jlong, jobjectArray, jobjectArray);
jint NATIVE(tensorCount)(JNIEnv *, jclass, jlong, jboolean);
jlongArray NATIVE(describe)(JNIEnv *, jclass, jlong, jboolean, jint);
jint NATIVE(operatorCount)(JNIEnv *, jclass, jlong);
jbyteArray NATIVE(kernelName)(JNIEnv *, jclass, jlong, jint);
void NATIVE(destroy)(JNIEnv *, jclass, jlong);

enum { FACT_BYTES = 1, PREFER_NPU = 1 };

/* jni.h leaves this open. Here it is every buffer and array. */
struct _jobject {
    char *data;
    size_t bytes;
};

static jobject object(size_t bytes) {
    jobject made = malloc(sizeof *made);
    *made = (struct _jobject){calloc(bytes + 1, 1), bytes};
    return made;
}

static void *address(JNIEnv *env, jobject buffer) {
    return buffer->data;
}

static jlong capacity(JNIEnv *env, jobject buffer) {
    return (jlong)buffer->bytes;
}

static jobject element(JNIEnv *env, jobjectArray array, jsize index) {
    return ((jobject *)array->data)[index];
}

static void forget(JNIEnv *env, jobject reference) {
}

static jarray new_array(JNIEnv *env, jsize length) {
    return object((size_t)length * sizeof(jlong));
}

static void set_bytes(JNIEnv *env, jarray array, jsize start, jsize count, const jbyte *from) {
    memcpy(array->data + start, from, (size_t)count);
}

static void set_longs(JNIEnv *env, jarray array, jsize start, jsize count, const jlong *from) {
    memcpy((jlong *)array->data + start, from, (size_t)count * sizeof *from);
}

static const struct JNINativeInterface_ functions = {.GetDirectBufferAddress = address,
                                                     .GetDirectBufferCapacity = capacity,
                                                     .GetObjectArrayElement = element,
                                                     .DeleteLocalRef = forget,
                                                     .NewByteArray = new_array,
                                                     .NewLongArray = new_array,
                                                     .SetByteArrayRegion = set_bytes,
                                                     .SetLongArrayRegion = set_longs};
static JNIEnv environment = &functions;
#define CALL(name, ...) NATIVE(name)(&environment, NULL, __VA_ARGS__)

static void require(int holds, const char *name, const char *what) {
    if (!holds) {
        fprintf(stderr, "%s: %s failed\n", name, what);
        exit(1);
    }
}

static jobject path_of(const char *name, const char *suffix) {
    jobject path = object(strlen(name) + strlen(suffix));
    strcat(strcpy(path->data, name), suffix);
    return path;
}

static FILE *open_file(const char *name, const char *suffix, const char *mode) {
    FILE *file = fopen(path_of(name, suffix)->data, mode);
    require(file != NULL, name, suffix);
    return file;
}

static jobject read_model(const char *name) {
    FILE *file = open_file(name, ".pinf", "rb");
    fseek(file, 0, SEEK_END);
    jobject model = object((size_t)ftell(file));
    rewind(file);
    require(fread(model->data, 1, model->bytes, file) == model->bytes, name, "reading");
    fclose(file);
    return model;
}

/* An array of buffers that ends with NULL. */
static jobjectArray allocate_tensors(jlong handle, jboolean output) {
    jint count = CALL(tensorCount, handle, output);
    jobjectArray array = new_array(&environment, count + 1);
    for (jint i = 0; i < count; i++) {
        const jlong *facts = (const jlong *)CALL(describe, handle, output, i)->data;
        ((jobject *)array->data)[i] = object((size_t)facts[FACT_BYTES]);
    }
    return array;
}

static void run_case(const char *name, jint threads) {
    jlong handle = NATIVE(create)(&environment, NULL);
    jobject path = path_of(name, ".pinf");
    require(!CALL(open, handle, read_model(name), path, threads, 0, 1, PREFER_NPU, NULL), name,
            "opening");
    jobjectArray inputs = allocate_tensors(handle, 0), outputs = allocate_tensors(handle, 1);
    FILE *from = open_file(name, ".in", "rb"), *to = open_file(name, ".out", "wb");
    for (jobject *each = (jobject *)inputs->data; *each; each++) {
        require(fread((*each)->data, 1, (*each)->bytes, from) == (*each)->bytes, name, "reading");
    }
    require(!CALL(run, handle, inputs, outputs), name, "running");
    for (jobject *each = (jobject *)outputs->data; *each; each++) {
        fwrite((*each)->data, 1, (*each)->bytes, to);
    }
    for (jint i = 0; i < CALL(operatorCount, handle); i++) {
        puts(CALL(kernelName, handle, i)->data);
    }
    fclose(from);
    fclose(to);
    CALL(destroy, handle);
}

int main(int count, char **arguments) {
    for (int i = 2; i < count; i++) {
        run_case(arguments[i], atoi(arguments[1]));
    }
    return 0;
}
