/* Paths and messages, joined from pieces. Android's library imports no printf. */
#ifndef PINF_QNN_TEXT_H
#define PINF_QNN_TEXT_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char bytes[4096];
} qnn_text;

/* The result is cut where it would not fit. Any piece may be NULL. */
#define QNN_JOIN(text, ...)                                                                        \
    qnn_join(text, (const char *const[]){__VA_ARGS__},                                             \
             sizeof((const char *const[]){__VA_ARGS__}) / sizeof(char *))

static inline const char *qnn_join(qnn_text *text, const char *const *pieces, size_t count) {
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        for (const char *at = pieces[i]; at && *at && length + 1 < sizeof text->bytes; at++) {
            text->bytes[length++] = *at == '\n' ? ' ' : *at;
        }
    }
    text->bytes[length] = '\0';
    return text->bytes;
}

static inline bool qnn_starts_with(const char *text, const char *start) {
    while (*start && *text == *start) {
        text++;
        start++;
    }
    return !*start;
}

#endif
