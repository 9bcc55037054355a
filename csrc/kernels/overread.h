/* Whole-vector reads of which only a part is used. The rest may be another thread's to write, so
 * ThreadSanitizer is shown the used bytes alone, and the others are given a fixed value. */
#ifndef PINF_OVERREAD_H
#define PINF_OVERREAD_H

#include "../core/kernel.h"

#if defined(__SANITIZE_THREAD__)
#define PINF_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define PINF_THREAD_SANITIZER
#endif
#endif

/* Where to load 16 bytes from, of which the first `used` matter: `from`, or a copy in `spare`. */
PINF_INLINE const void *pinf_overread(const uint8_t *from, ptrdiff_t used, uint8_t spare[16]) {
#ifdef PINF_THREAD_SANITIZER
    for (ptrdiff_t i = 0; i < 16; i++) {
        spare[i] = i < used ? from[i] : 0xff;
    }
    return spare;
#else
    (void)used;
    (void)spare;
    return from;
#endif
}

#endif
