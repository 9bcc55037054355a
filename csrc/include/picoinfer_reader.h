/* A reader of streamed weights for pinf_config. Unlike the core, it uses the OS and the heap. */
#ifndef PICOINFER_READER_H
#define PICOINFER_READER_H

#include "picoinfer.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pinf_reader pinf_reader;

/* Reads a .pinf file while the model computes. Gives NULL, with errno set, if it cannot.
 * With `direct`, reads bypass the system's file cache where they are aligned for that: convert
 * with --storage file or ufs, and start the arena at a multiple of pinf_read_alignment. */
PINF_API pinf_reader *pinf_reader_open(const char *path, int direct);

/* Copies from a whole file in memory, which must outlive the reader. */
PINF_API pinf_reader *pinf_reader_open_memory(const void *data, size_t size);

PINF_API void pinf_reader_close(pinf_reader *reader);

/* Set a config's read_start, read_wait and storage. A reader serves one instance. */
PINF_API void pinf_reader_attach(pinf_reader *reader, pinf_config *config);

#ifdef __cplusplus
}
#endif

#endif
