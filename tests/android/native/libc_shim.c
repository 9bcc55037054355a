/* Stands in for Android's libc.so and libdl.so. glibc, which it links with, has every other import.
 */
#include <errno.h>

int *__errno(void) {
    return &errno;
}
