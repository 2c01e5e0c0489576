#include "src/collect/cycle.h"

#include "platform/process.h"
#include "src/base/message.h"
#include "src/collect/cards.h"
#include "src/collect/condemned.h"
#include "src/collect/heap_size.h"
#include "src/collect/helpers.h"
#include "src/collect/observer.h"
#include "src/collect/pause.h"
#include "src/collect/reference.h"
#include "src/heap/sweep.h"
#include "src/mark/mark.h"
#include "src/record/paths.h"
#include "src/record/timeline.h"
#include "src/runtime/finalizers.h"
#include "src/runtime/guards.h"
#include "src/runtime/links.h"
#include "src/runtime/stacks.h"
#include "src/runtime/toggle_refs.h"

enum { WORDS_BETWEEN_STOP_CHECKS = 16 << 10 };

struct cycle {
    struct collection collection;
    GC_stop_func give_up;
    bool parallel, completed;
    uint64_t inspecting_time;
};

struct cycle_options cycle_options = {.default_stop = never_stop};
struct cycle_totals cycle_totals;

int never_stop(void)
{
    return false;
}

static bool schedule_rescans(enum scope scope)
{
    struct card_pass pass = {.protection = scope == SCOPE_MINOR ? PROTECT_OLD : PROTECT_NONE,
                             .rescan = true};
    return cards_prepare() && cards_clean(&pass, 0, heap_blocks()) && cards_rescan_opaque();
}

static void widen_scope_on_doubt(struct collection *collection)
{
    bool marks_serve = heap.marking == (collection->scope == SCOPE_INCREMENTAL);
    if (collection->scope == SCOPE_FULL || !marks_serve || !marks_are_trusted()) {
        collection->scope = SCOPE_FULL;
    } else if (!schedule_rescans(collection->scope)) {
        collection->scope = SCOPE_FULL;
        collection->tracking_failed = true;
    }
}

static void abandon_marking(void)
{
    mark_end();
    mark_distrust();
    sweep_unmark_all();
}

static void show_roots_to_both(struct range words, enum pointer_rule rule)
{
    reference_record_roots(words, rule);
    paths_observe_roots(words, rule);
}

static bool mark_from_roots(const struct cycle *cycle)
{
    bool full = cycle->collection.scope == SCOPE_FULL;
    bool verifying = cycle_options.verify && reference_begin(!full);
    struct mark_plan plan = {.push_roots = pause_push_roots,
                             .observe_roots = verifying ? reference_record_roots : NULL,
                             .parallel = cycle->parallel};
    if (observer_plan_snapshot(cycle->collection.scope))
        plan.observe_roots = show_roots_to_both;
    if (full && heap.marking)
        abandon_marking();
    if (full)
        cycle_begin_marking(plan);
    else
        mark_resume(plan);
    /* The start callback has run, so the root hook must too before anything is given up. */
    while (!GC_mark_some(WORDS_BETWEEN_STOP_CHECKS))
        if (mark_state() == MS_ROOTS_PUSHED && cycle->give_up())
            return false;
    return true;
}

void cycle_begin_marking(struct mark_plan plan)
{
    finalizers_unsettle();
    links_unsettle();
    mark_begin(plan);
}

static void check_marks(void)
{
    reference_trace();
    reference_check_marks();
    reference_end();
}

/* The pacer must not see the time of the verifier or a snapshot. */
static void inspect_if(bool wanted, struct cycle *cycle, void (*step)(void))
{
    if (!wanted)
        return;
    uint64_t started = os_now();
    step();
    cycle->inspecting_time += os_now() - started;
}

static void keep_what_caches_hold(void)
{
    supply_release_idle_caches(&shared_supply);
    FOR_EACH_THREAD (thread) {
        if (supply_has_idle_caches(&thread->supply) && stacks_show_thread_at_rest(thread))
            supply_release_idle_caches(&thread->supply);
        supply_mark_held_cells(&thread->supply);
    }
}

static void decide_on_the_unreached(void)
{
    condemned_mark_children();
    links_clear_short();
    finalizers_queue_dead();
    links_clear_long();
    toggle_refs_drop_dead();
    keep_what_caches_hold();
    condemned_gather();
    guards_check_all();
}

static void begin_sweep(enum scope scope)
{
    supply_report(&shared_supply);
    supply_report(&this_thread->supply);
    cycle_totals.allocated = byte_totals.allocated;
    cycle_totals.freed = byte_totals.freed;
    cycle_totals.reclaimed = sweep_reclaimed_bytes();
    sweep_begin(scope == SCOPE_MINOR ? SPANS_YOUNG : SPANS_IN_USE);
    supply_sweep_spans(&shared_supply);
    FOR_EACH_THREAD (thread)
        supply_sweep_spans(&thread->supply);
}

static void collect_in_pause(void *context)
{
    struct cycle *cycle = context;
    report_event(GC_EVENT_MARK_START);
    widen_scope_on_doubt(&cycle->collection);
    cycle->completed = mark_from_roots(cycle);
    if (!cycle->completed) {
        reference_end();
        abandon_marking();
        return;
    }
    inspect_if(cycle_options.verify, cycle, check_marks);
    inspect_if(observer_samples, cycle, observer_take_planned_snapshot);
    timeline_phase("finalize");
    cycle->collection.allocated = growth_spent_bytes();
    decide_on_the_unreached();
    observer_note_survivors();
    inspect_if(cycle_options.verify, cycle, reference_remember_heap);
    mark_end();
    begin_sweep(cycle->collection.scope);
    GC_gc_no++;
    report_event(GC_EVENT_MARK_END);
}

static void reclaim(enum shrink shrink)
{
    report_event(GC_EVENT_RECLAIM_START);
    finalizers_announce();
    bool leaked = condemned_dispose(), damaged = guards_found_damage();
    if ((leaked || damaged) && cycle_options.abort_on_leak)
        fatal("leaked or smashed objects were found, and GC_ABORT_ON_LEAK is set");
    if (shrink != SHRINK_GRADUALLY)
        growth_finish_sweep();
    report_event(GC_EVENT_RECLAIM_END);
    heap_size_report();
}

static void record(const struct cycle *cycle)
{
    static const char *const names[] = {"full", "minor", "incremental"};
    const struct collection *collection = &cycle->collection;
    cycle_totals.collections[collection->scope]++;
    cycle_totals.full_time += collection->scope == SCOPE_FULL ? collection->time : 0;
    observer_note_collection(names[collection->scope], collection->allocated);
    if (messages.log_collections)
        print(CHANNEL_LOG,
              "gleaner: collection %lu, %s%s: %zu KiB allocated, paused %zu us, heap %zu KiB\n",
              GC_gc_no, names[collection->scope],
              collection->tracking_failed ? " since writes cannot be tracked" : "",
              collection->allocated / KIB, (size_t)(pause_times.last / MICROSECOND),
              heap_size() / KIB);
}

static void run(struct cycle *cycle)
{
    if (cycle_options.inspect != NULL)
        cycle_options.inspect();
    growth_finish_sweep();
    cycle->parallel = helpers_prepare(growth_expected_work());
    report_event(GC_EVENT_START);
    toggle_refs_review();
    if (!pause_run(WITH_ROOTS, collect_in_pause, cycle) || !cycle->completed)
        return;
    cycle->collection.time = pause_times.last - cycle->inspecting_time;
    growth_note_collection(cycle->collection);
    record(cycle);
    reclaim(cycle->collection.shrink);
    report_event(GC_EVENT_END);
}

bool cycle_collect(enum scope scope, enum shrink shrink, GC_stop_func give_up)
{
    if (!pause_is_allowed() || give_up())
        return false;
    struct cycle cycle = {.collection = {.scope = scope, .shrink = shrink}, .give_up = give_up};
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    run(&cycle);
    pthread_setcancelstate(cancel_state, NULL);
    return cycle.completed;
}
