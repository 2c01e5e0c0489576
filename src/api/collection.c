/* collection.c - starting, preventing, pacing and watching collections. */
#include "src/api/setting.h"
#include "src/collect/ceiling.h"
#include "src/collect/cycle.h"
#include "src/collect/environment.h"
#include "src/collect/finalizing.h"
#include "src/collect/pause.h"
#include "src/collect/schedule.h"
#include "src/collect/startup.h"
#include "src/runtime/world.h"

static bool collect(GC_stop_func give_up, enum shrink shrink)
{
    bool collected;
    collector_enter();
    WITH_ALLOC_LOCK(collected = cycle_collect(SCOPE_FULL, shrink,
                                              give_up ? give_up : cycle_options.default_stop));
    finalize_if_due();
    return collected;
}

int GC_try_to_collect(GC_stop_func stop)
{
    collector_enter(); /* it reads the setting */
    return collect(stop, client_settings.unmap_on_gcollect ? SHRINK_FULLY : SHRINK_TO_PLAN);
}

void GC_gcollect(void)
{
    GC_try_to_collect(NULL);
}

void GC_gcollect_and_unmap(void)
{
    collect(never_stop, SHRINK_FULLY);
}

void GC_disable(void)
{
    WITH_ALLOC_LOCK(GC_dont_gc++);
}

void GC_enable(void)
{
    WITH_ALLOC_LOCK(GC_dont_gc -= GC_dont_gc > 0);
}

int GC_is_disabled(void)
{
    return GC_dont_gc != 0;
}

int GC_expand_hp(size_t bytes)
{
    bool expanded;
    collector_enter();
    WITH_ALLOC_LOCK(expanded = growth_expand(bytes));
    return expanded;
}

void GC_set_max_heap_size(GC_word bytes)
{
    WITH_ALLOC_LOCK(ceiling_set_max_heap(bytes));
}

DEFINE_SETTING(free_space_divisor, GC_word, GC_free_space_divisor)
DEFINE_SETTING(min_bytes_allocd, size_t, growth_options.least_budget)
DEFINE_SETTING(dont_expand, int, GC_dont_expand)
DEFINE_SETTING(max_retries, GC_word, GC_max_retries)
DEFINE_SETTING(force_unmap_on_gcollect, int, client_settings.unmap_on_gcollect)
DEFINE_LOCKED_SETTING(disable_automatic_collection, int, automatic_collection_disabled)
DEFINE_LOCKED_SETTING(stop_func, GC_stop_func, cycle_options.default_stop)
DEFINE_LOCKED_SETTING(start_callback, GC_start_callback_proc, pause_hooks.on_start)
DEFINE_LOCKED_SETTING(on_collection_event, GC_on_collection_event_proc, pause_hooks.on_event)
DEFINE_LOCKED_SETTING(on_thread_event, GC_on_thread_event_proc, on_thread_event)
DEFINE_LOCKED_SETTING(on_heap_resize, GC_on_heap_resize_proc, GC_on_heap_resize)

/* The pacer counts finalizers as roots instead. */
static GC_word bytes_per_finalizer = 10000;
DEFINE_SETTING(allocd_bytes_per_finalizer, GC_word, bytes_per_finalizer)
