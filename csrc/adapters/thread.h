/* The little that the adapters need from the OS: threads, and a monitor, which is a lock with one
 * condition. A thread's function returns PINF_THREAD_RESULT. */
#ifdef _WIN32
#include "windows/thread.h"
#else
#include "posix/thread.h"
#endif
