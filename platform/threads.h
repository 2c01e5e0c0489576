/* threads.h - find threads, stop them and let them go.
 *
 * Job:       one signal parks a thread and a futex releases it.  A thread that has declared itself
 *            blocked gets no signal; it is held, and cannot come back until it is released.
 * Invariant: while os_thread_is_stopped(), all that the thread holds in registers and on its
 *            current stack lies at or above `sp`.  A record's memory is never given back, since a
 *            late signal may still read it.
 * Locking:   the allocation lock, but for the calls that a thread makes on its own record.
 */
#ifndef PLATFORM_THREADS_H
#define PLATFORM_THREADS_H

#include "platform/compiler.h"

#include <pthread.h>
#include <sys/types.h>

struct os_thread {
    volatile unsigned state;
    volatile unsigned releases;
    volatile unsigned unanswered; /* the last signal has not been handled */
    pid_t tid;
    pthread_t id;
    uintptr_t sp;
    uintptr_t calling_sp; /* where it waits in a call, or zero if it was stopped as it ran */
    void *fake_stack;     /* AddressSanitizer's */
    struct os_thread *next_enlisted;
};

/* The malloc replacement exports one of these, and every copy of Gleaner in the process then uses
 * it.  A change to it, or to struct os_thread, needs a new number in that symbol's name. */
struct os_coordinator {
    volatile unsigned stopping;
    volatile unsigned awaited; /* threads that have yet to park */
    volatile unsigned gate;    /* changes whenever threads may have been released */
    pid_t process;
    uintptr_t handler;
    volatile AO_t libc_handler;
};

enum os_stop_result {
    OS_STOP_ASKED, /* or stopped already */
    OS_STOP_GONE,
    OS_STOP_FAILED
};

enum os_thread_fate {
    OS_THREAD_LIVES,
    OS_THREAD_GONE,
    OS_THREAD_INERT /* a zombie, or a kernel's or emulator's worker: it runs no user code */
};

pid_t os_current_tid(void);
pid_t os_current_pid(void);
/* The number of threads in the process, or zero if the kernel will not say. */
size_t os_count_threads(void);
void os_list_threads(void (*visit)(pid_t tid));
/* Those that libc started, for when /proc is missing or no descriptor is free. */
void os_list_libc_threads(void (*visit)(pid_t tid));
bool os_thread_exists(pid_t tid);
enum os_thread_fate os_thread_fate(pid_t tid);

/* Calls the function with every register saved on the stack, at or above the address it is given.
 */
void os_call_with_registers_saved(void (*function)(uintptr_t sp, void *context), void *context);

/* Once for each record, before its first use. */
void os_thread_enlist(struct os_thread *thread);
/* Makes the record that of a running thread of which only the kernel's id is known. */
void os_thread_reset(struct os_thread *thread, pid_t tid);
/* Describes the calling thread, as a stop would. */
void os_thread_describe_self(struct os_thread *self, uintptr_t sp);

void os_thread_block(struct os_thread *self, uintptr_t sp);
/* Waits for as long as the thread is held. */
void os_thread_unblock(struct os_thread *self);
bool os_thread_is_blocked(const struct os_thread *thread);

/* A stop is: begin; ask each thread; wait, withdrawing from those that will not answer; release
 * each thread; wake; end.  It cannot begin while another copy of Gleaner is making one. */
bool os_stop_begin(bool wait);
void os_stop_end(void);
enum os_stop_result os_stop_ask(struct os_thread *thread);
/* Returns how many threads have yet to answer. */
unsigned os_stop_wait(uint64_t nanoseconds);
/* False if the thread has answered after all. */
bool os_stop_withdraw(struct os_thread *thread);
bool os_thread_is_asked(const struct os_thread *thread);
bool os_thread_is_stopped(const struct os_thread *thread);
void os_stop_release(struct os_thread *thread);
void os_stop_wake(void);

/* The ordinary signal that is sent when the kernel will queue no other. */
int os_spare_signal(void);
void os_set_spare_signal(int number);

/* Starts a detached thread that takes none of the program's signals. */
bool os_start_thread(void *(*function)(void *), void *argument);

#endif
