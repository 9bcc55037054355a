/* One direct read that the kernel makes by itself, where it can: Linux's asynchronous I/O.
 * No thread then has to wake between two reads, or to find a free core. */
#ifndef PINF_QUEUE_H
#define PINF_QUEUE_H

#include "file.h"

#if defined(__linux__) && !defined(__ANDROID__) && __has_include(<linux/aio_abi.h>) && \
    __SIZEOF_POINTER__ == 8

#include <linux/aio_abi.h>
#include <sys/syscall.h>

/* 0 if there is none. */
typedef aio_context_t pinf_queue;

static inline pinf_queue pinf_queue_open(void) {
    pinf_queue queue = 0;
    return syscall(SYS_io_setup, 1L, &queue) == 0 ? queue : 0;
}

static inline void pinf_queue_close(pinf_queue queue) {
    syscall(SYS_io_destroy, queue);
}

static inline bool pinf_queue_start(pinf_queue queue, pinf_file file, uint64_t offset, void *to,
                                    uint32_t bytes) {
    struct iocb request = {.aio_lio_opcode = IOCB_CMD_PREAD,
                           .aio_fildes = (uint32_t)file,
                           .aio_buf = (uintptr_t)to,
                           .aio_nbytes = bytes,
                           .aio_offset = (int64_t)offset};
    struct iocb *requests[] = {&request};
    return syscall(SYS_io_submit, queue, 1L, requests) == 1;
}

/* Whether the read has ended. `result` is then its bytes, or negative. */
static inline bool pinf_queue_ended(pinf_queue queue, bool blocks, int32_t *result) {
    struct io_event event = {.res = -1};
    const long count = syscall(SYS_io_getevents, queue, (long)blocks, 1L, &event, NULL);
    *result = (int32_t)event.res;
    return count == 1 || (count < 0 && errno != EINTR);
}

#else

typedef int pinf_queue;

static inline pinf_queue pinf_queue_open(void) {
    return 0;
}

static inline void pinf_queue_close(pinf_queue queue) {
    (void)queue;
}

static inline bool pinf_queue_start(pinf_queue queue, pinf_file file, uint64_t offset, void *to,
                                    uint32_t bytes) {
    (void)queue, (void)file, (void)offset, (void)to, (void)bytes;
    return false;
}

static inline bool pinf_queue_ended(pinf_queue queue, bool blocks, int32_t *result) {
    (void)queue, (void)blocks;
    *result = -1;
    return true;
}

#endif

#endif
