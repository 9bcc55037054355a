/* uint8 to int8 and back, a word at a time where the addresses allow. */
#include "../span.h"

int pinf_check_flip_sign(const pinf_call *call) {
    return pinf_check_spans(call, 1, 1);
}

static void flip(const pinf_span *span) {
    const bool aligned = ((uintptr_t)span->input | (uintptr_t)span->output) % 4 == 0;
    const size_t count = span->count, words = aligned ? count / 4 : 0;
    const void *input = span->input;
    void *output = span->output;
    PINF_ELEMENTWISE
    for (size_t i = 0; i < words; i++) {
        ((uint32_t *)output)[i] = ((const uint32_t *)input)[i] ^ 0x80808080u;
    }
    PINF_ELEMENTWISE
    for (size_t i = 4 * words; i < count; i++) {
        ((uint8_t *)output)[i] = ((const uint8_t *)input)[i] ^ 0x80;
    }
}

int pinf_flip_sign_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, flip);
}
