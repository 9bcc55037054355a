/* Reading and writing UTF-8. */
#ifndef PINF_UTF8_H
#define PINF_UTF8_H

#include <stddef.h>
#include <stdint.h>

enum { PINF_UTF8_INVALID = -1, PINF_UTF8_UNFINISHED = -2, PINF_REPLACEMENT_CHARACTER = 0xFFFD };

typedef struct {
    int32_t point;  /* or one of the two faults */
    uint32_t bytes; /* of the character, or of as much as could have begun one; at least 1 */
} pinf_character;

/* `count` is at least 1. */
static inline pinf_character pinf_read_utf8(const uint8_t *text, size_t count) {
    const uint8_t lead = text[0];
    if (lead < 0xC2 || lead > 0xF4) {
        return (pinf_character){lead < 0x80 ? lead : PINF_UTF8_INVALID, 1};
    }
    const uint32_t bytes = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    int32_t point = lead & (0x7F >> bytes);
    /* The second byte's range rules out long forms, surrogates and what lies past U+10FFFF. */
    uint8_t low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    uint8_t high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    for (uint32_t i = 1; i < bytes; i++, low = 0x80, high = 0xBF) {
        if (i == count || text[i] < low || text[i] > high) {
            return (pinf_character){i == count ? PINF_UTF8_UNFINISHED : PINF_UTF8_INVALID, i};
        }
        point = point << 6 | (text[i] & 0x3F);
    }
    return (pinf_character){point, bytes};
}

static inline uint32_t pinf_utf8_bytes(uint32_t point) {
    return point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
}

/* Gives the bytes written. */
static inline uint32_t pinf_write_utf8(uint32_t point, uint8_t *text) {
    const uint32_t bytes = pinf_utf8_bytes(point);
    for (uint32_t i = bytes - 1; i > 0; i--, point >>= 6) {
        text[i] = (uint8_t)(0x80 | (point & 0x3F));
    }
    text[0] = (uint8_t)(bytes == 1 ? point : 0xF00u >> bytes | point);
    return bytes;
}

#endif
