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

/* Looks again under the lock, and stops the program with the cause if there is no such object. */
struct cell find_object_or_stop(uintptr_t address, const char *call);
void release_slowly(struct cell cell);
/* Bypasses the thread's cache. */
void release_to_heap(struct cell cell);

void *reallocate(void *object, size_t request);

ALWAYS_INLINE struct cell object_at(const void *object, const char *call)
{
    struct cell cell;
    uintptr_t address = (uintptr_t)object;
    if (likely(cell_find(address, &cell) && cell.start == address && cell_is_live(cell) &&
               !cell_is_sealed(cell)))
        return cell;
    return find_object_or_stop(address, call);
}

ALWAYS_INLINE void count_freed(struct supply *supply, unsigned kind, size_t bytes)
{
    supply->counts.freed += bytes;
    if (kind_is_uncollectable(kind))
        supply->counts.uncollectable -= bytes;
}

ALWAYS_INLINE void release(struct cell cell)
{
    struct supply *supply = &this_thread->supply;
    struct cache *cache = &supply->caches[cell.header->kind][cell.header->size_class];
    if (unlikely(cache->freed_room == 0 || AO_char_load(&cell.header->annotated))) {
        release_slowly(cell);
        return;
    }
    count_freed(supply, cell.header->kind, cell.header->cell_bytes);
    cache_put_freed(cache, cell);
}

#endif
