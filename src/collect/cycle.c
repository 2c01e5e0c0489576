#include "src/collect/cycle.h"

#include "platform/process.h"
#include "src/base/alloc_lock.h"
#include "src/base/message.h"
#include "src/collect/condemned.h"
#include "src/collect/helpers.h"
#include "src/collect/reference.h"
#include "src/heap/sweep.h"
#include "src/mark/mark.h"
#include "src/runtime/finalizers.h"
#include "src/runtime/guards.h"
#include "src/runtime/links.h"
#include "src/runtime/roots.h"
#include "src/runtime/stacks.h"
#include "src/runtime/toggle_refs.h"
#include "src/runtime/world.h"

enum { WORDS_BETWEEN_STOP_CHECKS = 16 << 10 };

struct cycle {
    GC_stop_func give_up;
    enum shrink shrink;
    bool parallel, completed;
};

static void push_nothing(void)
{
}

GC_word GC_gc_no;
int GC_dont_gc, GC_finalize_on_demand;
GC_finalizer_notifier_proc GC_finalizer_notifier;
GC_push_other_roots_proc GC_push_other_roots = push_nothing;

struct cycle_options cycle_options = {.default_stop = never_stop};
uint64_t cycle_total_time;
struct cycle_totals totals_at_collection;

static volatile AO_t notified_collection;

int never_stop(void)
{
    return false;
}

static void report(GC_EventType event)
{
    if (cycle_options.on_event != NULL)
        cycle_options.on_event(event);
}

static void call_root_hook(void)
{
    if (GC_push_other_roots != NULL)
        GC_push_other_roots();
}

static void push_roots(void)
{
    call_root_hook(); /* first, since it may say which stacks the threads are on */
    roots_push_static();
    stacks_push();
    finalizers_push_roots();
    toggle_refs_push_roots();
}

static bool mark_from_roots(const struct cycle *cycle)
{
    bool verifying = cycle_options.verify && reference_begin(), done;
    mark_begin(
        (struct mark_plan){push_roots, verifying ? reference_record_roots : NULL, cycle->parallel});
    /* The start callback has run, so the root hook must too before anything is given up. */
    while (!(done = GC_mark_some(WORDS_BETWEEN_STOP_CHECKS)))
        if (mark_state() == MS_ROOTS_PUSHED && cycle->give_up())
            break;
    if (verifying && done) {
        reference_trace();
        reference_check_marks();
    }
    return done;
}

static void decide_on_the_unreached(void)
{
    condemned_mark_children();
    links_clear_short();
    finalizers_queue_dead();
    links_clear_long();
    toggle_refs_drop_dead();
    supply_mark_held_cells(&shared_supply);
    FOR_EACH_THREAD (thread)
        supply_mark_held_cells(&thread->supply);
    condemned_gather();
    guards_check_all();
}

static void begin_sweep(enum shrink shrink)
{
    supply_report(&shared_supply);
    supply_report(&this_thread->supply);
    totals_at_collection =
        (struct cycle_totals){byte_totals.allocated, byte_totals.freed, sweep_reclaimed_bytes()};
    sweep_begin();
    supply_sweep_spans(&shared_supply);
    FOR_EACH_THREAD (thread)
        supply_sweep_spans(&thread->supply);
    growth_note_collection(shrink);
}

static void pause_and_mark(uintptr_t sp, void *context)
{
    struct cycle *cycle = context;
    report(GC_EVENT_PRE_STOP_WORLD);
    growth_finish_sweep();
    if (!world_stop()) {
        call_root_hook(); /* it may release a lock that the start callback took */
        return;
    }
    os_thread_describe_self(&this_thread->os, sp);
    report(GC_EVENT_POST_STOP_WORLD);

    report(GC_EVENT_MARK_START);
    cycle->completed = mark_from_roots(cycle);
    if (cycle->completed)
        decide_on_the_unreached();
    mark_end();
    reference_end();
    if (cycle->completed) {
        begin_sweep(cycle->shrink);
        GC_gc_no++;
        report(GC_EVENT_MARK_END);
    } else {
        sweep_unmark_all();
    }

    report(GC_EVENT_PRE_START_WORLD);
    world_start();
    report(GC_EVENT_POST_START_WORLD);
}

static void reclaim(enum shrink shrink)
{
    report(GC_EVENT_RECLAIM_START);
    finalizers_announce();
    bool leaked = condemned_dispose(), damaged = guards_found_damage();
    if ((leaked || damaged) && cycle_options.abort_on_leak)
        fatal("leaked or smashed objects were found, and GC_ABORT_ON_LEAK is set");
    if (shrink != SHRINK_GRADUALLY)
        growth_finish_sweep();
    report(GC_EVENT_RECLAIM_END);
    growth_report_resize();
}

/* Marking leaves addresses in dead frames, where a later collection would find them. */
NOINLINE static void wipe_dead_frames(void)
{
    char frames[2 * KIB];
    explicit_bzero(frames, sizeof frames);
}

static void run(struct cycle *cycle)
{
    if (cycle_options.inspect != NULL)
        cycle_options.inspect();
    growth_finish_sweep();
    cycle->parallel = helpers_prepare(growth_expected_work());
    report(GC_EVENT_START);
    toggle_refs_review();
    if (cycle_options.on_start != NULL)
        cycle_options.on_start();
    os_call_with_registers_saved(pause_and_mark, cycle);
    wipe_dead_frames();
    if (!cycle->completed)
        return;
    reclaim(cycle->shrink);
    report(GC_EVENT_END);
}

bool cycle_collect(GC_stop_func give_up, enum shrink shrink)
{
    if (GC_dont_gc || alloc_lock_depth() != 1 || thread_attach() == NULL || give_up())
        return false;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    uint64_t started = os_now();
    struct cycle cycle = {give_up, shrink, false, false};
    run(&cycle);
    uint64_t took = os_now() - started;
    cycle_total_time += took;
    if (messages.log_collections && cycle.completed)
        print(CHANNEL_LOG, "gleaner: collection %lu took %.3f ms with %u markers; heap %zu KiB\n",
              GC_gc_no, (double)took / MILLISECOND, cycle.parallel ? (unsigned)GC_parallel + 1 : 1,
              growth_heap_bytes() / KIB);
    pthread_setcancelstate(cancel_state, NULL);
    return cycle.completed;
}

/* A finalizer that allocates must not start the rest, without end.  But one that left by longjmp
 * looks the same from a deeper frame, so each level of nesting only waits twice as long. */
static bool may_run_finalizers(struct thread *self, uintptr_t frame)
{
    if (frame >= self->finalizing.frame)
        self->finalizing.depth = 0;
    unsigned depth = self->finalizing.depth;
    return depth == 0 || (GC_gc_no - self->finalizing.collection) >> min_size(depth - 1, 32) > 0;
}

static void notify_once(void)
{
    GC_finalizer_notifier_proc notify = GC_finalizer_notifier;
    AO_t last = AO_load(&notified_collection), now = GC_gc_no;
    if (notify != NULL && last != now && AO_compare_and_swap(&notified_collection, last, now))
        notify();
}

void cycle_finalize(void)
{
    if (likely(!finalizers_are_due()) || alloc_lock_depth() > 0 || this_thread == &absent_thread)
        return;
    struct thread *self = this_thread;
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    if (GC_finalize_on_demand) {
        notify_once();
    } else if (may_run_finalizers(self, frame)) {
        struct finalizing outer = self->finalizing;
        self->finalizing = (struct finalizing){outer.depth + 1, frame, GC_gc_no};
        finalizers_run();
        self->finalizing = outer;
    }
}
