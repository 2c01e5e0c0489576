#include "src/collect/allocate.h"

#include "src/base/alloc_lock.h"
#include "src/base/message.h"
#include "src/collect/ceiling.h"
#include "src/collect/cycle.h"
#include "src/collect/finalizing.h"
#include "src/collect/incremental.h"
#include "src/collect/prefault.h"
#include "src/collect/schedule.h"
#include "src/collect/startup.h"
#include "src/heap/sweep.h"
#include "src/mark/mark.h"
#include "src/runtime/finalizers.h"

#include <errno.h>

enum {
    LOCKED_ALLOCATIONS = 32, /* a thread that makes no more than this costs no caches */
    SWEEP_STEPS_WHEN_PACED = 4,
};

/* One attempt to take memory, under the lock. */
struct need {
    bool (*meet)(struct need *need, enum pool_reach reach);
    size_t bytes, alignment;
    unsigned kind, size_class;
    struct supply *supply;
    void *object;
};

static void *give_null(size_t request)
{
    (void)request;
    return NULL;
}

GC_oom_func GC_oom_fn = give_null;
GC_word GC_max_retries;

static struct cache *cache_for(const struct need *need)
{
    return &need->supply->caches[need->kind][need->size_class];
}

/* A cache takes more at a time the more it has used since the last collection: that spares the
 * lock, and leaves little idle in the caches of threads that stop allocating. */
static bool refill(struct need *need, enum pool_reach reach)
{
    struct cache *cache = cache_for(need);
    if (cache->cycle != (uint32_t)GC_gc_no)
        cache->taken_bytes = 0;
    cache->cycle = (uint32_t)GC_gc_no;
    size_t most = min_size(LARGEST_REFILL_BYTES, schedule_allowance());
    size_t enough = cache->taken_bytes + min_size(cache->taken_bytes / 4, most);
    do {
        struct span *span = sweep_find_span(need->kind, need->size_class, reach);
        if (span == NULL)
            break;
        cache_add_span(cache, span);
        if (span->zeroed)
            prefault_after(span);
    } while (cache->taken_bytes < enough);
    return cache->spans != NULL;
}

static bool take_shared_cell(struct need *need, enum pool_reach reach)
{
    if (!supply_equip(need->supply, need->kind))
        return false;
    struct cache *cache = cache_for(need);
    while (cache->vacant == 0 && !cache_advance(need->supply, cache))
        if (!refill(need, reach))
            return false;
    need->object = cache_take_vacant(cache);
    supply_report(need->supply);
    return true;
}

static bool take_large(struct need *need, enum pool_reach reach)
{
    struct span *span = span_create_large(need->kind, need->bytes, need->alignment, reach);
    if (span == NULL)
        return false;
    need->object = (void *)span_start(span);
    byte_totals.allocated += need->bytes;
    if (reach == POOL_MAY_GROW)
        growth_trim(0); /* what is free did not fit it */
    return true;
}

static bool meet_by_any_means(struct need *need)
{
    /* Where pauses must be short, the heap grows rather than wait for the whole sweep. */
    size_t steps = incremental_is_paced() ? SWEEP_STEPS_WHEN_PACED : SIZE_MAX;
    for (bool more = true; more && steps > 0; steps--) {
        more = growth_step();
        if (need->meet(need, POOL_RESIDENT_ONLY))
            return true;
    }
    ceiling_check(need->bytes);
    return need->meet(need, POOL_MAY_GROW);
}

static bool meet_under_lock(struct need *need, bool desperate)
{
    if (mark_is_active())
        fatal("a callback allocated %zu bytes during a collection, which it may not do",
              need->bytes);
    if (this_thread != &absent_thread)
        supply_report(&this_thread->supply);
    if (desperate) {
        supply_release(&shared_supply);
        cycle_collect(SCOPE_FULL, SHRINK_TO_PLAN, never_stop);
        spans_spare_dense(false);
    } else {
        schedule_collect_if_due(need->bytes);
    }
    sweep_gather_freed();
    bool met = meet_by_any_means(need);
    growth_report_resize();
    return met;
}

/* The second collection of last resort reclaims what the first one had to finalize. */
static bool meet(struct need *need)
{
    for (size_t attempt = 0;; attempt++) {
        bool met;
        WITH_ALLOC_LOCK(met = meet_under_lock(need, attempt > 0));
        bool finalized = finalizers_are_due();
        if (met)
            return true;
        finalize_if_due();
        if (attempt > GC_max_retries + finalized)
            return false;
    }
}

static void *take_from_cache(struct supply *supply, struct cache *cache)
{
    if (cache->freed != NULL) {
        supply->counts.allocated += cache->cell_bytes;
        return cache_take_freed(cache);
    }
    return cache->vacant != 0 || cache_advance(supply, cache) ? cache_take_vacant(cache) : NULL;
}

/* The thread's own supply, if it should use one for this kind. */
static struct supply *own_supply(unsigned kind, bool eager)
{
    struct thread *self = collector_enter();
    if (self == NULL || self->role != ROLE_MEMBER)
        return NULL;
    bool equipped = self->supply.caches[kind] != no_caches;
    if (!equipped && (eager || ++self->locked_allocations > LOCKED_ALLOCATIONS))
        WITH_ALLOC_LOCK(equipped = supply_equip(&self->supply, kind));
    return equipped ? &self->supply : NULL;
}

NOINLINE static void *allocate_cell(unsigned kind, unsigned size_class)
{
    struct need need = {refill, 0, 0, kind, size_class, own_supply(kind, false), NULL};
    need.bytes = size_classes.shapes[size_class].cell_bytes;
    if (need.supply == NULL) {
        need.meet = take_shared_cell;
        need.supply = &shared_supply;
        meet(&need);
    } else {
        while (!(need.object = take_from_cache(need.supply, cache_for(&need))) && meet(&need))
            continue;
    }
    return need.object;
}

/* Other threads need not wait while a large object is cleared. */
static void clear_and_publish(struct span *span, size_t from, size_t to)
{
    if (kinds[span_header(span)->kind].cleared && from < to)
        memset((void *)(span_start(span) + from), 0, to - from);
    span_publish_large(span);
}

NOINLINE static void *allocate_large(size_t bytes, unsigned kind, size_t alignment)
{
    if (bytes > MAX_HEAP_BYTES / 2 || alignment > MAX_HEAP_BYTES / 2)
        return NULL;
    bytes = align_up(max_size(bytes, 1), GRANULE_BYTES);
    struct need need = {take_large, bytes, alignment, kind, LARGE_CLASS, NULL, NULL};
    collector_enter();
    struct cell cell;
    if (!meet(&need) || !cell_find((uintptr_t)need.object, &cell))
        return NULL;
    clear_and_publish(cell_span(cell), 0, cell_span(cell)->zeroed ? 0 : bytes);
    HOLD_IN_REGISTER(need.object);
    return need.object;
}

bool allocate_in_place(struct cell cell, size_t bytes)
{
    if (bytes > MAX_HEAP_BYTES / 2)
        return false;
    struct span *span = cell_span(cell);
    size_t old_bytes = span->object_bytes, old_room = (size_t)span->blocks << HBLK_SHIFT;
    bytes = align_up(bytes, HBLK_BYTES); /* so that small steps rarely come here */
    alloc_lock_acquire();
    ceiling_check(bytes - old_bytes);
    /* It grows the heap only where the heap would have to grow for a copy too. */
    bool fits =
        !schedule_is_due(bytes - old_bytes) &&
        span_fit_large(span, bytes,
                       pool_usage.resident_free < bytes ? POOL_MAY_GROW : POOL_RESIDENT_ONLY);
    byte_totals.allocated += fits ? bytes - old_bytes : 0;
    GC_non_gc_bytes += fits && kind_is_uncollectable(cell.header->kind) ? bytes - old_bytes : 0;
    alloc_lock_release();
    if (fits)
        clear_and_publish(span, old_bytes, span->zeroed ? old_room : bytes);
    return fits;
}

void *out_of_memory(size_t request)
{
    warn("Out of memory: cannot allocate %lu bytes", request);
    errno = ENOMEM;
    return GC_oom_fn(request);
}

static void *finish(void *object, size_t request)
{
    finalize_if_due();
    return object ? object : out_of_memory(request);
}

void *allocate_slowly(size_t request, unsigned kind)
{
    if (unlikely(this_thread == &absent_thread))
        collector_enter(); /* the padding is not known before */
    size_t bytes = bytes_needed(request, kind);
    unsigned size_class = size_class_of(bytes);
    if (size_class == LARGE_CLASS)
        return finish(allocate_large(bytes, kind, GRANULE_BYTES), request);
    struct supply *supply = &this_thread->supply;
    void *object = take_from_cache(supply, &supply->caches[kind][size_class]);
    return likely(object != NULL) ? object : finish(allocate_cell(kind, size_class), request);
}

void *allocate_uncollectable(size_t request, unsigned kind)
{
    void *object = allocate_slowly(request, kind);
    unsigned size_class = size_class_of(request);
    if (likely(object != NULL && this_thread != &absent_thread))
        this_thread->supply.counts.uncollectable += size_class != LARGE_CLASS
                                                        ? size_classes.shapes[size_class].cell_bytes
                                                        : align_up(request, GRANULE_BYTES);
    return object;
}

void *allocate_aligned(size_t request, unsigned kind, size_t alignment)
{
    collector_enter();
    size_t bytes = padded(request);
    /* Spans start on block boundaries, so a cell is as aligned as its size. */
    unsigned size_class = alignment <= HBLK_BYTES ? size_class_of(bytes) : LARGE_CLASS;
    while (size_class != LARGE_CLASS && size_classes.shapes[size_class].cell_bytes % alignment != 0)
        size_class++;
    return finish(size_class == LARGE_CLASS ? allocate_large(bytes, kind, alignment)
                                            : allocate_cell(kind, size_class),
                  request);
}

static bool take_batch(struct supply *supply, struct cache *cache, void **list)
{
    if (cache->vacant == 0 && !cache_advance(supply, cache))
        return false;
    cache_take_batch(supply, cache, list);
    return true;
}

NOINLINE static void allocate_batch_slowly(size_t bytes, unsigned kind, void **list)
{
    /* Finalizers come first: one that ran after might take from the client's list. */
    finalize_if_due();
    unsigned size_class = size_class_of(bytes);
    struct need need = {refill, bytes, 0, kind, size_class, own_supply(kind, true), NULL};
    if (need.supply != NULL && size_class != LARGE_CLASS) {
        while (!take_batch(need.supply, cache_for(&need), list))
            if (!meet(&need)) {
                *list = NULL;
                break;
            }
        return;
    }
    void **only = size_class == LARGE_CLASS ? allocate_large(bytes, kind, GRANULE_BYTES)
                                            : allocate_cell(kind, size_class);
    if (only != NULL)
        *only = NULL;
    *list = only;
}

void allocate_batch(size_t bytes, unsigned kind, void **list)
{
    struct supply *supply = &this_thread->supply;
    if (unlikely(!take_batch(supply, &supply->caches[kind][size_class_of(bytes)], list)))
        allocate_batch_slowly(bytes, kind, list);
}
