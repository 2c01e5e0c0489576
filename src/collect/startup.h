/* startup.h - initialization, from whichever thread calls first, and fork.
 *
 * Job:       set up every layer and apply the environment's settings.
 * Invariant: no lock of the collector's is held across a fork by a thread that the child lacks.
 * Locking:   takes the allocation lock.
 */
#ifndef COLLECT_STARTUP_H
#define COLLECT_STARTUP_H

#include "src/runtime/thread.h"

bool collector_is_initialized(void);
struct thread *collector_initialize_and_attach(void);

/* The caller's record, or NULL if there is no memory for one. */
static inline struct thread *collector_enter(void)
{
    return likely(this_thread != &absent_thread) ? this_thread : collector_initialize_and_attach();
}

/* They nest, so a client may call them though they run by themselves. */
void fork_prepare(void);
void fork_finish_in_parent(void);
void fork_finish_in_child(void);

#endif
