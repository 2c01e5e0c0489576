/* incremental.c - incremental and minor collections on request. */
#include "src/collect/incremental.h"
#include "src/api/setting.h"
#include "src/collect/cycle.h"
#include "src/collect/finalizing.h"
#include "src/collect/pause.h"
#include "src/collect/schedule.h"
#include "src/collect/startup.h"

#include <gc/gleaner.h>

/* Steps go by time, and the pacer chooses between minor and full, so these are only kept. */
static int rate = 10, max_prior_attempts = 1, manual_dirty_allowed;

DEFINE_SETTING(full_freq, int, GC_full_freq)
DEFINE_SETTING(rate, int, rate)
DEFINE_SETTING(max_prior_attempts, int, max_prior_attempts)
DEFINE_SETTING(manual_vdb_allowed, int, manual_dirty_allowed)
DEFINE_GETTER(time_limit, unsigned long, GC_time_limit)

void GC_set_time_limit(unsigned long milliseconds)
{
    GC_time_limit = milliseconds;
    incremental_options.limit_was_chosen = true;
}

void GC_set_time_limit_tv(struct GC_timeval_s limit)
{
    GC_set_time_limit(limit.tv_ms);
    incremental_options.limit_nanoseconds = limit.tv_nsec;
}

struct GC_timeval_s GC_get_time_limit_tv(void)
{
    return (struct GC_timeval_s){GC_time_limit, incremental_options.limit_nanoseconds};
}

void GC_enable_incremental(void)
{
    collector_enter();
    WITH_ALLOC_LOCK(incremental_enable());
}

int GC_is_incremental_mode(void)
{
    return incremental_is_enabled();
}

int GC_incremental_protection_needs(void)
{
    return GC_PROTECTS_NONE; /* none that the program can notice */
}

void GC_start_incremental_collection(void)
{
    collector_enter();
    alloc_lock_acquire();
    if (incremental_is_enabled() && !incremental_is_under_way()) {
        growth_finish_sweep();
        incremental_step();
    }
    alloc_lock_release();
}

int GC_collect_a_little(void)
{
    collector_enter();
    alloc_lock_acquire();
    /* Starting early leaves the work to calls like this one, and none to allocation. */
    bool worthwhile = incremental_is_paced() && growth_spent_bytes() >= growth_budget() / 2;
    if (worthwhile || incremental_is_under_way())
        incremental_step();
    else if (!growth_step())
        schedule_collect_if_due(0);
    bool more = incremental_is_under_way() && pause_is_allowed();
    alloc_lock_release();
    finalize_if_due();
    return more;
}

int gleaner_collect_minor(void)
{
    collector_enter();
    alloc_lock_acquire();
    size_t before = cycle_totals.collections[SCOPE_MINOR];
    cycle_collect(growth_options.generational ? SCOPE_MINOR : SCOPE_FULL, SHRINK_GRADUALLY,
                  never_stop);
    bool was_minor = cycle_totals.collections[SCOPE_MINOR] != before;
    alloc_lock_release();
    finalize_if_due();
    return was_minor;
}

/* The kernel records every write, so the program need not. */
void GC_end_stubborn_change(const void *object)
{
    (void)object;
}

DEFINE_ALIAS(GC_change_stubborn, GC_end_stubborn_change);
DEFINE_ALIAS(GC_debug_change_stubborn, GC_end_stubborn_change);
DEFINE_ALIAS(GC_debug_end_stubborn_change, GC_end_stubborn_change);

void GC_ptr_store_and_dirty(void *slot, const void *value)
{
    *(const void **)slot = value;
}
