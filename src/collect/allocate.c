#include "src/collect/allocate.h"

#include "src/base/alloc_lock.h"
#include "src/base/message.h"
#include "src/collect/ceiling.h"
#include "src/collect/cycle.h"
#include "src/collect/finalizing.h"
#include "src/collect/heap_size.h"
#include "src/collect/incremental.h"
#include "src/collect/observer.h"
#include "src/collect/prefault.h"
#include "src/collect/schedule.h"
#include "src/collect/shrink.h"
#include "src/collect/startup.h"
#include "src/heap/sweep.h"
#include "src/mark/mark.h"
#include "src/record/sampler.h"
#include "src/runtime/finalizers.h"
#include "src/runtime/need.h"

#include <errno.h>

enum { SWEEP_STEPS_WHEN_PACED = 4 };

static void *give_null(size_t request)
{
    (void)request;
    return NULL;
}

GC_oom_func GC_oom_fn = give_null;
GC_word GC_max_retries;

static bool meet_by_any_means(struct need *need)
{
    /* Where pauses must be short, the heap grows rather than wait for the whole sweep. */
    size_t steps = incremental_is_paced() ? SWEEP_STEPS_WHEN_PACED : SIZE_MAX;
    for (bool more = true; more && steps > 0; steps--) {
        more = growth_step();
        need->most = min_size(LARGEST_REFILL_BYTES, schedule_allowance());
        if (need->meet(need, POOL_RESIDENT_ONLY))
            return true;
    }
    ceiling_check(need->bytes);
    if (!need->meet(need, POOL_MAY_GROW))
        return false;
    if (need->size_class == LARGE_CLASS)
        shrink_pool(0); /* what is free did not fit it */
    else if (need->fresh != NULL)
        prefault_after(need->fresh);
    return true;
}

static bool meet_under_lock(struct need *need, bool desperate)
{
    if (mark_is_active())
        fatal("a callback allocated %zu bytes during a collection, which it may not do",
              need->bytes);
    if (this_thread != &absent_thread) {
        supply_report(&this_thread->supply);
        this_thread->busy_until = GC_gc_no + 1;
    }
    shrink_spared_bytes = need->bytes;
    if (desperate) {
        supply_release(&shared_supply);
        cycle_collect(SCOPE_FULL, SHRINK_TO_PLAN, never_stop);
        spans_spare_dense(false);
    } else {
        schedule_collect_if_due(need->bytes);
    }
    sweep_gather_freed();
    bool met = meet_by_any_means(need);
    shrink_spared_bytes = 0;
    heap_size_report();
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

NOINLINE static void *allocate_cell(unsigned kind, unsigned size_class)
{
    return obtain_cell(collector_enter(), kind, size_class, meet);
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
    collector_enter();
    void *object = obtain_large(bytes, kind, alignment, meet);
    struct cell cell;
    if (!cell_find((uintptr_t)object, &cell))
        return NULL;
    clear_and_publish(cell_span(cell), 0, cell_span(cell)->zeroed ? 0 : cell_bytes(cell));
    HOLD_IN_REGISTER(object);
    return object;
}

bool allocate_in_place(struct cell cell, size_t bytes)
{
    if (bytes > MAX_OBJECT_BYTES)
        return false;
    struct span *span = cell_span(cell);
    size_t old_bytes = span->object_bytes, old_room = span_bytes(span);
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

ALWAYS_INLINE void *allocate_unsampled(size_t request, unsigned kind)
{
    size_t bytes = bytes_needed(request, kind);
    unsigned size_class = size_class_of(bytes);
    if (size_class == LARGE_CLASS)
        return finish(allocate_large(bytes, kind, GRANULE_BYTES), request);
    struct supply *supply = &this_thread->supply;
    void *object = cache_take(supply, &supply->caches[kind][size_class]);
    return likely(object != NULL) ? object : finish(allocate_cell(kind, size_class), request);
}

NOINLINE static void *allocate_sampled(size_t request, unsigned kind, struct os_caller caller)
{
    void *object = allocate_unsampled(request, kind);
    sampler_note_object(object, !kind_is_uncollectable(kind), caller);
    return object;
}

void *allocate_slowly(size_t request, unsigned kind)
{
    if (unlikely(this_thread == &absent_thread))
        collector_enter(); /* the padding is not known before */
    return unlikely(observer_samples) ? allocate_sampled(request, kind, OS_CALLER)
                                      : allocate_unsampled(request, kind);
}

void *allocate_uncollectable(size_t request, unsigned kind)
{
    unsigned size_class = size_class_of(request);
    struct supply *supply = &this_thread->supply;
    void *object = observer_samples ? NULL : cache_take(supply, &supply->caches[kind][size_class]);
    if (unlikely(object == NULL))
        object = allocate_slowly(request, kind);
    if (likely(object != NULL && this_thread != &absent_thread))
        this_thread->supply.counts.uncollectable += size_class != LARGE_CLASS
                                                        ? size_classes.shapes[size_class].cell_bytes
                                                        : align_up(request, GRANULE_BYTES);
    return object;
}

static void *allocate_in_class(size_t bytes, unsigned kind, unsigned size_class, size_t alignment)
{
    return size_class == LARGE_CLASS ? allocate_large(bytes, kind, alignment)
                                     : allocate_cell(kind, size_class);
}

void *allocate_aligned(size_t request, unsigned kind, size_t alignment)
{
    collector_enter();
    size_t bytes = padded(request);
    unsigned size_class = aligned_size_class_of(bytes, alignment);
    return finish(allocate_in_class(bytes, kind, size_class, alignment), request);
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
    struct supply *supply = own_supply(collector_enter(), kind, true);
    if (supply != NULL && size_class != LARGE_CLASS) {
        while (!take_batch(supply, &supply->caches[kind][size_class], list))
            if (!refill_cache(supply, kind, size_class, meet)) {
                *list = NULL;
                break;
            }
        return;
    }
    void **only = allocate_in_class(bytes, kind, size_class, GRANULE_BYTES);
    if (only != NULL)
        *only = NULL;
    *list = only;
}

void allocate_batch(size_t bytes, unsigned kind, void **list)
{
    struct supply *supply = &this_thread->supply;
    if (unlikely(!take_batch(supply, &supply->caches[kind][size_class_of(bytes)], list)))
        allocate_batch_slowly(bytes, kind, list);
    if (unlikely(observer_samples))
        sampler_note_batch(*list, OS_CALLER);
}
