/* Stands in for Android's libc.so. glibc, which it links with, has every other import. */
#include <errno.h>

int *__errno(void) {
    return &errno;
}
