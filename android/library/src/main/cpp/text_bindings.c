/* The methods of org.picoinfer.NativeText. TextModel checks their arguments, holds a lock around
 * them and turns their codes into exceptions. An array of one element returns a second result. */
#include <jni.h>
#include <stdlib.h>

#include "picoinfer_text.h"
#include "session.h"

#define NATIVE(type, name) JNIEXPORT type JNICALL Java_org_picoinfer_NativeText_##name

static pinf_generator *generator_of(jlong handle) {
    return (pinf_generator *)(uintptr_t)handle;
}

static const pinf_tokenizer *tokenizer_of(jlong handle) {
    return pinf_generator_tokenizer(generator_of(handle));
}

NATIVE(jint, open)(JNIEnv *env, jclass owner, jlong model, jlongArray result) {
    session *host = (session *)(uintptr_t)model;
    const size_t bytes = pinf_generator_bytes(&host->model);
    void *memory = calloc(bytes ? bytes : 1, 1);
    pinf_generator *generator;
    const int status =
        memory ? pinf_generator_init(&generator, &host->model, host->instance, memory, bytes)
               : SESSION_NO_MEMORY;
    const jlong handle = (jlong)(uintptr_t)memory;
    (*env)->SetLongArrayRegion(env, result, 0, 1, &handle);
    return status;
}

NATIVE(void, destroy)(JNIEnv *env, jclass owner, jlong handle) {
    free(generator_of(handle));
}

NATIVE(jint, context)(JNIEnv *env, jclass owner, jlong model) {
    return (jint)pinf_context_length(&((session *)(uintptr_t)model)->model);
}

NATIVE(jboolean, hasChatFormat)(JNIEnv *env, jclass owner, jlong handle) {
    return pinf_has_chat_format(tokenizer_of(handle)) != 0;
}

/* `layout` has each message's role and length; their texts follow each other. */
static int encode_chat(JNIEnv *env, const pinf_tokenizer *tokenizer, const char *text,
                       jintArray layout, void *memory, size_t bytes, pinf_tokens *tokens) {
    const jsize count = (*env)->GetArrayLength(env, layout) / 2;
    pinf_message *messages = calloc((size_t)count + 1, sizeof *messages);
    if (!messages) {
        return SESSION_NO_MEMORY;
    }
    for (jsize i = 0; i < count; i++) {
        jint facts[2];
        (*env)->GetIntArrayRegion(env, layout, 2 * i, 2, facts);
        messages[i] = (pinf_message){(pinf_role)facts[0], text, (size_t)facts[1]};
        text += facts[1];
    }
    const int status = pinf_encode_chat(tokenizer, messages, (size_t)count, memory, bytes, tokens);
    free(messages);
    return status;
}

static jintArray array_of(JNIEnv *env, const pinf_tokens *tokens) {
    jintArray array = (*env)->NewIntArray(env, (jsize)tokens->count);
    if (array && tokens->count) {
        (*env)->SetIntArrayRegion(env, array, 0, (jsize)tokens->count, (const jint *)tokens->ids);
    }
    return array;
}

NATIVE(jintArray, encode)(JNIEnv *env, jclass owner, jlong handle, jbyteArray utf8,
                          jintArray layout, jintArray result) {
    const pinf_tokenizer *tokenizer = tokenizer_of(handle);
    const size_t length = (size_t)(*env)->GetArrayLength(env, utf8);
    const size_t messages = layout ? (size_t)(*env)->GetArrayLength(env, layout) / 2 : 0;
    const size_t bytes = pinf_encode_bytes(tokenizer, length, messages);
    void *memory = calloc(bytes, 1);
    char *text = calloc(length + 1, 1);
    pinf_tokens tokens = {NULL, 0};
    jint status = SESSION_NO_MEMORY;
    if (memory && text) {
        (*env)->GetByteArrayRegion(env, utf8, 0, (jsize)length, (jbyte *)text);
        status = layout ? encode_chat(env, tokenizer, text, layout, memory, bytes, &tokens)
                        : pinf_encode(tokenizer, text, length, memory, bytes, &tokens);
    }
    (*env)->SetIntArrayRegion(env, result, 0, 1, &status);
    jintArray array = array_of(env, &tokens);
    free(text);
    free(memory);
    return array;
}

NATIVE(jint, start)(JNIEnv *env, jclass owner, jlong handle, jintArray prompt, jint max_tokens,
                    jfloat temperature, jint top_k, jfloat top_p, jfloat penalty, jlong seed) {
    const pinf_generate_options options = {.max_tokens = (uint32_t)max_tokens,
                                           .temperature = temperature,
                                           .top_k = (uint32_t)top_k,
                                           .top_p = top_p,
                                           .repetition_penalty = penalty,
                                           .seed = (uint64_t)seed};
    const size_t count = (size_t)(*env)->GetArrayLength(env, prompt);
    jint *ids = (*env)->GetIntArrayElements(env, prompt, NULL);
    if (!ids) {
        return SESSION_NO_MEMORY;
    }
    const pinf_tokens tokens = {(const int32_t *)ids, count};
    const int status = pinf_generate_start(generator_of(handle), &tokens, &options);
    (*env)->ReleaseIntArrayElements(env, prompt, ids, JNI_ABORT);
    return status;
}

/* `facts` gets the status, the token and the ending. */
NATIVE(jbyteArray, next)(JNIEnv *env, jclass owner, jlong handle, jintArray facts) {
    pinf_piece piece = {0, "", 0, PINF_UNFINISHED};
    const int status = pinf_generate_next(generator_of(handle), &piece);
    const jint found[] = {status, piece.token, (jint)piece.ending};
    (*env)->SetIntArrayRegion(env, facts, 0, 3, found);
    jbyteArray text = (*env)->NewByteArray(env, (jsize)piece.bytes);
    if (text) {
        (*env)->SetByteArrayRegion(env, text, 0, (jsize)piece.bytes, (const jbyte *)piece.text);
    }
    return text;
}
