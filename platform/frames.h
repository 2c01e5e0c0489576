/* frames.h - which parts of the stacks can still matter to the program.
 *
 * Job:       find the frames that called exit, and the stacks that threads have left behind.
 * Invariant: no call allocates.
 * Locking:   the world is stopped for os_visit_descriptors().
 */
#ifndef PLATFORM_FRAMES_H
#define PLATFORM_FRAMES_H

#include "platform/compiler.h"

#include <pthread.h>

enum { OS_PRESERVED_REGISTERS = 11 }; /* on the CPU that has most */

/* The caller of exit, as it was at the call. */
struct os_exit_call {
    uintptr_t sp;
    uintptr_t registers[OS_PRESERVED_REGISTERS];
};

/* The stack pointer is zero if this thread is not inside exit. */
struct os_exit_call os_find_exit_call(void);

struct os_descriptor {
    pthread_t id;
    pid_t tid;           /* zero once the thread has ended */
    bool is_spare;       /* it was joined or detached, and libc keeps the stack for another */
    struct range record; /* libc's, above the stack */
    uintptr_t tls_table; /* from malloc, and kept with a spare stack */
};

void os_visit_descriptors(void (*visit)(const struct os_descriptor *descriptor));

#endif
