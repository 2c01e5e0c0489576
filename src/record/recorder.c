#include "src/record/recorder.h"

#include "src/base/alloc_lock.h"
#include "src/base/settings.h"
#include "src/record/definitions.h"
#include "src/record/listener.h"
#include "src/record/recording.h"
#include "src/record/timeline.h"

#include <unistd.h>

static const struct recorder *active;
static pid_t recorded_pid; /* a child that skipped the fork handlers has another */

enum unwinding recorder_unwinding(void)
{
    static const char *const names[] = {"sampled", "always", "never", NULL};
    static int choice = -1;
    if (choice < 0 && !setting_choice("GLEANER_UNWIND", names, "sampled, always or never", &choice))
        choice = UNWIND_SAMPLED;
    return (enum unwinding)choice;
}

static void serve_this_process(void)
{
    recorded_pid = getpid();
    if (recorder_unwinding() != UNWIND_NEVER)
        listener_start(active);
}

bool recorder_start(const struct recorder *recorder)
{
    if (!recording_open(recorder->kind))
        return false;
    active = recorder;
    serve_this_process();
    return true;
}

void recorder_restart_in_child(void)
{
    if (!recording_is_on || recorded_pid == getpid())
        return;
    recording_reopen();
    definitions_reset();
    snapshots_reset();
    timeline_reset();
    serve_this_process();
}

void recorder_finish(void)
{
    if (recorded_pid != getpid())
        return;
    if (recording_is_on && recorder_unwinding() != UNWIND_NEVER)
        active->take_snapshot(SNAPSHOT_EXIT);
    alloc_lock_acquire();
    timeline_write_usage(active->live_bytes());
    timeline_write_end();
    recording_close();
    alloc_lock_release();
}
