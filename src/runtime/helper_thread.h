/* helper_thread.h - threads that work for the collector.
 *
 * Job:       start a thread that collections neither signal nor scan.
 * Invariant: it takes none of the program's signals.  It must not keep the process alive, so its
 *            work ends after HELPER_IDLE_TIME with nothing to do, or else it is disowned.
 * Locking:   the allocation lock, with the world running.
 */
#ifndef RUNTIME_HELPER_THREAD_H
#define RUNTIME_HELPER_THREAD_H

#include "platform/process.h"

#define HELPER_IDLE_TIME (2 * SECOND)

/* False if the work will not be done. */
bool helper_thread_start(void (*work)(void *argument), void *argument);

#endif
