/* The part of Android's libc that the library uses, for building without the NDK. The build makes
 * each standard header an #include of this one. The .txt files list what to link with. */
#ifndef ANDROID_LIBC_H
#define ANDROID_LIBC_H

#include <stddef.h>
#include <stdint.h>

int *__errno(void);
#define errno (*__errno())
#define EINTR 4

void *malloc(size_t bytes);
void *calloc(size_t count, size_t bytes);
int posix_memalign(void **memory, size_t alignment, size_t bytes);
void free(void *memory);

void *memcpy(void *to, const void *from, size_t bytes);
void *memmove(void *to, const void *from, size_t bytes);
void *memset(void *to, int value, size_t bytes);
size_t strlen(const char *text);

int setenv(const char *name, const char *value, int overwrite);

#ifdef __LP64__
#define RTLD_NOW 2
#else
#define RTLD_NOW 0
#endif

void *dlopen(const char *path, int flags);
void *dlsym(void *library, const char *name);
char *dlerror(void);

#define O_RDONLY 0
#define O_CLOEXEC 02000000
#ifdef __x86_64__
#define O_DIRECT 040000
#else
#define O_DIRECT 0200000
#endif

typedef intptr_t ssize_t;
typedef int64_t off_t;

int open(const char *path, int flags, ...);
int close(int file);
ssize_t pread(int file, void *to, size_t bytes, off_t offset) __asm__("pread64");

/* Android needs at most 48 bytes for either. These hold glibc's too, so tests can load the very
 * library that ships. */
typedef struct {
    uint64_t opaque[8];
} pthread_mutex_t, pthread_cond_t;
typedef long pthread_t;

int pthread_create(pthread_t *thread, const void *attributes, void *(*run)(void *), void *argument);
int pthread_join(pthread_t thread, void **result);
int pthread_mutex_init(pthread_mutex_t *mutex, const void *attributes);
int pthread_mutex_destroy(pthread_mutex_t *mutex);
int pthread_mutex_lock(pthread_mutex_t *mutex);
int pthread_mutex_unlock(pthread_mutex_t *mutex);
int pthread_cond_init(pthread_cond_t *condition, const void *attributes);
int pthread_cond_destroy(pthread_cond_t *condition);
int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex);
int pthread_cond_broadcast(pthread_cond_t *condition);
int sched_yield(void);

#endif
