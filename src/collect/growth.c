#include "src/collect/growth.h"

#include "platform/process.h"
#include "src/base/address_map.h"
#include "src/base/meta.h"
#include "src/collect/pacer.h"
#include "src/heap/sweep.h"
#include "src/mark/mark.h"
#include "src/runtime/finalizers.h"

enum { STEP_SPANS = 512 };

GC_word GC_free_space_divisor = 3;
GC_on_heap_resize_proc GC_on_heap_resize;
struct growth_options growth_options = {.least_budget = 1};

static struct pacer_plan plan = {PACER_LEAST_BUDGET, PACER_LEAST_BUDGET};
static size_t max_heap_bytes = SIZE_MAX, peak_heap_bytes;
static bool sweeping;
static enum shrink pending_shrink;
static size_t baseline, promised_bytes, reported_bytes, live_with_pointers;

/* The heap sizes that the system's limits allow. */
static struct {
    size_t resident, mapped;
    size_t recheck_at_bytes;
    uint64_t checked_at;
} ceiling = {SIZE_MAX, SIZE_MAX, MIB, 0};

static size_t footprint(void)
{
    return pool_usage.in_use + pool_usage.resident_free;
}

/* Sweeping moves bytes from one term to the other, so only allocating and freeing change the sum.
 */
static size_t ledger(void)
{
    return occupied_bytes() + sweep_reclaimed_bytes() + address_maps_bytes();
}

size_t growth_spent_bytes(void)
{
    return excess(ledger(), baseline);
}

size_t growth_budget(void)
{
    size_t wanted = max_size(plan.budget, growth_options.least_budget);
    return min_size(wanted, max_size(plan.budget, ceiling.resident / 2));
}

size_t growth_expected_work(void)
{
    /* Most of a small budget dies young. */
    return max_size(live_with_pointers + mark_root_bytes(),
                    excess(occupancy.with_pointers, 2 * PACER_LEAST_BUDGET));
}

static size_t hard_limit(void)
{
    return min_size(max_heap_bytes, ceiling.resident);
}

void growth_set_max_heap(size_t bytes)
{
    max_heap_bytes = bytes ? bytes : SIZE_MAX;
    pool_set_limit(hard_limit());
}

/* Part of the room is left for metadata and for the rest of the program. */
static size_t ceiling_from_room(size_t room)
{
    if (room == SIZE_MAX)
        return SIZE_MAX;
    size_t total = footprint() + room;
    return excess(total, max_size(room / 8, total / 32) + 4 * MIB);
}

static void read_system_limits(void)
{
    size_t resident_room = os_resident_room(), address_room = os_address_room();
    size_t step = min_size(min_size(resident_room, address_room) / 4, 4 * footprint());
    ceiling.resident = ceiling_from_room(resident_room);
    ceiling.mapped = ceiling_from_room(address_room);
    ceiling.recheck_at_bytes = footprint() + max_size(step, MIB);
    ceiling.checked_at = os_now();
}

void growth_check_limits(size_t request)
{
    size_t wanted = footprint() + request;
    if (wanted > ceiling.recheck_at_bytes || wanted > ceiling.resident)
        read_system_limits();
    pool_set_limit(hard_limit());
}

static void keep_resident(size_t bytes)
{
    size_t promised_free = excess(promised_bytes, pool_usage.in_use);
    size_t before = pool_usage.resident_free;
    pool_trim(max_size(bytes, promised_free));
    if (before - pool_usage.resident_free > PACER_LEAST_BUDGET)
        meta_trim();
    if (ceiling.mapped != SIZE_MAX && before > pool_usage.resident_free)
        pool_unmap_unused();
}

void growth_trim(size_t slack_bytes)
{
    /* Some more than the plan needs, or pages would go back and forth in every cycle. */
    size_t budget = growth_budget();
    if (!growth_options.never_shrink)
        keep_resident(excess(budget, growth_spent_bytes()) + budget / 2 + slack_bytes);
}

static void shrink(void)
{
    if (pending_shrink == SHRINK_FULLY) {
        promised_bytes = 0;
        keep_resident(0);
    }
    growth_trim(0);
    /* Free cells that the next cycle will not need are memory that no other size can use. */
    size_t holes = excess(pool_usage.in_use, occupied_bytes());
    if (pending_shrink == SHRINK_FULLY || (holes / 2 > plan.budget && !growth_options.never_shrink))
        spans_trim_sparse();
}

static void make_plan(void)
{
    if (os_now() - ceiling.checked_at > SECOND)
        read_system_limits();
    /* Counting what only waits for its finalizer would let garbage raise the budget. */
    live_with_pointers = excess(occupancy.with_pointers, finalizers_queued_bytes());
    plan = pacer_plan((struct pacer_input){
        .live_with_pointers = live_with_pointers,
        .live_pointer_free = occupancy.pointer_free,
        .roots = mark_root_bytes() + address_maps_bytes() / 2,
        .divisor = GC_free_space_divisor,
        .least_budget = growth_options.least_budget,
        .promised_heap = promised_bytes,
        .previous_goal = pending_shrink == SHRINK_GRADUALLY ? plan.goal : 0,
        .limit = min_size(hard_limit(), ceiling.mapped),
    });
}

static void sweep(size_t spans)
{
    if (!sweeping || !sweep_some(spans))
        return;
    sweeping = false;
    make_plan();
    shrink();
}

void growth_step(void)
{
    sweep(STEP_SPANS);
}

void growth_finish_sweep(void)
{
    sweep(SIZE_MAX);
}

static bool exceeds_budget(size_t request)
{
    /* A request larger than the budget would exceed it again straight after a collection. */
    size_t spent = growth_spent_bytes(), budget = growth_budget();
    return spent + min_size(request, budget / 2) > budget;
}

bool growth_collection_is_due(size_t request)
{
    if (exceeds_budget(request))
        growth_finish_sweep();
    return exceeds_budget(request);
}

void growth_note_collection(enum shrink how)
{
    baseline = ledger();
    sweeping = true;
    pending_shrink = how;
}

void growth_postpone(void)
{
    plan.budget = 2 * max_size(growth_spent_bytes(), PACER_LEAST_BUDGET);
}

size_t growth_heap_bytes(void)
{
    return max_size(footprint(), promised_bytes);
}

size_t growth_peak_heap_bytes(void)
{
    return peak_heap_bytes;
}

bool growth_expand(size_t bytes)
{
    size_t before = growth_heap_bytes();
    growth_check_limits(0);
    if (bytes > excess(min_size(hard_limit(), MAX_HEAP_BYTES), before) ||
        !pool_reserve(before + bytes))
        return false;
    promised_bytes = before + bytes;
    plan.budget = max_size(plan.budget, growth_spent_bytes() + promised_bytes - occupied_bytes());
    growth_report_resize();
    return true;
}

void growth_report_resize(void)
{
    peak_heap_bytes = max_size(peak_heap_bytes, growth_heap_bytes());
    if (likely(GC_on_heap_resize == NULL) || reported_bytes == growth_heap_bytes())
        return;
    reported_bytes = growth_heap_bytes();
    GC_on_heap_resize(reported_bytes);
}
