#include "src/preload/watched_calls.h"

#include "src/heap/hblk.h"
#include "src/preload/scan.h"

#include <dlfcn.h>
#include <mqueue.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PINS = 4096 };

/* The latest pointers that were handed to the kernel.  Static data is scanned. */
struct pins {
    volatile AO_t count, pointers[PINS];
};

static struct pins queued, awaited;

static void pin(struct pins *pins, union sigval value)
{
    if (heap_covers((uintptr_t)value.sival_ptr))
        AO_store(&pins->pointers[AO_fetch_and_add1(&pins->count) % PINS], (AO_t)value.sival_ptr);
}

/* Giving up new privileges is what a program does just before it installs a filter. */
int prctl(int option, ...)
{
    unsigned long words[4];
    va_list arguments;
    va_start(arguments, option);
    for (size_t i = 0; i < 4; i++)
        words[i] = va_arg(arguments, unsigned long);
    va_end(arguments);
    if (option == PR_SET_SECCOMP || option == PR_SET_NO_NEW_PRIVS)
        scan_forbid();
    return (int)syscall(SYS_prctl, option, words[0], words[1], words[2], words[3]);
}

/* It must be safe in a signal handler, which dlsym is not. */
int sigqueue(pid_t process, int number, union sigval value)
{
    siginfo_t info = {.si_signo = number, .si_code = SI_QUEUE};
    info.si_pid = getpid();
    info.si_uid = getuid();
    info.si_value = value;
    pin(&queued, value);
    return (int)syscall(SYS_rt_sigqueueinfo, process, number, &info);
}

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

int pthread_sigqueue(pthread_t thread, int number, union sigval value)
{
    pin(&queued, value);
    return NEXT(pthread_sigqueue)(thread, number, value);
}

static int (*next_sigsuspend)(const sigset_t *mask);

void watched_calls_init(void)
{
    next_sigsuspend = NEXT(sigsuspend);
}

static bool blocks_most_signals(const sigset_t *mask)
{
    const int ordinary_signals = 31;
    int blocked = 0;
    for (int number = 1; number <= ordinary_signals; number++)
        blocked += sigismember(mask, number) == 1;
    return blocked > ordinary_signals / 2;
}

/* This is how another collector parks threads, and libgc hangs if a stray signal wakes one. */
int sigsuspend(const sigset_t *mask)
{
    bool parks = blocks_most_signals(mask);
    if (parks)
        scan_hold_off();
    int result = next_sigsuspend(mask);
    if (parks)
        scan_allow();
    return result;
}

int mq_notify(mqd_t queue, const struct sigevent *event)
{
    if (event != NULL)
        pin(&awaited, event->sigev_value);
    return NEXT(mq_notify)(queue, event);
}
