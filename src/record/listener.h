/* listener.h - the two threads of a recorded process.
 *
 * The listener has a table of descriptors to itself, so the program can neither close its socket
 * nor pass it to a child.  A collection needs the program's descriptors, so the clerk runs those.
 *
 * Job:       answer requests for snapshots, note memory use as time passes, and flush the file.
 * Invariant: neither thread keeps the process alive or, while it waits, is stopped or scanned.
 * Locking:   the allocation lock, with the world running.
 */
#ifndef RECORD_LISTENER_H
#define RECORD_LISTENER_H

#include "src/record/recorder.h"

/* If it cannot, the recording gets a note. */
void listener_start(const struct recorder *recorder);

#endif
