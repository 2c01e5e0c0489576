/* recorder.h - the life of a recording: its settings, its start, fork, requests and exit.
 *
 * Job:       drive one library's way of taking snapshots.
 * Invariant: with GLEANER_RECORD unset, it makes no file, thread or socket.
 * Locking:   the allocation lock, with the world running, but for recorder_finish().
 */
#ifndef RECORD_RECORDER_H
#define RECORD_RECORDER_H

#include "src/record/snapshot.h"

enum unwinding { UNWIND_SAMPLED, UNWIND_ALWAYS, UNWIND_NEVER };

struct recorder {
    const char *kind;
    /* Appends a snapshot, or a note of why not.  It is called without the lock. */
    void (*take_snapshot)(enum snapshot_reason reason);
    size_t (*live_bytes)(void);
    bool needs_periodic_calls;
    void (*give_way)(void); /* if not NULL, runs under the lock when the recording has ended */
};

/* GLEANER_UNWIND, which is read by the first call. */
enum unwinding recorder_unwinding(void);

/* False if there is to be no recording. */
bool recorder_start(const struct recorder *recorder);
void recorder_restart_in_child(void);
/* As the process exits. */
void recorder_finish(void);

#endif
