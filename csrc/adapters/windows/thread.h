/* ../thread.h on Windows, from Vista on. */
#ifndef PINF_WINDOWS_THREAD_H
#define PINF_WINDOWS_THREAD_H

#include <process.h>
#include <stdbool.h>
#include <windows.h>

typedef HANDLE pinf_thread;
#define PINF_THREAD_RESULT unsigned __stdcall

typedef struct {
    SRWLOCK lock;
    CONDITION_VARIABLE changed;
} pinf_monitor;

static inline bool pinf_thread_start(pinf_thread *thread, unsigned(__stdcall *main)(void *),
                                     void *argument) {
    *thread = (HANDLE)_beginthreadex(NULL, 0, main, argument, 0, NULL);
    return *thread != NULL;
}

static inline void pinf_thread_join(pinf_thread thread) {
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}

static inline void pinf_thread_yield(void) {
    SwitchToThread();
}

static inline void pinf_monitor_init(pinf_monitor *monitor) {
    InitializeSRWLock(&monitor->lock);
    InitializeConditionVariable(&monitor->changed);
}

/* Neither member holds a resource. */
static inline void pinf_monitor_destroy(pinf_monitor *monitor) {
    (void)monitor;
}

static inline void pinf_monitor_enter(pinf_monitor *monitor) {
    AcquireSRWLockExclusive(&monitor->lock);
}

static inline void pinf_monitor_leave(pinf_monitor *monitor) {
    ReleaseSRWLockExclusive(&monitor->lock);
}

static inline void pinf_monitor_wait(pinf_monitor *monitor) {
    SleepConditionVariableSRW(&monitor->changed, &monitor->lock, INFINITE, 0);
}

static inline void pinf_monitor_wake_all(pinf_monitor *monitor) {
    WakeAllConditionVariable(&monitor->changed);
}

#endif
