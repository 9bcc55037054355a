/* Text, files and exit, through semihosting. */
#include <string.h>

#include "board.h"

enum { OPEN = 0x01, WRITE_STRING = 0x04, READ = 0x06, EXIT_WITH_STATUS = 0x20 };
enum { READ_BINARY = 1, APPLICATION_EXIT = 0x20026 };

void board_print(const char *text) {
    board_semihost(WRITE_STRING, text);
}

void board_print_number(int32_t number) {
    char text[12] = "";
    char *first = &text[sizeof text - 1];
    uint32_t rest = number < 0 ? 0 - (uint32_t)number : (uint32_t)number;
    do {
        *--first = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (number < 0) {
        *--first = '-';
    }
    board_print(first);
}

void board_print_hex(const void *data, size_t bytes) {
    static const char digits[] = "0123456789abcdef";
    const uint8_t *next = data;
    while (bytes) {
        char text[65];
        size_t length = 0;
        for (; bytes && length < sizeof text - 1; bytes--, next++) {
            text[length++] = digits[*next >> 4];
            text[length++] = digits[*next & 15];
        }
        text[length] = '\0';
        board_print(text);
    }
}

int board_open(const char *path) {
    const uintptr_t request[] = {(uintptr_t)path, READ_BINARY, strlen(path)};
    return (int)board_semihost(OPEN, request);
}

size_t board_read(int file, void *destination, size_t bytes) {
    const uintptr_t request[] = {(uintptr_t)file, (uintptr_t)destination, bytes};
    size_t unread = board_semihost(READ, request);
    return unread <= bytes ? bytes - unread : 0;
}

void board_exit(int status) {
    const uint32_t reason[] = {APPLICATION_EXIT, (uint32_t)status};
    for (;;) {
        board_semihost(EXIT_WITH_STATUS, reason);
    }
}
