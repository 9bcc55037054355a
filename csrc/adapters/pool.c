/* A work-stealing pool. Each thread starts on its own range of tasks, which keeps its rows in its
 * cache from layer to layer, and then takes tasks from the far end of the others' ranges. The
 * caller waits for tasks, never for threads, so a slow or sleeping core holds nothing up. */
#include "../include/picoinfer_pool.h"

#include <stdlib.h>

#include "thread.h"

enum {
    CACHE_LINE = 64,
    SPINS_BEFORE_YIELD = 256,
    SPINS_BEFORE_SLEEP = 8192 /* a few hundred microseconds: longer than a gap between layers */
};

typedef struct {
    uint64_t range; /* the tasks left: the first in the low half, the end in the high half */
    pinf_pool *pool;
    pinf_thread thread;
    char apart[2 * CACHE_LINE];
} worker;

struct pinf_pool {
    pinf_task task;
    void *work;
    uint32_t threads, started;
    uint32_t round, sleepers, stopping;
    char apart[CACHE_LINE];
    uint32_t unfinished;
    char apart_again[CACHE_LINE];
    pinf_monitor monitor;
    worker workers[];
};

#define LOAD(place) __atomic_load_n(place, __ATOMIC_SEQ_CST)
#define ADD(place, value) __atomic_add_fetch(place, value, __ATOMIC_SEQ_CST)

static void relax(uint32_t spins) {
    if (spins % SPINS_BEFORE_YIELD == SPINS_BEFORE_YIELD - 1) {
        pinf_thread_yield();
    }
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__) || defined(__ARM_ARCH_7A__)
    __asm__ volatile("yield");
#endif
}

static bool take(worker *owner, bool from_front, uint32_t *task) {
    uint64_t range = LOAD(&owner->range);
    while ((uint32_t)range < (uint32_t)(range >> 32)) {
        uint64_t rest = from_front ? range + 1 : range - ((uint64_t)1 << 32);
        *task = from_front ? (uint32_t)range : (uint32_t)(rest >> 32);
        if (__atomic_compare_exchange_n(&owner->range, &range, rest, true, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST)) {
            return true;
        }
    }
    return false;
}

/* Holding a task keeps its round open, so `task` and `work` are read only after taking one. */
static void run_tasks(pinf_pool *pool, uint32_t thread) {
    for (uint32_t i = 0; i < pool->threads; i++) {
        worker *owner = &pool->workers[(thread + i) % pool->threads];
        uint32_t task, done = 0;
        for (; take(owner, i == 0, &task); done++) {
            pool->task(pool->work, task, thread);
        }
        if (done) {
            ADD(&pool->unfinished, 0 - done);
        }
    }
}

static void await_round(pinf_pool *pool, uint32_t seen) {
    for (uint32_t spins = 0; spins < SPINS_BEFORE_SLEEP; spins++) {
        if (LOAD(&pool->round) != seen) {
            return;
        }
        relax(spins);
    }
    pinf_monitor_enter(&pool->monitor);
    ADD(&pool->sleepers, 1);
    while (LOAD(&pool->round) == seen) {
        pinf_monitor_wait(&pool->monitor);
    }
    ADD(&pool->sleepers, UINT32_MAX);
    pinf_monitor_leave(&pool->monitor);
}

static void open_round(pinf_pool *pool) {
    ADD(&pool->round, 1);
    if (LOAD(&pool->sleepers)) {
        pinf_monitor_enter(&pool->monitor);
        pinf_monitor_wake_all(&pool->monitor);
        pinf_monitor_leave(&pool->monitor);
    }
}

static PINF_THREAD_RESULT serve(void *argument) {
    worker *self = argument;
    pinf_pool *pool = self->pool;
    for (;;) {
        uint32_t seen = LOAD(&pool->round);
        if (LOAD(&pool->stopping)) {
            return 0;
        }
        run_tasks(pool, (uint32_t)(self - pool->workers));
        await_round(pool, seen);
    }
}

static void parallel_for(void *context, pinf_task task, void *work, uint32_t count) {
    pinf_pool *pool = context;
    pool->task = task;
    pool->work = work;
    __atomic_store_n(&pool->unfinished, count, __ATOMIC_RELAXED);
    for (uint32_t i = 0; i < pool->threads; i++) {
        uint64_t first = (uint64_t)count * i / pool->threads;
        uint64_t end = (uint64_t)count * (i + 1) / pool->threads;
        __atomic_store_n(&pool->workers[i].range, end << 32 | first, __ATOMIC_RELEASE);
    }
    open_round(pool);
    run_tasks(pool, 0);
    for (uint32_t spins = 0; LOAD(&pool->unfinished); spins++) {
        relax(spins);
    }
}

pinf_pool *pinf_pool_create(uint32_t threads) {
    if (threads < 1 || threads > PINF_MAX_THREADS) {
        return NULL;
    }
    pinf_pool *pool = calloc(1, sizeof *pool + threads * sizeof(worker));
    if (!pool) {
        return NULL;
    }
    pool->threads = threads;
    pinf_monitor_init(&pool->monitor);
    for (pool->started = 1; pool->started < threads; pool->started++) {
        worker *next = &pool->workers[pool->started];
        next->pool = pool;
        if (!pinf_thread_start(&next->thread, serve, next)) {
            pinf_pool_destroy(pool);
            return NULL;
        }
    }
    return pool;
}

void pinf_pool_destroy(pinf_pool *pool) {
    if (!pool) {
        return;
    }
    ADD(&pool->stopping, 1);
    open_round(pool);
    for (uint32_t i = 1; i < pool->started; i++) {
        pinf_thread_join(pool->workers[i].thread);
    }
    pinf_monitor_destroy(&pool->monitor);
    free(pool);
}

void pinf_pool_attach(pinf_pool *pool, pinf_config *config) {
    config->threads = pool ? pool->threads : 1;
    config->parallel_for = parallel_for;
    config->pool = pool;
}
