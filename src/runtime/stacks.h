/* stacks.h - the roots of threads and fibers.
 *
 * Job:       scan each thread's stack, registers and thread-local storage, on whatever stack it was
 *            stopped; and the used part of each fiber that the client has declared.
 * Invariant: a thread that is not on its own stack has that stack scanned too, all that it ever
 *            touched of it.  Bounds that are not certain are checked with the kernel first.
 * Locking:   the calls take what they need; pushing happens with the world stopped.
 */
#ifndef RUNTIME_STACKS_H
#define RUNTIME_STACKS_H

#include "src/runtime/thread.h"

/* The thread whose stack GC_stackbottom describes. */
void stacks_set_primordial(struct thread *thread);
/* Where the client says the thread's current stack ends, or else where its own does. */
uintptr_t stacks_bottom_of(const struct thread *thread);
void stacks_declare_bottom(struct thread *thread, uintptr_t bottom);

/* These return libgc's result codes. */
int stacks_add_fiber(struct range stack, void *const *saved_sp);
int stacks_remove_fiber(uintptr_t low);

/* Whether a stopped thread is certainly not in the middle of allocating or freeing. */
bool stacks_show_thread_at_rest(const struct thread *thread);

/* After roots_push_static(). */
void stacks_push(void);

#endif
