/* watched_calls.h - libc calls that a scan must know of.
 *
 * Job:       note sandboxes, pointers given to the kernel and threads that others have parked.
 * Invariant: each call is passed on unchanged.
 * Locking:   none.
 */
#ifndef PRELOAD_WATCHED_CALLS_H
#define PRELOAD_WATCHED_CALLS_H

/* Finds libc's sigsuspend ahead of time, since it is called in signal handlers. */
void watched_calls_init(void);

#endif
