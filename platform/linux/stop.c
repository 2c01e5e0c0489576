/* stop.c - park threads in a signal handler.
 *
 * The signal is the one that libc reserves for setuid.  A program cannot block it, wait for it or
 * take it over through libc, and debuggers ignore it.  Ours are queued, and carry the thread's
 * record; libc's come from tgkill and are passed on.  Ours claim to come from a timer because exec
 * discards those, where any other would be left pending and kill the new program.
 */
#include "platform/linux/context.h"
#include "platform/linux/libc.h"
#include "platform/process.h"
#include "platform/roots.h"
#include "platform/threads.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STOP_SIGNAL = LIBC_SETUID_SIGNAL };

/* The thread itself moves RUNNING <-> BLOCKED and ASKED -> PARKING -> PARKED.  The holder of the
 * allocation lock makes every other move. */
enum { RUNNING, ASKED, PARKING, PARKED, BLOCKED, HELD };

extern struct os_coordinator gleaner_coordinator_1 __attribute__((weak));

static volatile AO_t enlisted;
static int spare_signal = SIGPWR;

static struct os_coordinator *coordinator(void)
{
    static struct os_coordinator own;
    return &gleaner_coordinator_1 ? &gleaner_coordinator_1 : &own;
}

/* Acquires and releases, so whoever makes the next move sees all that came before this one. */
static bool move(struct os_thread *thread, unsigned from, unsigned to)
{
    return AO_int_compare_and_swap_full(&thread->state, from, to);
}

static unsigned state_of(const struct os_thread *thread)
{
    /* Pairs with the moves to PARKED and BLOCKED, which publish the thread's description. */
    return AO_int_load_acquire(&thread->state);
}

void os_thread_enlist(struct os_thread *thread)
{
    thread->next_enlisted = (struct os_thread *)AO_load(&enlisted);
    AO_store_release(&enlisted, (AO_t)thread); /* pairs with find_asked_self() */
}

void os_thread_reset(struct os_thread *thread, pid_t tid)
{
    thread->tid = tid;
    thread->id = 0;
    AO_int_store(&thread->unanswered, false);
    AO_int_store_release(&thread->state, RUNNING);
}

void os_thread_describe_self(struct os_thread *self, uintptr_t sp)
{
    self->id = pthread_self();
    self->sp = self->calling_sp = sp;
    self->fake_stack = os_current_fake_stack();
}

NOINLINE static void call_from_below(void (*function)(uintptr_t, void *), void *context)
{
    function((uintptr_t)__builtin_frame_address(0), context);
    AO_compiler_barrier(); /* a tail call would reuse the frame */
}

NOINLINE void os_call_with_registers_saved(void (*function)(uintptr_t, void *), void *context)
{
    __builtin_unwind_init();
    call_from_below(function, context);
    AO_compiler_barrier();
}

void os_thread_block(struct os_thread *self, uintptr_t sp)
{
    os_thread_describe_self(self, sp);
    /* On failure a signal is on its way. */
    while (!move(self, RUNNING, BLOCKED))
        sched_yield();
}

void os_thread_unblock(struct os_thread *self)
{
    for (;;) {
        unsigned seen = AO_int_load_acquire(&coordinator()->gate); /* pairs with os_stop_wake() */
        if (move(self, BLOCKED, RUNNING))
            return;
        os_wait(&coordinator()->gate, seen, FOREVER);
    }
}

bool os_thread_is_blocked(const struct os_thread *thread)
{
    unsigned state = state_of(thread);
    return state == BLOCKED || state == HELD;
}

static void stop_awaiting(void)
{
    if (AO_int_fetch_and_sub1_full(&coordinator()->awaited) == 1)
        os_wake_one(&coordinator()->awaited);
}

/* The thread that would release this one may itself be waiting for it, in libc's handler. */
static void let_setuid_in(void)
{
    int saved_errno = errno;
    uint64_t signal = (uint64_t)1 << (STOP_SIGNAL - 1);
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &signal, NULL, sizeof signal);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &signal, NULL, sizeof signal);
    errno = saved_errno;
}

static void await_release(const struct os_thread *self, unsigned releases)
{
    for (uint64_t patience = LIBC_SETUID_GATHERS_THREADS ? 4 * MILLISECOND : FOREVER;;) {
        unsigned seen = AO_int_load_acquire(&coordinator()->gate); /* pairs with os_stop_wake() */
        if (AO_int_load_acquire(&self->releases) != releases) /* pairs with os_stop_release() */
            return;
        if (!os_wait(&coordinator()->gate, seen, patience)) {
            let_setuid_in();
            patience = min_size(2 * patience, SECOND / 4);
        }
    }
}

/* The signal frame, just above the context's start, holds every register and the red zone. */
static void park(struct os_thread *self, const ucontext_t *interrupted)
{
    AO_int_store(&self->unanswered, false);
    if (!move(self, ASKED, PARKING))
        return; /* the request was withdrawn */
    unsigned releases = AO_int_load(&self->releases);
    uintptr_t blocking_sp = self->sp; /* the thread may be halfway through os_thread_block() */
    os_thread_describe_self(self, (uintptr_t)interrupted);
    self->calling_sp = context_sp_if_in_system_call(interrupted);
    AO_int_store_release(&self->state, PARKED);
    stop_awaiting();
    await_release(self, releases);
    self->sp = self->calling_sp = blocking_sp;
}

static void answer(struct os_thread *self, ucontext_t *interrupted)
{
    if (self != NULL && self->tid == gettid())
        park(self, interrupted);
    context_finish_wait(interrupted);
}

static void on_stop_signal(int number, siginfo_t *info, void *context)
{
    signal_handler *pass_on = (signal_handler *)AO_load(&coordinator()->libc_handler);
    if (info->si_code == SI_TIMER && info->si_pid == coordinator()->process)
        answer(info->si_value.sival_ptr, context);
    else if (pass_on != NULL)
        pass_on(number, info, context);
}

static struct os_thread *find_asked_self(void)
{
    pid_t tid = gettid();
    struct os_thread *thread = (struct os_thread *)AO_load_acquire(&enlisted);
    while (thread != NULL && !(state_of(thread) == ASKED && thread->tid == tid))
        thread = thread->next_enlisted;
    return thread;
}

static void on_spare_signal(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    answer(find_asked_self(), context);
}

/* Returns the handler that it replaced. */
static signal_handler *claim_signal(int number, signal_handler *handler)
{
    struct kernel_action ours = {handler, SA_SIGINFO | SA_RESTART, NULL, UINT64_MAX};
    /* The malloc replacement meets runtimes, such as Go's, whose stacks have no room for a frame.
     */
    ours.flags |= &gleaner_coordinator_1 ? SA_ONSTACK : 0;
    context_complete_action(&ours);
    struct kernel_action replaced = {0};
    syscall(SYS_rt_sigaction, number, &ours, &replaced, sizeof ours.mask);
    return replaced.handler;
}

static void remember_if_libcs(signal_handler *handler)
{
    /* The store needs no pair: the kernel orders it before any handler that is installed later. */
    if ((uintptr_t)handler > (uintptr_t)SIG_IGN && (uintptr_t)handler != coordinator()->handler)
        AO_store_full(&coordinator()->libc_handler, (AO_t)handler);
}

/* False if it had to be installed. */
static bool check_handler(void)
{
    if (coordinator()->handler == 0)
        coordinator()->handler = (uintptr_t)on_stop_signal;
    signal_handler *ours = (signal_handler *)coordinator()->handler;
    /* libc installs its own handler when the first thread starts, so check at every stop.  Look
     * before replacing it: a setuid may be under way. */
    struct kernel_action current = {0};
    syscall(SYS_rt_sigaction, STOP_SIGNAL, NULL, &current, sizeof current.mask);
    if (current.handler == ours && current.flags & SA_RESTART)
        return true;
    remember_if_libcs(current.handler);
    remember_if_libcs(claim_signal(STOP_SIGNAL, ours));
    return false;
}

bool os_stop_begin(bool wait)
{
    /* Pairs with os_stop_end(). */
    while (!AO_int_compare_and_swap_acquire(&coordinator()->stopping, false, true)) {
        if (!wait)
            return false;
        os_wait(&coordinator()->stopping, true, MILLISECOND); /* too rare to be worth a wake */
    }
    coordinator()->process = getpid();
    check_handler();
    return true;
}

void os_stop_end(void)
{
    AO_int_store_release(&coordinator()->stopping, false);
}

static bool send_signal(struct os_thread *thread)
{
    pid_t process = coordinator()->process;
    siginfo_t info = {.si_signo = STOP_SIGNAL, .si_code = SI_TIMER};
    info.si_pid = process;
    info.si_value.sival_ptr = thread;
    if (syscall(SYS_rt_tgsigqueueinfo, process, thread->tid, STOP_SIGNAL, &info) == 0)
        return true;
    if (errno == ESRCH)
        return false;
    claim_signal(spare_signal, on_spare_signal);
    return syscall(SYS_tgkill, process, thread->tid, spare_signal) == 0;
}

enum os_stop_result os_stop_ask(struct os_thread *thread)
{
    /* Counted first, since a signal left from an earlier stop may answer at once. */
    AO_int_fetch_and_add1_full(&coordinator()->awaited);
    while (!move(thread, RUNNING, ASKED)) {
        if (move(thread, BLOCKED, HELD) || os_thread_is_stopped(thread)) {
            AO_int_fetch_and_sub1_full(&coordinator()->awaited);
            return OS_STOP_ASKED;
        }
    }
    AO_int_store(&thread->unanswered, true);
    if (send_signal(thread) || !os_stop_withdraw(thread))
        return OS_STOP_ASKED;
    return errno == ESRCH ? OS_STOP_GONE : OS_STOP_FAILED;
}

/* While libc had the signal, it may have taken or discarded ours. */
static void repeat_lost_signals(void)
{
    if (check_handler())
        return;
    struct os_thread *thread = (struct os_thread *)AO_load(&enlisted);
    for (; thread != NULL; thread = thread->next_enlisted)
        if (os_thread_is_asked(thread))
            send_signal(thread);
}

unsigned os_stop_wait(uint64_t nanoseconds)
{
    /* The program's signals all come to this thread now, and must not put the deadline off. */
    for (uint64_t deadline = os_now() + nanoseconds;;) {
        unsigned count =
            AO_int_load_acquire(&coordinator()->awaited); /* pairs with stop_awaiting() */
        uint64_t left = excess(deadline, os_now());
        if (LIBC_SETUID_GATHERS_THREADS && count > 0 && left == 0)
            repeat_lost_signals();
        if (count == 0 || left == 0)
            return count;
        os_wait(&coordinator()->awaited, count, left);
    }
}

bool os_stop_withdraw(struct os_thread *thread)
{
    if (!move(thread, ASKED, RUNNING))
        return false;
    AO_int_fetch_and_sub1_full(&coordinator()->awaited);
    return true;
}

bool os_thread_is_asked(const struct os_thread *thread)
{
    return state_of(thread) == ASKED;
}

bool os_thread_is_stopped(const struct os_thread *thread)
{
    unsigned state = state_of(thread);
    return state == PARKED || state == HELD;
}

void os_stop_release(struct os_thread *thread)
{
    if (move(thread, PARKED, RUNNING))
        AO_int_fetch_and_add1_release(&thread->releases);
    else
        move(thread, HELD, BLOCKED);
}

void os_stop_wake(void)
{
    AO_int_fetch_and_add1_full(&coordinator()->gate);
    os_wake_all(&coordinator()->gate);
}

int os_spare_signal(void)
{
    return spare_signal;
}

void os_set_spare_signal(int number)
{
    spare_signal = number;
}
