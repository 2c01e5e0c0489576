#include "src/preload/census.h"

#include "platform/process.h"
#include "src/base/alloc_lock.h"
#include "src/base/message.h"
#include "src/preload/blocks.h"
#include "src/preload/leaks.h"
#include "src/preload/leaks_trace.h"
#include "src/preload/notes.h"
#include "src/preload/room.h"
#include "src/preload/scan.h"
#include "src/preload/setup.h"
#include "src/preload/survey.h"
#include "src/record/recorder.h"
#include "src/record/recording.h"

#include <stdio.h>
#include <stdlib.h>

/* What the census under way works with.  The call is on the stack, where it is not a root. */
static struct {
    enum snapshot_reason reason;
    const struct os_exit_call *exit_call;
    uint64_t started;
    struct vector leaks; /* of struct leak */
    bool is_complete;
} census;

static struct provenance provenance_of(struct cell cell)
{
    return (struct provenance){noted_stack(cell), requested_bytes(cell)};
}

/* A marked cell with no note waits on a list of freed ones, so no path may go through it. */
static void count_live(uint8_t live_state)
{
    FOR_EACH_SPAN (SPANS_IN_USE, span) {
        for (size_t slot = 0; slot < span->cells; slot++) {
            struct cell cell = span_cell(span, slot);
            if (AO_char_load(cell.state) != live_state)
                continue;
            if (has_note(cell))
                snapshot_count_live(noted_stack(cell), (struct tally){requested_bytes(cell), 1});
            else
                cell_set_state(cell, CELL_NEW);
        }
    }
}

static void write_snapshot(uint8_t live_state)
{
    uint64_t marking_time = os_now() - census.started;
    snapshot_begin(census.reason, false);
    count_live(live_state);
    VECTOR_FOR_EACH (&census.leaks, struct leak, leak)
        snapshot_write_leak(leak->stack, leak->direct, leak->owner, leak->tally);
    snapshot_end(provenance_of, marking_time);
}

static struct findings trace_and_count(void)
{
    strict_trace_begin(census.exit_call);
    census.is_complete = survey_doubt() == NULL && leaks_find(&census.leaks);
    if (census.is_complete && survey_doubt() == NULL && recording_is_on)
        write_snapshot(heap.colour);
    strict_trace_end();
    return (struct findings){0};
}

/* Marking would lose track of the blocks that guard mode holds back. */
static struct findings count_without_tracing(void)
{
    census.is_complete = true;
    write_snapshot(CELL_NEW);
    return (struct findings){0};
}

static void explain_failure(const char *doubt)
{
    char text[200];
    snprintf(text, sizeof text, "memory was not searched for leaks: %s", doubt);
    if (recording_is_on)
        record_note(text);
    else if (preload.mode == MODE_LEAKS && standard_error_is_intact())
        print(CHANNEL_ERROR, "gleaner: %s\n", text);
    snapshot_postpone();
}

static void take_census(enum snapshot_reason reason)
{
    struct os_exit_call exit_call = os_find_exit_call();
    if (preload_enter() == NULL)
        return;
    alloc_lock_acquire();
    census = (__typeof__(census)){.reason = reason, .exit_call = &exit_call, .started = os_now()};
    struct findings unused;
    const char *doubt =
        scan_run(preload.mode == MODE_GUARD ? count_without_tracing : trace_and_count, &unused);
    if (doubt != NULL || !census.is_complete)
        explain_failure(doubt ? doubt : "there is no memory for the report");
    else if (!recording_is_on && preload.mode == MODE_LEAKS && standard_error_is_intact())
        leaks_print(&census.leaks);
    vector_release(&census.leaks);
    alloc_lock_release();
}

static void finish(int status, void *unused)
{
    (void)status, (void)unused;
    if (preload.mode == MODE_LEAKS && !recording_is_on)
        take_census(SNAPSHOT_EXIT);
    recorder_finish();
}

void census_start(void)
{
    static const struct recorder for_leaks = {"leaks", take_census, room_used_bytes, false, NULL};
    static const struct recorder for_malloc = {"malloc", take_census, room_used_bytes, true,
                                               blocks_stop_noting};
    bool finds_leaks = preload.mode == MODE_LEAKS;
    bool records = recorder_start(finds_leaks ? &for_leaks : &for_malloc);
    if (records && recorder_unwinding() != UNWIND_NEVER)
        blocks_start_noting();
    /* The first handler to be registered runs last, after every destructor. */
    if (records || finds_leaks)
        on_exit(finish, NULL);
}
