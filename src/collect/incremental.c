#include "src/collect/incremental.h"

#include "platform/memory.h"
#include "platform/process.h"
#include "src/collect/cards.h"
#include "src/collect/cycle.h"
#include "src/collect/observer.h"
#include "src/collect/pause.h"
#include "src/collect/reference.h"
#include "src/runtime/finalizers.h"
#include "src/runtime/links.h"

enum {
    DEFAULT_LIMIT_MILLISECONDS = 5,
    WORDS_AT_A_TIME = 2048,
    BLOCKS_AT_A_TIME = 128,
    RECORD_PAGES_AT_A_TIME = 8,
    MAX_ROUNDS = 8,
    LEAST_INTERVAL_BYTES = 16 << 10,
};

enum phase { IDLE, PROTECTING, SCANNING_ROOTS, TRACING, FINISHING };

unsigned long GC_time_limit = GC_TIME_UNLIMITED;
struct incremental_options incremental_options;

static bool enabled, tracking_works;

static struct {
    enum phase phase;
    size_t collection; /* GC_gc_no when the cycle began */
    unsigned round;
    size_t next_block; /* of the pass over the heap's pages */
    struct card_pass pass;
    bool tracking_failed;
    uint64_t deadline;
    size_t spent_at_start, interval, next_step_at; /* in bytes allocated */
} cycle;

bool incremental_is_enabled(void)
{
    return enabled && tracking_works;
}

bool incremental_is_paced(void)
{
    return enabled && GC_time_limit < GC_TIME_UNLIMITED;
}

void incremental_enable(void)
{
    if (enabled || incremental_options.forbidden || !growth_options.generational || GC_find_leak ||
        !cards_prepare())
        return;
    enabled = tracking_works = true;
    if (!incremental_options.limit_was_chosen && GC_time_limit == GC_TIME_UNLIMITED)
        GC_time_limit = DEFAULT_LIMIT_MILLISECONDS;
    /* Clearing one can take longer than a step, and protection would split it anyway. */
    if (incremental_is_paced())
        os_forgo_huge_pages();
}

static uint64_t time_limit(void)
{
    return min_size(GC_time_limit, GC_TIME_UNLIMITED) * MILLISECOND +
           incremental_options.limit_nanoseconds;
}

static bool has_time(void)
{
    return os_now() < cycle.deadline;
}

bool incremental_is_under_way(void)
{
    /* Another collection may have taken over. */
    bool began_marking = cycle.phase > SCANNING_ROOTS || cycle.round > 0;
    if (cycle.collection != GC_gc_no || (began_marking && !heap.marking))
        cycle.phase = IDLE;
    return cycle.phase != IDLE;
}

static size_t spent_in_cycle(void)
{
    return excess(growth_spent_bytes(), cycle.spent_at_start);
}

/* A cycle starts a quarter of the budget early, and aims to end a quarter late. */
static size_t headroom(void)
{
    return growth_budget() / 2;
}

size_t incremental_allowance(void)
{
    size_t due_at = incremental_is_under_way() ? cycle.next_step_at : growth_budget() / 4 * 3;
    return excess(due_at, growth_spent_bytes());
}

static void begin_pass(bool rescan)
{
    cycle.next_block = 0;
    cycle.pass = (struct card_pass){
        .protection = PROTECT_ALL,
        .rescan = rescan,
        .observe_protected = cycle_options.verify ? reference_remember : NULL,
    };
}

/* False once the pass is over. */
static bool clean_some_pages(void)
{
    size_t first = cycle.next_block;
    if (first >= heap_blocks() || cycle.tracking_failed)
        return false;
    cycle.next_block = cards_next_boundary(first + BLOCKS_AT_A_TIME);
    cycle.tracking_failed = !cards_clean(&cycle.pass, first, cycle.next_block);
    return true;
}

static void begin_cycle(void)
{
    /* Marking takes about a nanosecond for each byte, rounds included. */
    size_t steps = growth_expected_work() / max_size(time_limit(), 50 * MICROSECOND) + MAX_ROUNDS;
    cycle.phase = PROTECTING;
    cycle.collection = GC_gc_no;
    cycle.round = 0;
    cycle.spent_at_start = cycle.next_step_at = growth_spent_bytes();
    cycle.interval = headroom() / steps;
    begin_pass(false);
    mark_distrust(); /* pages are about to be protected with no rescan */
}

static void protect_pages(void)
{
    do {
        if (!clean_some_pages())
            cycle.phase = SCANNING_ROOTS;
    } while (cycle.phase == PROTECTING && has_time());
}

static void end_round(void)
{
    /* The last pause must rescan about as much as this round did, at a byte each nanosecond. */
    bool settled = cycle.round > 0 && cycle.pass.dirty_bytes <= max_size(time_limit(), 256 * KIB);
    cycle.phase = settled || cycle.round == MAX_ROUNDS ? FINISHING : SCANNING_ROOTS;
    if (cycle.round++ > 0)
        cycle.interval /= 4; /* so that the program writes less during the next */
    cycle.next_step_at = growth_spent_bytes();
}

/* False once the round has nothing left to do. */
static bool trace_some(void)
{
    if (!GC_mark_some(WORDS_AT_A_TIME))
        return true;
    if (cycle.round == 0)
        return false;
    return finalizers_settle_some(RECORD_PAGES_AT_A_TIME) ||
           links_settle_some(RECORD_PAGES_AT_A_TIME) || clean_some_pages();
}

static void trace(void *unused)
{
    (void)unused;
    mark_set_active(true);
    if (cycle.phase == SCANNING_ROOTS) {
        struct mark_plan plan = {.stepwise = true};
        if (cycle.round == 0)
            cycle_begin_marking(plan);
        else
            mark_resume(plan);
        finalizers_reconsider();
        links_reconsider();
        pause_push_roots();
        begin_pass(true);
        cycle.phase = TRACING;
    }
    do {
        if (!trace_some())
            end_round();
    } while (cycle.phase == TRACING && has_time());
    mark_set_active(false);
}

static bool take_step(void)
{
    if (cycle.tracking_failed)
        return cycle_collect(SCOPE_FULL, SHRINK_GRADUALLY, never_stop);
    if (cycle.phase == FINISHING || spent_in_cycle() > 4 * headroom())
        return cycle_collect(SCOPE_INCREMENTAL, SHRINK_GRADUALLY, never_stop);
    if (cycle.phase == PROTECTING)
        protect_pages();
    else if (pause_run(cycle.phase == SCANNING_ROOTS ? WITH_ROOTS : WITHOUT_ROOTS, trace, NULL))
        observer_note_step();
    else
        return false;
    return true;
}

static void plan_next_step(void)
{
    size_t lateness = 4 * excess(spent_in_cycle(), headroom()) / max_size(headroom(), 1);
    size_t interval = max_size(cycle.interval >> min_size(lateness, 32), LEAST_INTERVAL_BYTES);
    /* Steps that the client takes itself put off those that allocation would. */
    bool last = cycle.phase == FINISHING;
    cycle.next_step_at = max_size(cycle.next_step_at, growth_spent_bytes()) +
                         (last ? LEAST_INTERVAL_BYTES : interval);
}

void incremental_step(void)
{
    if (!pause_is_allowed())
        return;
    cycle.deadline = os_now() + time_limit();
    if (!incremental_is_under_way()) {
        while (growth_step())
            if (!has_time())
                return;
        cycle.tracking_failed = false;
        begin_cycle();
    }
    tracking_works = cards_prepare();
    cycle.tracking_failed |= !tracking_works;
    if (take_step()) {
        plan_next_step();
    } else {
        growth_postpone();
        cycle.next_step_at = 2 * growth_spent_bytes();
    }
}
