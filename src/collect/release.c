#include "src/collect/release.h"

#include "src/base/alloc_lock.h"
#include "src/base/message.h"
#include "src/collect/allocate.h"
#include "src/collect/shrink.h"
#include "src/heap/sweep.h"
#include "src/record/sampler.h"
#include "src/runtime/finalizers.h"
#include "src/runtime/guards.h"
#include "src/runtime/links.h"

/* A program that frees a large buffer often wants another, and should not pay for its pages anew.
 */
#define KEPT_AFTER_FREE (128 * MIB)

/* Looks again under the lock, and stops the program with the cause if there is no such object. */
NOINLINE static struct cell find_object_or_stop(uintptr_t address, const char *call)
{
    struct cell cell;
    bool live;
    WITH_ALLOC_LOCK(live =
                        cell_find(address, &cell) && cell_is_live(cell) && !cell_is_sealed(cell));
    if (!heap_covers(address))
        fatal("%s(%p): the address is not in the collector's heap; pass only what its allocators "
              "returned",
              call, (void *)address);
    if (!live)
        fatal("%s(%p): no live object is there; it was freed already, or collected", call,
              (void *)address);
    if (cell.start != address)
        fatal("%s(%p): the address is %zu bytes inside the %zu-byte object at %p; pass the address "
              "that the allocator returned",
              call, (void *)address, address - cell.start, cell_bytes(cell), (void *)cell.start);
    return cell;
}

ALWAYS_INLINE struct cell object_at(const void *object, const char *call)
{
    struct cell cell;
    return likely(object_find(object, &cell)) ? cell : find_object_or_stop((uintptr_t)object, call);
}

NOINLINE static void drop_attachments(struct cell cell)
{
    finalizer_swap(cell, &(struct finalizer){0});
    links_forget_within((struct range){cell.start, cell.start + cell_bytes(cell)});
    guards_remove(cell);
}

ALWAYS_INLINE void drop_annotations(struct cell cell)
{
    if (AO_char_load(&cell.header->annotated) & HAS_ATTACHMENTS)
        drop_attachments(cell);
    if (may_be_sampled(cell))
        sampler_forget(cell.start);
}

static void release_large(uintptr_t object)
{
    alloc_lock_acquire();
    /* Two threads may have freed it at once. */
    struct cell cell = object_at((void *)object, "GC_free");
    if (heap.marking && cell.header->kind > KIND_NORMAL)
        cell_set_state(cell, CELL_FREE); /* the marker may come back to it, so the sweep takes it */
    else
        span_destroy(cell_span(cell));
    shrink_pool(KEPT_AFTER_FREE);
    alloc_lock_release();
}

void release_to_heap(struct cell cell)
{
    size_t bytes = cell.header->cell_bytes;
    drop_annotations(cell);
    if (cell.header->size_class == LARGE_CLASS) {
        release_large(cell.start);
    } else {
        /* Mark procedures know an unused object by its zeros. */
        if (kind_is_opaque(cell.header->kind))
            clear_granules(cell.start, bytes);
        sweep_free_cell(cell);
        sweep_note_freed(bytes);
    }
}

void release_slowly(void *object)
{
    struct cell cell = object_at(object, "GC_free");
    unsigned kind = cell.header->kind, size_class = cell.header->size_class;
    struct thread *self = likely(this_thread != &absent_thread) ? this_thread : thread_attach();
    if (self != NULL)
        count_freed(&self->supply, kind, cell_bytes(cell));
    /* A client's mark procedure would not understand a cell on the list. */
    if (self == NULL || size_class == LARGE_CLASS || self->supply.caches[kind] == no_caches ||
        kind >= BUILT_IN_KINDS) {
        release_to_heap(cell);
        return;
    }
    drop_annotations(cell);
    struct cache *cache = &self->supply.caches[kind][size_class];
    if (cache->freed_room == 0)
        cache_flush_freed(cache, size_class);
    cache_put_freed(cache, cell);
}

static bool resize_in_place(struct cell cell, size_t request)
{
    const struct kind *kind = &kinds[cell.header->kind];
    size_t bytes = bytes_needed(request, cell.header->kind), old_bytes = cell_bytes(cell);
    if (bytes > old_bytes)
        return cell.header->size_class == LARGE_CLASS && allocate_in_place(cell, bytes);
    if (bytes <= old_bytes / 2 && old_bytes > 2 * GRANULE_BYTES)
        return false;
    if (kind->cleared)
        memset((void *)(cell.start + request), 0, old_bytes - request);
    return true;
}

void *reallocate(void *object, size_t request)
{
    struct cell cell = object_at(object, "GC_realloc");
    if (request == 0) {
        release(object);
        return NULL;
    }
    unsigned kind = cell.header->kind;
    size_t old_bytes = cell_bytes(cell);
    if (kinds[kind].ends_in_descriptor) {
        /* The layout does not fit the new size, so any word may be a pointer from now on. */
        kind = KIND_NORMAL;
        old_bytes -= WORD_BYTES;
    } else if (resize_in_place(cell, request)) {
        return object;
    }
    void *moved = allocate(request, kind);
    if (moved == NULL)
        return NULL;
    memcpy(moved, object, min_size(old_bytes, request));
    if (!release_to_cache(cell))
        release_slowly(object);
    return moved;
}
