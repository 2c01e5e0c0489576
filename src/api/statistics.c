/* statistics.c - sizes, counts and dumps. */
#include "platform/process.h"
#include "src/api/setting.h"
#include "src/collect/cards.h"
#include "src/collect/cycle.h"
#include "src/collect/dump.h"
#include "src/collect/heap_size.h"
#include "src/collect/pause.h"
#include "src/collect/startup.h"
#include "src/heap/sweep.h"
#include "src/runtime/finalizers.h"
#include "src/runtime/links.h"

#include <gc/gc_inline.h>
#include <gc/gleaner.h>

static bool measuring;
static uint64_t time_before_measuring;

/* A thread sees its own counts at once, and those of others when they next take the lock. */
static const struct byte_totals *own_counts(void)
{
    return &this_thread->supply.counts;
}

DEFINE_GETTER(gc_no, GC_word, GC_gc_no)
DEFINE_GETTER(heap_size, size_t, heap_size())
DEFINE_GETTER(free_bytes, size_t, excess(heap_size(), pool_usage.in_use))
DEFINE_GETTER(unmapped_bytes, size_t, excess(heap_size_peak(), heap_size()))
DEFINE_GETTER(obtained_from_os_bytes, size_t, pool_usage.obtained)
DEFINE_GETTER(total_bytes, size_t, byte_totals.allocated + own_counts()->allocated)
DEFINE_GETTER(bytes_since_gc, size_t, GC_get_total_bytes() - cycle_totals.allocated)
DEFINE_GETTER(expl_freed_bytes_since_gc, size_t,
              byte_totals.freed + own_counts()->freed - cycle_totals.freed)
DEFINE_GETTER(non_gc_bytes, GC_word, GC_non_gc_bytes + own_counts()->uncollectable)
DEFINE_GETTER(full_gc_total_time, unsigned long,
              measuring ? (cycle_totals.full_time - time_before_measuring) / MILLISECOND : 0)

void GC_set_non_gc_bytes(GC_word bytes)
{
    GC_non_gc_bytes = bytes - own_counts()->uncollectable;
}

void GC_start_performance_measurement(void)
{
    if (!measuring)
        time_before_measuring = cycle_totals.full_time;
    measuring = true;
}

size_t GC_get_memory_use(void)
{
    alloc_lock_acquire();
    growth_finish_sweep();
    size_t bytes = pool_usage.in_use;
    alloc_lock_release();
    return bytes;
}

static void store_if_wanted(GC_word *target, size_t value)
{
    if (target != NULL)
        *target = value;
}

void GC_get_heap_usage_safe(GC_word *heap_size, GC_word *free_bytes, GC_word *unmapped_bytes,
                            GC_word *bytes_since_gc, GC_word *total_bytes)
{
    alloc_lock_acquire();
    store_if_wanted(heap_size, GC_get_heap_size());
    store_if_wanted(free_bytes, GC_get_free_bytes());
    store_if_wanted(unmapped_bytes, GC_get_unmapped_bytes());
    store_if_wanted(bytes_since_gc, GC_get_bytes_since_gc());
    store_if_wanted(total_bytes, GC_get_total_bytes());
    alloc_lock_release();
}

size_t GC_get_prof_stats_unsafe(struct GC_prof_stats_s *stats, size_t bytes)
{
    struct GC_prof_stats_s all = {
        .heapsize_full = GC_get_heap_size() + GC_get_unmapped_bytes(),
        .free_bytes_full = GC_get_free_bytes() + GC_get_unmapped_bytes(),
        .unmapped_bytes = GC_get_unmapped_bytes(),
        .bytes_allocd_since_gc = GC_get_bytes_since_gc(),
        .allocd_bytes_before_gc = cycle_totals.allocated,
        .non_gc_bytes = GC_get_non_gc_bytes(),
        .gc_no = GC_gc_no,
        .markers_m1 = (GC_word)GC_parallel,
        .bytes_reclaimed_since_gc = sweep_reclaimed_bytes() - cycle_totals.reclaimed,
        .reclaimed_bytes_before_gc = cycle_totals.reclaimed,
        .expl_freed_bytes_since_gc = GC_get_expl_freed_bytes_since_gc(),
        .obtained_from_os_bytes = GC_get_obtained_from_os_bytes(),
    };
    /* The client's struct may be older or newer than ours. */
    size_t known = min_size(bytes, sizeof all);
    if (bytes > 0)
        memset(mempcpy(stats, &all, known), 0xff, bytes - known);
    return known;
}

size_t GC_get_prof_stats(struct GC_prof_stats_s *stats, size_t bytes)
{
    WITH_ALLOC_LOCK(bytes = GC_get_prof_stats_unsafe(stats, bytes));
    return bytes;
}

void gleaner_get_stats(struct gleaner_stats *stats)
{
    collector_enter();
    alloc_lock_acquire();
    *stats = (struct gleaner_stats){
        .full_collections = cycle_totals.collections[SCOPE_FULL],
        .minor_collections = cycle_totals.collections[SCOPE_MINOR],
        .incremental_collections = cycle_totals.collections[SCOPE_INCREMENTAL],
        .pauses = pause_times.count,
        .total_pause_nanoseconds = pause_times.total,
        .longest_pause_nanoseconds = pause_times.longest,
        .tracks_writes = growth_options.generational && cards_prepare(),
    };
    alloc_lock_release();
}

void GC_dump_named(const char *title)
{
    collector_enter();
    WITH_ALLOC_LOCK(dump_heap(title));
}

void GC_dump(void)
{
    GC_dump_named(NULL);
}

void GC_dump_regions(void)
{
    WITH_ALLOC_LOCK(dump_spans());
}

void GC_dump_finalization(void)
{
    links_dump();
    finalizers_dump();
}

void GC_print_free_list(int kind, size_t granules)
{
    WITH_ALLOC_LOCK(dump_free_cells((unsigned)kind, size_class_of(granules * GRANULE_BYTES)));
}
