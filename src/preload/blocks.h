/* blocks.h - what malloc and free do, from their fast paths to the system.
 *
 * Job:       serve blocks from the collector's heap and caches, neither cleared nor touched; check
 *            each free; note where each block was allocated.
 * Invariant: every block has a byte of padding, so that its end address keeps it.  Whatever is not
 *            the start of a live block stops the program before the heap is changed.
 * Locking:   none, but to refill a cache and for large blocks that the stash cannot serve.
 */
#ifndef PRELOAD_BLOCKS_H
#define PRELOAD_BLOCKS_H

#include "platform/calls.h"
#include "src/runtime/thread.h"

/* This copy of the heap has one kind, which is not cleared. */
enum { KIND_BLOCK = KIND_POINTER_FREE };

/* Requests below this take the fast path.  It is zero before start-up and while stacks are noted.
 */
INTERNAL volatile AO_t plain_request_limit;

void blocks_init(void);
/* From now on each new block gets a note. */
void blocks_start_noting(void);
void blocks_stop_noting(void);

/* These set errno if they fail. */
void *block_allocate(size_t request, struct os_caller caller);
void *block_allocate_zeroed(size_t request, struct os_caller caller);
void *block_allocate_aligned(size_t request, size_t alignment, struct os_caller caller);
void *block_resize(void *block, size_t request, struct os_caller caller);

/* Stops the program: no block starts there. */
void block_refuse_to_free(void *block);
/* These take a cell in parts, which can be passed in registers.  The first checks that it is live.
 */
void block_free_cell(void *block, const struct hblk *header, uint8_t *state);
void block_free_past_cache(void *block, const struct hblk *header, uint8_t *state);
size_t block_usable_bytes(void *block);

/* NULL if it takes block_allocate(). */
ALWAYS_INLINE void *block_try_allocate(size_t request)
{
    if (unlikely(request >= AO_load(&plain_request_limit)))
        return NULL;
    struct cache *cache = &this_thread->supply.caches[KIND_BLOCK][size_classes.of_request[request]];
    if (likely(cache->freed != NULL))
        return cache_take_freed(cache);
    return likely(cache->vacant != 0) ? cache_take_vacant(cache) : NULL;
}

/* Where a cache has neither room nor cells, as in guard mode, it takes block_free_cell(). */
ALWAYS_INLINE void block_free(void *block)
{
    struct cell cell;
    if (unlikely(!cell_find((uintptr_t)block, &cell))) {
        if (block != NULL)
            block_refuse_to_free(block);
        return;
    }
    struct cache *cache = &this_thread->supply.caches[KIND_BLOCK][cell.header->size_class];
    bool plain = cell.start == (uintptr_t)block && !AO_char_load(&cell.header->annotated) &&
                 AO_char_load(cell.state) != CELL_FREE;
    if (likely(plain && cache->freed_room > 0 && !bears_seal((uintptr_t)block)))
        cache_put_uncleared(cache, (uintptr_t)block);
    else if (plain && cache->freed != NULL && cell.header->size_class != LARGE_CLASS &&
             !bears_seal((uintptr_t)block))
        block_free_past_cache(block, cell.header, cell.state);
    else if (cell.start == (uintptr_t)block)
        block_free_cell(block, cell.header, cell.state);
    else
        block_refuse_to_free(block);
}

#endif
