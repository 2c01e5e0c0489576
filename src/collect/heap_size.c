#include "src/collect/heap_size.h"

#include "src/collect/ceiling.h"
#include "src/heap/pool.h"

#include <gc/gc.h>

GC_on_heap_resize_proc GC_on_heap_resize;

static size_t promised, reported, peak;

size_t heap_size(void)
{
    return max_size(pool_footprint(), promised);
}

size_t heap_size_peak(void)
{
    return peak;
}

void heap_size_report(void)
{
    peak = max_size(peak, heap_size());
    if (likely(GC_on_heap_resize == NULL) || reported == heap_size())
        return;
    reported = heap_size();
    GC_on_heap_resize(reported);
}

size_t heap_size_promised(void)
{
    return promised;
}

bool heap_size_promise_more(size_t bytes)
{
    size_t before = heap_size();
    ceiling_check(min_size(bytes, MAX_HEAP_BYTES));
    if (bytes > excess(min_size(ceiling_hard(), MAX_HEAP_BYTES), before) ||
        !pool_reserve(before + bytes))
        return false;
    promised = before + bytes;
    return true;
}

void heap_size_withdraw_promise(void)
{
    promised = 0;
}
