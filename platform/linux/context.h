/* context.h - what stopping threads needs to know of the CPU's signal frames.
 *
 * Job:       return from a handler, and finish the wait that the handler cut short.
 * Invariant: a wait is resumed only when its system call is identified for certain.
 * Locking:   none; it runs in signal handlers.
 */
#ifndef PLATFORM_LINUX_CONTEXT_H
#define PLATFORM_LINUX_CONTEXT_H

#include <linux/futex.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

typedef void signal_handler(int number, siginfo_t *info, void *context);

/* The argument of rt_sigaction, which differs from libc's struct sigaction. */
struct kernel_action {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* Whether the kernel notes how to go on with this call, given its second and fourth arguments. */
static inline bool kernel_can_restart(long call, long second, long fourth)
{
    long operation = second & FUTEX_CMD_MASK;
    switch (call) {
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_nanosleep:
        return true;
    case SYS_clock_nanosleep:
        return !(second & TIMER_ABSTIME);
    case SYS_futex:
        return (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) && fourth != 0;
    default:
        return false;
    }
}

/* Adds what the kernel needs to return from the handler. */
void context_complete_action(struct kernel_action *action);

/* Zero if the thread was running its own code. */
uintptr_t context_sp_if_in_system_call(const ucontext_t *interrupted);

/* The last thing that a handler does.  If it interrupted a sleep, a poll or a timed futex wait,
 * waits out the rest under the thread's own signal mask and makes that the call's result. */
void context_finish_wait(ucontext_t *interrupted);

#endif
