/* roots.h - where the loader, libc and the CPU keep the program's pointers.
 *
 * Job:       name the ranges of loaded objects' data, thread-local storage and stacks.
 * Invariant: no call takes a libc lock or reads unmapped memory, wherever the threads stopped.
 *            With `others_run`, some threads are not stopped and may unload objects or join.
 * Locking:   the world is stopped, but for the first three calls and os_keep_thread_result().
 *            With `others_run`, the allocation lock is enough for os_visit_segments().
 */
#ifndef PLATFORM_ROOTS_H
#define PLATFORM_ROOTS_H

#include "platform/compiler.h"

#include <pthread.h>

/* A fleeting range may have holes or vanish; it must be read through os_copy_readable(). */
enum os_lifetime { OS_LASTING, OS_FLEETING };

typedef void os_range_visitor(struct range range, enum os_lifetime lifetime);
/* The name is empty for the program itself. */
typedef void os_segment_visitor(const char *name, struct range range, enum os_lifetime lifetime);

/* False if this libc lays out its threads in an unknown way. */
bool os_roots_init(void);
/* The stack that libc made for the thread, as far as it can have been used. */
struct range os_stack_of(pthread_t thread, uintptr_t sp);
void *os_current_fake_stack(void);

/* Visits the writable data of the program and its libraries. */
void os_visit_segments(os_segment_visitor *visit, bool others_run);
/* Visits a thread's static and dynamic thread-local variables and its thread-specific values.
 * It relies on what os_visit_segments() found in the same stop. */
void os_visit_thread_locals(pthread_t thread, os_range_visitor *visit, bool thread_runs);
/* Visits the arguments of threads about to start and the results of those not yet joined. */
void os_visit_thread_handovers(os_range_visitor *visit, bool others_run);
/* The thread has ended, or may before the next stop.  Needs only the allocation lock. */
void os_keep_thread_result(pthread_t thread);
/* Visits the frames that AddressSanitizer moved off this part of a stack. */
void os_visit_fake_frames(void *fake_stack, struct range stack, os_range_visitor *visit);

/* What the frames in a range say of a switch from another stack. */
struct os_stack_switch {
    bool found;
    bool in_handler;       /* of a signal, on any stack; old frames can make it true by mistake */
    uintptr_t top;         /* where the stack that was switched to ends, or zero */
    uintptr_t previous_sp; /* with its red zone, or zero */
};
/* Recognizes signal stacks and those of makecontext.  The frames may be a copy of those at sp. */
struct os_stack_switch os_find_stack_switch(struct range frames, uintptr_t sp);

#endif
