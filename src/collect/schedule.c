#include "src/collect/schedule.h"

#include "src/collect/cycle.h"
#include "src/collect/heap_size.h"
#include "src/collect/incremental.h"
#include "src/collect/observer.h"
#include "src/collect/pause.h"
#include "src/heap/pool.h"

int GC_dont_expand, GC_use_entire_heap;
bool automatic_collection_disabled;

static bool goes_by_steps(void)
{
    return incremental_is_paced() || incremental_is_under_way();
}

size_t schedule_allowance(void)
{
    if (automatic_collection_disabled || GC_dont_gc)
        return SIZE_MAX;
    return goes_by_steps() ? incremental_allowance()
                           : excess(growth_budget(), growth_spent_bytes());
}

bool schedule_is_due(size_t request)
{
    if (automatic_collection_disabled || GC_dont_gc)
        return false;
    if (goes_by_steps())
        return incremental_allowance() == 0;
    bool has_room = heap_size() - pool_usage.in_use >= request + LARGEST_REFILL_BYTES;
    if (GC_dont_expand && !has_room && growth_spent_bytes() >= heap_size() / 8)
        return true;
    return growth_collection_is_due(request) && !(GC_use_entire_heap && has_room);
}

void schedule_collect_if_due(size_t request)
{
    if (unlikely(observer_awaits_collection()) && !automatic_collection_disabled)
        cycle_collect(SCOPE_FULL, SHRINK_GRADUALLY, never_stop);
    if (!schedule_is_due(request) || !pause_is_allowed())
        return;
    if (goes_by_steps())
        incremental_step();
    else if (!cycle_collect(growth_next_scope(), SHRINK_GRADUALLY, cycle_options.default_stop))
        growth_postpone();
}
