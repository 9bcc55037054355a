/* ../thread.h on POSIX systems. */
#ifndef PINF_POSIX_THREAD_H
#define PINF_POSIX_THREAD_H

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

typedef pthread_t pinf_thread;
#define PINF_THREAD_RESULT void *

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} pinf_monitor;

static inline bool pinf_thread_start(pinf_thread *thread, PINF_THREAD_RESULT (*main)(void *),
                                     void *argument) {
    return pthread_create(thread, NULL, main, argument) == 0;
}

static inline void pinf_thread_join(pinf_thread thread) {
    pthread_join(thread, NULL);
}

static inline void pinf_thread_yield(void) {
    sched_yield();
}

static inline void pinf_monitor_init(pinf_monitor *monitor) {
    pthread_mutex_init(&monitor->mutex, NULL);
    pthread_cond_init(&monitor->changed, NULL);
}

static inline void pinf_monitor_destroy(pinf_monitor *monitor) {
    pthread_cond_destroy(&monitor->changed);
    pthread_mutex_destroy(&monitor->mutex);
}

static inline void pinf_monitor_enter(pinf_monitor *monitor) {
    pthread_mutex_lock(&monitor->mutex);
}

static inline void pinf_monitor_leave(pinf_monitor *monitor) {
    pthread_mutex_unlock(&monitor->mutex);
}

static inline void pinf_monitor_wait(pinf_monitor *monitor) {
    pthread_cond_wait(&monitor->changed, &monitor->mutex);
}

static inline void pinf_monitor_wake_all(pinf_monitor *monitor) {
    pthread_cond_broadcast(&monitor->changed);
}

#endif
