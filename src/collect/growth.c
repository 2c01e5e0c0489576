#include "src/collect/growth.h"

#include "platform/dirty.h"
#include "platform/process.h"
#include "src/base/address_map.h"
#include "src/collect/cards.h"
#include "src/collect/ceiling.h"
#include "src/collect/heap_size.h"
#include "src/collect/helpers.h"
#include "src/collect/incremental.h"
#include "src/collect/nursery.h"
#include "src/collect/observer.h"
#include "src/collect/pacer.h"
#include "src/heap/sweep.h"
#include "src/mark/mark.h"
#include "src/runtime/finalizers.h"
#include "src/runtime/thread.h"

enum { STEP_SPANS = 512, LATELY_COLLECTIONS = 8 };

GC_word GC_free_space_divisor = 3;
struct growth_options growth_options = {.least_budget = 1, .generational = true};

/* From the last full collection. */
static struct pacer_plan plan = {PACER_LEAST_BUDGET, PACER_LEAST_BUDGET};
static size_t live_with_pointers, occupancy_goal = PACER_LEAST_BUDGET;

/* From the last of any scope. */
static struct {
    struct collection collection;
    uint64_t ended_at, program_time;
    size_t ledger, page_faults, busy_cpus;
    bool sweeping;
} last;

static struct nursery_state nursery;
static size_t budget = PACER_LEAST_BUDGET;
static enum scope next_scope = SCOPE_FULL;

/* Sweeping moves bytes between the first two terms, so only allocating and freeing change this. */
static size_t ledger(void)
{
    return occupied_bytes() + sweep_reclaimed_bytes() + address_maps_bytes();
}

size_t growth_spent_bytes(void)
{
    return excess(ledger(), last.ledger);
}

size_t growth_budget(void)
{
    return max_size(budget, min_size(growth_options.least_budget, ceiling_soft() / 2));
}

enum scope growth_next_scope(void)
{
    return next_scope;
}

size_t growth_expected_work(void)
{
    /* Most of a small budget dies young. */
    return max_size(live_with_pointers + mark_root_bytes(),
                    excess(occupancy.with_pointers, 2 * PACER_LEAST_BUDGET));
}

/* Free cells serve only their own size, so a goal that counted them all would grow the heap. */
static size_t goal_within_reach(void)
{
    return min_size(plan.goal, pool_footprint() - free_cell_bytes() / 2);
}

/* If the heap has lately grown in spite of its free cells, they are of the wrong sizes. */
static size_t stranded_bytes(void)
{
    static size_t peak;
    static GC_word grew_at;
    if (heap_size_peak() > peak) {
        peak = heap_size_peak();
        grew_at = GC_gc_no;
    }
    return GC_gc_no - grew_at < LATELY_COLLECTIONS ? free_cell_bytes() : 0;
}

static void plan_full_budget(void)
{
    ceiling_refresh_if_old();
    /* Counting what only waits for its finalizer would let garbage raise the budget. */
    live_with_pointers = excess(occupancy.with_pointers, finalizers_queued_bytes());
    /* So would what was marked early in a late incremental cycle, and has died since. */
    bool stepped = last.collection.scope == SCOPE_INCREMENTAL;
    size_t doubtful = stepped ? excess(last.collection.allocated, plan.budget) : 0;
    plan = pacer_plan((struct pacer_input){
        .live_with_pointers = excess(live_with_pointers, doubtful),
        .live_pointer_free = excess(occupancy.pointer_free, excess(doubtful, live_with_pointers)),
        .awaiting_finalizers = finalizers_queued_bytes(),
        .stranded = stranded_bytes(),
        .roots = mark_root_bytes() + address_maps_bytes() / 2,
        .busy_cpus = last.busy_cpus,
        .divisor = GC_free_space_divisor,
        .least_budget = growth_options.least_budget,
        .promised_heap = heap_size_promised(),
        .previous_goal = last.collection.shrink == SHRINK_GRADUALLY ? goal_within_reach() : 0,
        .limit = ceiling_soft(),
    });
    occupancy_goal = occupied_bytes() + plan.budget;
}

/* Zero if the next collection is to be a full one. */
static size_t plan_nursery(size_t room)
{
    bool minor = last.collection.scope == SCOPE_MINOR;
    if (!growth_options.generational || incremental_is_paced())
        return 0;
    size_t faults_before = last.page_faults;
    size_t faults = minor ? os_page_faults() - faults_before : 0;
    size_t bytes = nursery_plan(
        &nursery,
        (struct nursery_sample){
            .minor = minor,
            .tracking_failed = last.collection.tracking_failed,
            .collection_time = last.collection.time,
            .program_time = last.program_time,
            .page_faults = faults,
            .allocated = last.collection.allocated,
            .live = excess(occupied_bytes(), growth_spent_bytes()),
            .young_survivors = sweep_estimate_survivors(last.collection.allocated),
            .always_rescanned = occupancy.opaque + finalizers_queued_bytes(),
            .full_budget = plan.budget,
            .room = excess(room, occupancy.room_in_dense_spans),
            /* Clients with weak tables go through them after every collection. */
            .least_nursery = max_size(pacer_floor(last.busy_cpus), 4 * address_maps_bytes()),
        });
    if (bytes > 0)
        last.page_faults = os_page_faults();
    if (!minor && !nursery.minors_pay)
        cards_stop_tracking();
    return bytes;
}

static void make_plan(void)
{
    if (last.collection.scope != SCOPE_MINOR)
        plan_full_budget();
    size_t room = excess(occupancy_goal, occupied_bytes()), nursery_bytes = plan_nursery(room);
    next_scope = nursery_bytes ? SCOPE_MINOR : SCOPE_FULL;
    budget = nursery_bytes ? nursery_bytes : room;
    /* A minor collection scans all of an old span in which anything was allocated. */
    spans_spare_dense(next_scope == SCOPE_MINOR);
}

static void sweep(size_t spans)
{
    if (!last.sweeping || !sweep_some(spans))
        return;
    last.sweeping = false;
    make_plan();
    if (last.collection.scope != SCOPE_MINOR)
        shrink_for_budget(plan.budget, last.collection.shrink);
    observer_note_swept();
}

bool growth_step(void)
{
    if (!last.sweeping)
        shrink_step();
    sweep(STEP_SPANS);
    return last.sweeping;
}

void growth_finish_sweep(void)
{
    sweep(SIZE_MAX);
}

static bool exceeds_budget(size_t request)
{
    /* A request larger than the budget would exceed it again straight after a collection. */
    return growth_spent_bytes() + min_size(request, growth_budget() / 2) > growth_budget();
}

bool growth_collection_is_due(size_t request)
{
    if (exceeds_budget(request))
        growth_finish_sweep();
    return exceeds_budget(request);
}

static size_t count_busy_cpus(void)
{
    size_t busy_threads = 0;
    FOR_EACH_THREAD (thread)
        busy_threads += thread->busy_until == GC_gc_no;
    return busy_threads > 1 ? min_size(busy_threads, helpers_usable_cpus()) : 1;
}

void growth_note_collection(struct collection collection)
{
    uint64_t now = os_now();
    last.collection = collection;
    last.program_time = last.ended_at ? excess(now - last.ended_at, collection.time) : FOREVER;
    last.ended_at = now;
    last.ledger = ledger();
    last.busy_cpus = count_busy_cpus();
    last.sweeping = true;
}

void growth_postpone(void)
{
    budget = 2 * max_size(growth_spent_bytes(), PACER_LEAST_BUDGET);
}

bool growth_expand(size_t bytes)
{
    growth_finish_sweep();
    if (!heap_size_promise_more(bytes))
        return false;
    occupancy_goal = max_size(occupancy_goal, heap_size_promised());
    budget = max_size(budget, growth_spent_bytes() + heap_size_promised() - occupied_bytes());
    heap_size_report();
    return true;
}
