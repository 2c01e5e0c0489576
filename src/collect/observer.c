#include "src/collect/observer.h"

#include "platform/process.h"
#include "src/base/alloc_lock.h"
#include "src/collect/cycle.h"
#include "src/collect/pause.h"
#include "src/heap/spans.h"
#include "src/record/recorder.h"
#include "src/record/recording.h"
#include "src/record/sampler.h"
#include "src/record/timeline.h"

#include <stdlib.h>

#define PATIENCE (200 * MILLISECOND)

bool observer_samples;

static volatile unsigned wanted;
static enum snapshot_reason wanted_reason;
static bool planned;
static struct timeline_entry unswept;
static size_t last_live;

bool observer_awaits_collection(void)
{
    return AO_int_load(&wanted);
}

static void want_snapshot(enum snapshot_reason reason)
{
    wanted_reason = reason;
    AO_int_store(&wanted, true);
}

static void collect_if_wanted(void)
{
    if (observer_awaits_collection() && !cycle_collect(SCOPE_FULL, SHRINK_GRADUALLY, never_stop))
        record_note("no snapshot was taken: collection is disabled, or a thread would not stop");
    AO_int_store(&wanted, false);
    growth_finish_sweep();
}

static void take_snapshot(enum snapshot_reason reason)
{
    WITH_ALLOC_LOCK(want_snapshot(reason));
    if (reason == SNAPSHOT_REQUEST)
        os_wait(&wanted, true, PATIENCE);
    WITH_ALLOC_LOCK(collect_if_wanted());
}

static size_t live_bytes(void)
{
    return last_live;
}

static void finish(void)
{
    if (alloc_lock_depth() == 0)
        WITH_ALLOC_LOCK(growth_finish_sweep());
    recorder_finish();
}

void observer_start(void)
{
    static const struct recorder recorder = {"collector", take_snapshot, live_bytes, false, NULL};
    if (!recorder_start(&recorder))
        return;
    observer_samples = recorder_unwinding() != UNWIND_NEVER;
    atexit(finish);
}

void observer_restart_in_child(void)
{
    AO_int_store(&wanted, false);
    recorder_restart_in_child();
}

bool observer_plan_snapshot(enum scope scope)
{
    paths_forget_roots(); /* of a marking that was given up */
    planned = observer_samples && scope == SCOPE_FULL &&
              (observer_awaits_collection() || snapshot_is_due());
    return planned;
}

void observer_take_planned_snapshot(void)
{
    if (!planned)
        return;
    timeline_phase("snapshot");
    snapshot_begin(observer_awaits_collection() ? wanted_reason : SNAPSHOT_PERIODIC, true);
    sampler_count_live();
    snapshot_end(sampler_provenance_of, 0);
    AO_int_store(&wanted, false);
    os_wake_all(&wanted);
}

void observer_note_survivors(void)
{
    if (observer_samples)
        sampler_drop_dead();
}

void observer_note_collection(const char *scope, size_t allocated)
{
    unswept = (struct timeline_entry){GC_gc_no, scope, pause_times.last, allocated, 0};
}

void observer_note_swept(void)
{
    if (!recording_is_on)
        return;
    unswept.live = last_live = excess(occupied_bytes(), growth_spent_bytes());
    timeline_write_collection(unswept);
}

void observer_note_step(void)
{
    timeline_write_collection(
        (struct timeline_entry){GC_gc_no + 1, "step", pause_times.last, 0, last_live});
}
