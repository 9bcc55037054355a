/* Reads streamed weights on a second thread or through the kernel's queue, so that reading overlaps
 * computing. */
#define _GNU_SOURCE /* O_DIRECT */
#define _FILE_OFFSET_BITS 64

#include "../include/picoinfer_reader.h"

#include <stdlib.h>
#include <string.h>

#include "file.h"
#include "queue.h"
#include "thread.h"

enum {
    DIRECT_ALIGNMENT = 4096,
    /* The disk is idle while a thread wakes. So the reader stays awake for the next request, and
     * the caller for about a millisecond, in which a fast disk makes a large read. */
    READER_YIELDS = 400,
    CALLER_YIELDS = 4000,
    HANDOVER_YIELDS = 8
};

enum { IDLE, REQUESTED, STOPPING };

struct pinf_reader {
    pinf_file cached, direct;
    const uint8_t *memory;
    size_t memory_bytes;
    pinf_queue queue;
    bool is_queued;
    pinf_thread thread;
    pinf_monitor monitor;
    int state, is_taken;
    uint64_t offset;
    void *destination;
    uint32_t bytes;
    int32_t result;
};

static void set_state(pinf_reader *reader, int state) {
    pinf_monitor_enter(&reader->monitor);
    __atomic_store_n(&reader->state, state, __ATOMIC_RELEASE);
    pinf_monitor_wake_all(&reader->monitor);
    pinf_monitor_leave(&reader->monitor);
}

static int await_change(pinf_reader *reader, int from) {
    for (int i = 0; i < (from == IDLE ? READER_YIELDS : CALLER_YIELDS); i++) {
        int state = __atomic_load_n(&reader->state, __ATOMIC_ACQUIRE);
        if (state != from) {
            return state;
        }
        pinf_thread_yield();
    }
    pinf_monitor_enter(&reader->monitor);
    while (reader->state == from) {
        pinf_monitor_wait(&reader->monitor);
    }
    int state = reader->state;
    pinf_monitor_leave(&reader->monitor);
    return state;
}

static bool is_direct(const pinf_reader *reader) {
    const uint64_t bits = reader->offset | reader->bytes | (uintptr_t)reader->destination;
    return bits % DIRECT_ALIGNMENT == 0 && reader->direct != PINF_NO_FILE;
}

static PINF_THREAD_RESULT serve(void *argument) {
    pinf_reader *reader = argument;
    while (await_change(reader, IDLE) == REQUESTED) {
        __atomic_store_n(&reader->is_taken, 1, __ATOMIC_RELAXED);
        pinf_file file = is_direct(reader) ? reader->direct : reader->cached;
        reader->result = pinf_file_read(file, reader->offset, reader->destination, reader->bytes);
        set_state(reader, IDLE);
    }
    return 0;
}

static int start_file_read(void *storage, uint64_t offset, void *destination, uint32_t bytes) {
    pinf_reader *reader = storage;
    reader->offset = offset;
    reader->destination = destination;
    reader->bytes = bytes;
    reader->is_queued = reader->queue && is_direct(reader) &&
                        pinf_queue_start(reader->queue, reader->direct, offset, destination, bytes);
    if (reader->is_queued) {
        return 0;
    }
    __atomic_store_n(&reader->is_taken, 0, __ATOMIC_RELAXED);
    set_state(reader, REQUESTED);
    /* On the caller's core, the reader could not begin until the caller's time slice is over. */
    for (int i = 0; i < HANDOVER_YIELDS && !__atomic_load_n(&reader->is_taken, __ATOMIC_RELAXED);
         i++) {
        pinf_thread_yield();
    }
    return 0;
}

static int start_memory_read(void *storage, uint64_t offset, void *destination, uint32_t bytes) {
    pinf_reader *reader = storage;
    size_t start = offset < reader->memory_bytes ? (size_t)offset : reader->memory_bytes;
    size_t count = bytes < reader->memory_bytes - start ? bytes : reader->memory_bytes - start;
    memcpy(destination, reader->memory + start, count);
    reader->result = (int32_t)count;
    return 0;
}

static void await_queue(pinf_reader *reader) {
    for (int i = 0; !pinf_queue_ended(reader->queue, i >= CALLER_YIELDS, &reader->result); i++) {
        pinf_thread_yield();
    }
    reader->is_queued = false;
}

static int32_t wait_for_read(void *storage) {
    pinf_reader *reader = storage;
    if (reader->is_queued) {
        await_queue(reader);
    }
    await_change(reader, REQUESTED);
    return reader->result;
}

static void release(pinf_reader *reader) {
    int cause = errno;
    if (reader->cached != PINF_NO_FILE) {
        pinf_file_close(reader->cached);
    }
    if (reader->direct != PINF_NO_FILE) {
        pinf_file_close(reader->direct);
    }
    if (reader->queue) {
        pinf_queue_close(reader->queue);
    }
    pinf_monitor_destroy(&reader->monitor);
    free(reader);
    errno = cause;
}

pinf_reader *pinf_reader_open_memory(const void *data, size_t size) {
    pinf_reader *reader = calloc(1, sizeof *reader);
    if (reader) {
        reader->cached = reader->direct = PINF_NO_FILE;
        reader->memory = data;
        reader->memory_bytes = size;
        pinf_monitor_init(&reader->monitor);
    }
    return reader;
}

pinf_reader *pinf_reader_open(const char *path, int direct) {
    pinf_reader *reader = pinf_reader_open_memory(NULL, 0);
    if (!reader) {
        return NULL;
    }
    reader->cached = pinf_file_open(path, false);
    if (direct && reader->cached != PINF_NO_FILE) {
        reader->direct = pinf_file_open(path, true);
    }
    if ((direct ? reader->direct : reader->cached) == PINF_NO_FILE ||
        !pinf_thread_start(&reader->thread, serve, reader)) {
        release(reader);
        return NULL;
    }
    reader->queue = direct ? pinf_queue_open() : 0;
    return reader;
}

void pinf_reader_close(pinf_reader *reader) {
    if (!reader) {
        return;
    }
    if (reader->cached != PINF_NO_FILE) {
        wait_for_read(reader);
        set_state(reader, STOPPING);
        pinf_thread_join(reader->thread);
    }
    release(reader);
}

void pinf_reader_attach(pinf_reader *reader, pinf_config *config) {
    config->read_start = reader->cached == PINF_NO_FILE ? start_memory_read : start_file_read;
    config->read_wait = wait_for_read;
    config->storage = reader;
}
