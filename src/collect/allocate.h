/* allocate.h - allocation, from the fast path to running out of memory.
 *
 * Job:       serve a request from the thread's cache; refill that from the heap; collect when the
 *            budget is spent or the heap cannot grow.
 * Invariant: a request fails only after a full collection, if one is allowed, has made no room.
 * Locking:   takes the allocation lock to refill a cache or place a large object.  Finalizers and
 *            the out-of-memory hook run without it.
 */
#ifndef COLLECT_ALLOCATE_H
#define COLLECT_ALLOCATE_H

#include "src/runtime/thread.h"

/* For any request.  On failure these return what the out-of-memory hook does. */
void *allocate_slowly(size_t request, unsigned kind);
void *allocate_aligned(size_t request, unsigned kind, size_t alignment);
void *out_of_memory(size_t request);

/* Stores a list of objects of exactly this size, without padding; or NULL. */
void allocate_batch(size_t bytes, unsigned kind, void **list);

/* Lets a large object grow where it is, if it can. */
bool allocate_in_place(struct cell cell, size_t bytes);

/* Nothing need keep an uncollectable object alive, so it needs no padding. */
static inline size_t bytes_needed(size_t request, unsigned kind)
{
    return kind_is_uncollectable(kind) ? request : padded(request);
}

void *allocate_uncollectable(size_t request, unsigned kind);

ALWAYS_INLINE void *allocate(size_t request, unsigned kind)
{
    if (kind_is_uncollectable(kind))
        return allocate_uncollectable(request, kind);
    if (likely(request <= LARGEST_TABLED_REQUEST)) {
        struct cache *cache = &this_thread->supply.caches[kind][size_classes.of_request[request]];
        if (likely(cache->vacant != 0))
            return cache_take_vacant(cache);
        if (cache->freed != NULL) {
            this_thread->supply.counts.allocated += cache->cell_bytes;
            return cache_take_freed(cache);
        }
    }
    return allocate_slowly(request, kind);
}

#endif
