/* setup.h - start the malloc replacement, and hold its settings.
 *
 * Job:       set up the heap at the first call, from whichever thread makes it, and see it safely
 *            through fork.
 * Invariant: the first call neither allocates nor starts a thread, since libc may be its caller.
 * Locking:   takes the allocation lock.  The settings do not change after start-up.
 */
#ifndef PRELOAD_SETUP_H
#define PRELOAD_SETUP_H

#include "src/runtime/thread.h"

enum mode { MODE_CAREFUL, MODE_EAGER, MODE_GUARD, MODE_LEAKS };

struct preload_settings {
    enum mode mode;
    size_t scan_every; /* bytes allocated; zero to leave it to the mode */
    bool log;
};

INTERNAL struct preload_settings preload;

/* The caller's record, or NULL if there is no memory for one. */
struct thread *preload_attach(void);

static inline struct thread *preload_enter(void)
{
    return likely(this_thread != &absent_thread) ? this_thread : preload_attach();
}

/* Whether descriptor 2 is still what the program started with.  Only if it logs or finds leaks. */
bool standard_error_is_intact(void);

#endif
