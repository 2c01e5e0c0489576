/* incremental.c - the calls about incremental collection.  Every collection is a full one, which
 * libgc's API allows: GC_is_incremental_mode() says so, and no write needs reporting. */
#include "src/api/setting.h"
#include "src/collect/allocate.h"
#include "src/collect/cycle.h"
#include "src/collect/startup.h"

static unsigned long time_limit_nanoseconds;
static int rate = 10, max_prior_attempts = 1, manual_dirty_allowed;

DEFINE_SETTING(time_limit, unsigned long, GC_time_limit)
DEFINE_SETTING(full_freq, int, GC_full_freq)
DEFINE_SETTING(rate, int, rate)
DEFINE_SETTING(max_prior_attempts, int, max_prior_attempts)
DEFINE_SETTING(manual_vdb_allowed, int, manual_dirty_allowed)

void GC_set_time_limit_tv(struct GC_timeval_s limit)
{
    GC_time_limit = limit.tv_ms;
    time_limit_nanoseconds = limit.tv_nsec;
}

struct GC_timeval_s GC_get_time_limit_tv(void)
{
    return (struct GC_timeval_s){GC_time_limit, time_limit_nanoseconds};
}

void GC_enable_incremental(void)
{
    collector_enter();
}

int GC_is_incremental_mode(void)
{
    return false;
}

int GC_incremental_protection_needs(void)
{
    return GC_PROTECTS_NONE;
}

void GC_start_incremental_collection(void)
{
}

int GC_collect_a_little(void)
{
    collector_enter();
    WITH_ALLOC_LOCK(collect_if_due(0));
    cycle_finalize();
    return false;
}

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
