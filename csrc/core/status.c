/* Error codes in words. Firmware that never asks links none of this. */
#include "kernel.h"

const char *pinf_strerror(int status) {
    switch (status) {
    case PINF_OK:
        return "no error";
    case PINF_ERROR_ARGUMENT:
        return "an argument is NULL or out of range";
    case PINF_ERROR_ALIGNMENT:
        return "the model or a RAM buffer is misaligned: start it at a multiple of PINF_ALIGNMENT";
    case PINF_ERROR_NOT_A_MODEL:
        return "this is not a .pinf file: make one with `picoinfer convert`";
    case PINF_ERROR_VERSION:
        return "the file needs what this runtime lacks: pinf_missing_feature names it";
    case PINF_ERROR_TRUNCATED:
        return "the file is cut off: copy or convert it again";
    case PINF_ERROR_CHECKSUM:
        return "the file is damaged (wrong checksum): copy or convert it again";
    case PINF_ERROR_MALFORMED:
        return "the file's tables contradict each other: convert it again";
    case PINF_ERROR_NO_KERNEL:
        return "this build lacks a kernel that the model needs: pinf_missing_kernel names it";
    case PINF_ERROR_ARENA:
        return "the arena is too small: give it pinf_arena_bytes()";
    case PINF_ERROR_FAST_RAM:
        return "the fast RAM is missing or too small: give it pinf_fast_bytes()";
    case PINF_ERROR_NO_CALLBACK:
        return "the config lacks a callback that this model or thread count needs";
    case PINF_ERROR_INPUT_ROWS:
        return "read_rows could not deliver the input";
    case PINF_ERROR_INDEX:
        return "an index in the data is out of range";
    case PINF_ERROR_CUSTOM:
        return "a custom operator is missing or failed";
    case PINF_ERROR_READ:
        return "a read of the weights failed";
    case PINF_ERROR_SHORT_READ:
        return "a read of the weights ended short";
    case PINF_ERROR_CORRUPT_READ:
        return "a read of the weights came back corrupt (wrong checksum)";
    case PINF_ERROR_WRONG_IMAGE:
        return "the storage holds another model's weights: write this model's image to it";
    case PINF_ERROR_NPU_OFF:
        return "the NPU is turned off";
    case PINF_ERROR_NPU_NO_BACKEND:
        return "the config lacks the model's NPU back end: set npu_backend, or PINF_NPU_PREFER";
    case PINF_ERROR_NPU_UNAVAILABLE:
        return "the NPU or its driver is missing, or the model was compiled for another";
    case PINF_ERROR_NPU_INIT:
        return "the NPU could not load a partition";
    case PINF_ERROR_NPU_RUN:
        return "the NPU failed to run a partition";
    case PINF_ERROR_NO_ENTRY:
        return "the model has no entry point of that name";
    case PINF_ERROR_CONTEXT:
        return "the tokens do not fit the model's context: give fewer, reset the state, or "
               "convert with a larger --context";
    case PINF_ERROR_REWIND:
        return "the model's recurrent state cannot go back: reset it instead";
    case PINF_ERROR_NO_TOKENIZER:
        return "the file has no tokenizer: convert a language model with its tokenizer.json";
    case PINF_ERROR_NOT_UTF8:
        return "the text is not valid UTF-8";
    case PINF_ERROR_CHAT:
        return "the model has no chat format for these roles: after any system message, the user "
               "and the assistant take turns, with the user first and last";
    case PINF_ERROR_TEXT_MEMORY:
        return "the memory for text is too small: give it what its _bytes function says";
    default:
        return "unknown error";
    }
}
