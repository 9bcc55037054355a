/* A binary heap of 64-bit keys, the least on top. */
#ifndef PINF_HEAP_H
#define PINF_HEAP_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t *keys;
    size_t count;
} pinf_heap;

static inline void pinf_heap_push(pinf_heap *heap, uint64_t key) {
    size_t at = heap->count++;
    for (; at && heap->keys[(at - 1) / 2] > key; at = (at - 1) / 2) {
        heap->keys[at] = heap->keys[(at - 1) / 2];
    }
    heap->keys[at] = key;
}

/* The key is also left just past the heap's new end. */
static inline uint64_t pinf_heap_pop(pinf_heap *heap) {
    uint64_t *keys = heap->keys;
    const uint64_t least = keys[0], moved = keys[--heap->count];
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && keys[child + 1] < keys[child];
        if (keys[child] >= moved) {
            break;
        }
        keys[at] = keys[child];
    }
    keys[at] = moved;
    keys[heap->count] = least;
    return least;
}

#endif
