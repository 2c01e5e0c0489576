#include "src/preload/room.h"

#include "platform/memory.h"
#include "src/base/alloc_lock.h"
#include "src/base/message.h"
#include "src/base/meta.h"
#include "src/heap/page_size.h"
#include "src/heap/sweep.h"
#include "src/heap/trim.h"
#include "src/preload/blocks.h"
#include "src/preload/scan.h"
#include "src/preload/stash.h"

#define LARGEST_REFILL (64 * KIB)
#define ALWAYS_KEPT (32 * MIB)
#define WORTH_REMAPPING (4 * MIB)

static void trim_surplus(void)
{
    size_t wanted = ALWAYS_KEPT + pool_usage.in_use / 2;
    if (pool_usage.resident_free > wanted + wanted / 2) {
        pool_trim(wanted);
        meta_trim();
    }
}

static bool meet(struct need *need)
{
    need->most = LARGEST_REFILL;
    if (need->bytes < RESERVATION_BYTES && need->meet(need, POOL_RESIDENT_ONLY))
        return true;
    size_t in_use = pool_usage.in_use;
    if (!need->meet(need, POOL_MAY_GROW))
        return false;
    /* What is free did not fit, so as much of it goes back and the peak does not rise. */
    if (need->size_class == LARGE_CLASS)
        pool_trim(max_size(excess(pool_usage.resident_free, pool_usage.in_use - in_use), MIB));
    return true;
}

bool room_provide(struct need *need)
{
    alloc_lock_acquire();
    if (this_thread != &absent_thread)
        supply_report(&this_thread->supply);
    sweep_gather_freed();
    scan_if_due();
    bool met = meet(need);
    if (!met && need->bytes <= pool_usage.in_use) {
        scan_now();
        met = meet(need);
    }
    alloc_lock_release();
    return met;
}

void room_note_freed(size_t bytes)
{
    sweep_note_freed(bytes);
    if (sweep_ungathered_bytes() < ALWAYS_KEPT)
        return;
    alloc_lock_acquire();
    sweep_gather_freed();
    trim_surplus();
    alloc_lock_release();
}

size_t room_used_bytes(void)
{
    return excess(occupied_bytes(), sweep_ungathered_bytes());
}

bool room_trim(void)
{
    alloc_lock_acquire();
    sweep_note_freed(pool_usage.in_use);
    sweep_gather_freed();
    bool had_some = pool_usage.resident_free > 0;
    pool_trim(0);
    trim_begin(TRIM_ALL);
    trim_some(SIZE_MAX);
    meta_trim();
    alloc_lock_release();
    return had_some;
}

static void *find_large(size_t bytes, size_t alignment)
{
    bool fits = false;
    void *block = alignment <= HBLK_BYTES ? stash_take(bytes, &fits) : NULL;
    if (fits)
        return block;
    if (block != NULL)
        room_release_large((uintptr_t)block); /* so the stash follows the sizes in use */
    own_supply(this_thread != &absent_thread ? this_thread : NULL, KIND_BLOCK, false);
    return obtain_large(align_down(add_sizes(bytes, HBLK_BYTES - 1), HBLK_BYTES), KIND_BLOCK,
                        alignment, room_provide);
}

void *room_take_large(size_t bytes, size_t alignment, bool zeroed)
{
    void *block = find_large(bytes, alignment);
    struct cell cell;
    if (!cell_find((uintptr_t)block, &cell))
        return NULL;
    struct span *span = cell_span(cell);
    if (bytes >= RESERVATION_BYTES)
        WITH_ALLOC_LOCK(page_size_reserve(span));
    if (zeroed && !span->zeroed)
        memset(block, 0, bytes);
    span_publish_large(span);
    HOLD_IN_REGISTER(block);
    return block;
}

bool room_resize_large(struct cell cell, size_t bytes)
{
    struct span *span = cell_span(cell);
    if (bytes > MAX_OBJECT_BYTES)
        return false;
    bytes = align_up(bytes, HBLK_BYTES); /* so that small steps rarely take the lock */
    if (bytes == span->object_bytes)
        return true;
    bool fits = true;
    alloc_lock_acquire();
    if (bytes < span->object_bytes)
        span_shorten_large(span, bytes);
    else if ((fits = span_fit_large(span, bytes, POOL_MAY_GROW)))
        span_publish_large(span);
    trim_surplus();
    alloc_lock_release();
    return fits;
}

void room_release_large(uintptr_t block)
{
    struct cell cell;
    alloc_lock_acquire();
    if (!cell_find(block, &cell) || cell.start != block)
        fatal("free(%p): double free: another thread freed the block meanwhile", (void *)block);
    size_t bytes = span_bytes(cell_span(cell)), free_before = pool_usage.resident_free;
    span_destroy(cell_span(cell));
    if (bytes >= RESERVATION_BYTES) {
        page_size_advise((block - heap.base) >> HBLK_SHIFT, bytes >> HBLK_SHIFT);
        pool_trim(free_before);
    }
    trim_surplus();
    alloc_lock_release();
}

void room_move(void *target, void *source, size_t bytes)
{
    size_t moved = bytes >= WORTH_REMAPPING ? align_down(bytes, OS_HUGE_PAGE_BYTES) : 0;
    if (moved > 0 && !os_move_pages((uintptr_t)target, (uintptr_t)source, moved))
        moved = 0;
    memcpy((char *)target + moved, (const char *)source + moved, bytes - moved);
}
