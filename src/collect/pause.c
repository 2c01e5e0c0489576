#include "src/collect/pause.h"

#include "platform/process.h"
#include "src/base/alloc_lock.h"
#include "src/collect/growth.h"
#include "src/record/timeline.h"
#include "src/runtime/finalizers.h"
#include "src/runtime/roots.h"
#include "src/runtime/stacks.h"
#include "src/runtime/toggle_refs.h"
#include "src/runtime/world.h"

struct pause {
    void (*work)(void *context);
    void *context;
    bool stopped;
};

static void push_nothing(void)
{
}

int GC_dont_gc;
GC_push_other_roots_proc GC_push_other_roots = push_nothing;
struct pause_hooks pause_hooks;
struct pause_times pause_times;

void report_event(GC_EventType event)
{
    if (pause_hooks.on_event != NULL)
        pause_hooks.on_event(event);
}

bool pause_is_allowed(void)
{
    return !GC_dont_gc && alloc_lock_depth() == 1 && thread_attach() != NULL;
}

static void call_root_hook(void)
{
    if (GC_push_other_roots != NULL)
        GC_push_other_roots();
}

void pause_push_roots(void)
{
    call_root_hook(); /* first, since it may say which stacks the threads are on */
    roots_push_static();
    stacks_push();
    finalizers_push_roots();
    toggle_refs_push_roots();
}

static void record_time(uint64_t time)
{
    pause_times = (struct pause_times){pause_times.count + 1, pause_times.total + time,
                                       max_size(pause_times.longest, time), time};
}

static void stop_and_work(uintptr_t sp, void *context)
{
    struct pause *pause = context;
    report_event(GC_EVENT_PRE_STOP_WORLD);
    growth_finish_sweep();
    uint64_t started = os_now();
    timeline_start("stop");
    pause->stopped = world_stop();
    if (pause->stopped) {
        os_thread_describe_self(&this_thread->os, sp);
        report_event(GC_EVENT_POST_STOP_WORLD);
        timeline_phase("mark");
        pause->work(pause->context);
        timeline_phase("resume");
        report_event(GC_EVENT_PRE_START_WORLD);
        world_start();
        timeline_phase(NULL);
        record_time(os_now() - started);
    }
    report_event(GC_EVENT_POST_START_WORLD);
}

/* Marking leaves addresses in dead frames, where a later collection would find them. */
NOINLINE static void wipe_dead_frames(void)
{
    char frames[2 * KIB];
    explicit_bzero(frames, sizeof frames);
}

bool pause_run(enum pause_roots roots, void (*work)(void *context), void *context)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (roots == WITH_ROOTS && pause_hooks.on_start != NULL)
        pause_hooks.on_start();
    struct pause pause = {work, context, false};
    os_call_with_registers_saved(stop_and_work, &pause);
    if (roots == WITH_ROOTS && !pause.stopped)
        call_root_hook(); /* it may release a lock that the start callback took */
    wipe_dead_frames();
    pthread_setcancelstate(cancel_state, NULL);
    return pause.stopped;
}
