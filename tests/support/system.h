/* system.h - what sets the systems apart, for tests of promises that only some can keep. */
#ifndef TESTS_SYSTEM_H
#define TESTS_SYSTEM_H

#include <errno.h>
#include <stdbool.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __GLIBC__
enum { ON_GLIBC = true };
#else
enum { ON_GLIBC = false };
/* musl declares these and lacks them. */
#pragma weak getcontext
#pragma weak makecontext
#pragma weak swapcontext
#endif

#ifdef __x86_64__
enum { ON_X86_64 = true };
#else
enum { ON_X86_64 = false };
#endif

enum { HAS_MAKECONTEXT = ON_GLIBC };

static inline bool is_linked_statically(void)
{
    return getauxval(AT_BASE) == 0;
}

/* qemu-user also ignores memory limits, lacks process_vm_readv, and cannot start a thread in the
 * child of a process that had several. */
static inline bool is_emulated(void)
{
    return syscall(SYS_restart_syscall) != 0 && errno == ENOSYS;
}

#endif
