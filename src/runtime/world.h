/* world.h - stop every other thread, and start them again.
 *
 * Job:       reach the threads that we know, then look for more until the kernel's count agrees.
 * Invariant: a stop is whole or does not happen.  No thread is stopped while it holds one of the
 *            collector's locks.
 * Locking:   the allocation lock.  The address maps' locks are held from stop to start.
 */
#ifndef RUNTIME_WORLD_H
#define RUNTIME_WORLD_H

#include "src/runtime/thread.h"

INTERNAL GC_on_thread_event_proc on_thread_event;

/* If a thread cannot be stopped, warns and returns false with the world running. */
bool world_stop(void);
/* Also fails, quietly, while another copy of Gleaner in the process has it stopped. */
bool world_try_stop(void);
void world_start(void);
bool world_is_stopped(void);
/* Whether the stop left threads running that have blocked or unregistered. */
bool world_has_running_threads(void);

/* Keeps one thread stopped through any number of collections.  The caller itself must be blocked.
 */
void world_suspend(struct thread *thread);
void world_resume(struct thread *thread);

#endif
