/* A thread pool for pinf_config.parallel_for. Unlike the core, it uses the OS and the heap. */
#ifndef PICOINFER_POOL_H
#define PICOINFER_POOL_H

#include "picoinfer.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pinf_pool pinf_pool;

/* `threads` counts the caller's own. Gives NULL if the threads cannot be started. */
PINF_API pinf_pool *pinf_pool_create(uint32_t threads);
PINF_API void pinf_pool_destroy(pinf_pool *pool);

/* Set a config's threads, parallel_for and pool. A pool serves one run at a time. */
PINF_API void pinf_pool_attach(pinf_pool *pool, pinf_config *config);

#ifdef __cplusplus
}
#endif

#endif
