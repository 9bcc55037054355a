/* ../file.h on POSIX systems. */
#ifndef PINF_POSIX_FILE_H
#define PINF_POSIX_FILE_H

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

typedef int pinf_file;
#define PINF_NO_FILE (-1)

static inline pinf_file pinf_file_open(const char *path, bool direct) {
#ifdef O_DIRECT
    return open(path, O_RDONLY | O_CLOEXEC | (direct ? O_DIRECT : 0));
#else
    int file = open(path, O_RDONLY | O_CLOEXEC);
#ifdef F_NOCACHE
    if (direct && file >= 0) {
        fcntl(file, F_NOCACHE, 1);
    }
#endif
    (void)direct;
    return file;
#endif
}

static inline void pinf_file_close(pinf_file file) {
    close(file);
}

static inline int32_t pinf_file_read(pinf_file file, uint64_t offset, void *to, uint32_t bytes) {
    uint32_t done = 0;
    while (done < bytes) {
        ssize_t count = pread(file, (char *)to + done, bytes - done, (off_t)(offset + done));
        if (count == 0) {
            break;
        }
        if (count < 0 && errno != EINTR) {
            return -1;
        }
        done += count < 0 ? 0 : (uint32_t)count;
    }
    return (int32_t)done;
}

#endif
