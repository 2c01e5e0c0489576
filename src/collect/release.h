/* release.h - freeing by hand, and resizing.
 *
 * Job:       check that an address is the start of a live object, and make its cell reusable at
 *            once, from any thread.
 * Invariant: anything else stops the program before the heap is changed.  An object's finalizer,
 *            and the links inside it, go with it.
 * Locking:   none for small objects; the allocation lock for large ones.
 */
#ifndef COLLECT_RELEASE_H
#define COLLECT_RELEASE_H

#include "src/runtime/thread.h"

void release_slowly(void *object);
/* Bypasses the thread's cache. */
void release_to_heap(struct cell cell);

void *reallocate(void *object, size_t request);

/* Without the allocation lock, it may fail by mistake. */
ALWAYS_INLINE bool object_find(const void *object, struct cell *cell)
{
    return cell_find((uintptr_t)object, cell) && cell->start == (uintptr_t)object &&
           cell_is_live(*cell) && !cell_is_sealed(*cell);
}

ALWAYS_INLINE void count_freed(struct supply *supply, unsigned kind, size_t bytes)
{
    supply->counts.freed += bytes;
    if (kind_is_uncollectable(kind))
        supply->counts.uncollectable -= bytes;
}

/* False if that takes release_slowly(). */
ALWAYS_INLINE bool release_to_cache(struct cell cell)
{
    struct supply *supply = &this_thread->supply;
    struct cache *cache = &supply->caches[cell.header->kind][cell.header->size_class];
    if (unlikely(cache->freed_room == 0 || AO_char_load(&cell.header->annotated)))
        return false;
    count_freed(supply, cell.header->kind, cell.header->cell_bytes);
    cache_put_freed(cache, cell);
    return true;
}

ALWAYS_INLINE void release(void *object)
{
    struct cell cell;
    if (unlikely(!object_find(object, &cell) || !release_to_cache(cell)))
        release_slowly(object);
}

#endif
