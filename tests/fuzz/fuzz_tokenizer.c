/* An input is a tokenizer followed by a text, of as many bytes as the input's last byte says. */
#include <picoinfer_tokenizer.h>
#include <stdlib.h>
#include <string.h>

#include "../../csrc/core/format/text.h"
#include "../../csrc/text/spell.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

enum { TEXT_ROOM = 256, MOST_MEMORY = 1 << 20 };

static void spell(const pinf_tokenizer *tokenizer, const pinf_tokens *tokens) {
    static pinf_speller speller;
    speller.pending_bytes = 0;
    for (size_t i = 0; i < tokens->count; i++) {
        pinf_spell(&speller, tokenizer, tokens->ids[i], i + 1 == tokens->count);
    }
}

static void encode(const pinf_tokenizer *tokenizer, const char *text, size_t length) {
    const pinf_message chat[] = {{PINF_ROLE_SYSTEM, text, length / 2},
                                 {PINF_ROLE_USER, text, length},
                                 {PINF_ROLE_ASSISTANT, text, 0},
                                 {PINF_ROLE_USER, text + length / 2, length / 2}};
    const size_t stated = pinf_encode_bytes(tokenizer, 2 * length, 4);
    const size_t bytes = stated < MOST_MEMORY && length % 4 ? stated : 40 * length;
    void *memory = malloc(bytes);
    pinf_tokens tokens;
    if (pinf_encode(tokenizer, text, length, memory, bytes, &tokens) == PINF_OK) {
        spell(tokenizer, &tokens);
    }
    if (!pinf_encode_chat(tokenizer, chat + length % 2, 4 - length % 2, memory, bytes, &tokens)) {
        spell(tokenizer, &tokens);
    }
    free(memory);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size) {
    if (size < TEXT_ROOM) {
        return -1;
    }
    const size_t bytes = size - TEXT_ROOM, length = input[size - 1];
    void *tables = memcpy(malloc(bytes), input, bytes);
    char *text = memcpy(malloc(length), input + bytes, length);
    pinf_tokenizer tokenizer;
    if (pinf_tokenizer_open(&tokenizer, tables, bytes) == PINF_OK) {
        encode(&tokenizer, text, length);
    }
    free(text);
    free(tables);
    return 0;
}

/* Changes the text, the header, or an element of one of the arrays that the header lists. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    const size_t first = offsetof(pinf_tokenizer_header, text), end = sizeof(pinf_tokenizer_header);
    const int choice = rand_r(&seed) % 8;
    if (size < end + TEXT_ROOM) {
        return LLVMFuzzerMutate(data, size, most);
    }
    if (choice < 3) {
        LLVMFuzzerMutate(data + size - TEXT_ROOM, TEXT_ROOM, TEXT_ROOM);
        return size;
    }
    pinf_text_array array;
    memcpy(&array, data + first + rand_r(&seed) % (end - first) / 8 * 8, sizeof array);
    const size_t inside = array.offset + rand_r(&seed) % (16 * (size_t)array.count + 1);
    const size_t at = (choice == 3 ? rand_r(&seed) % end : inside) % (size - 4) & ~3u;
    LLVMFuzzerMutate(data + at, 4, 4);
    return size;
}
