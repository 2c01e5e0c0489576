/* waits.c - finish the waits that the stop signal interrupts, on aarch64.
 *
 * As on x86-64, restart_syscall goes on from the kernel's note.  But poll is ppoll here, which
 * leaves none, and the result overwrites an absolute sleep's clock.  Those two keep their EINTR.
 */
#include "platform/linux/context.h"
#include "platform/memory.h"

#include <errno.h>
#include <setjmp.h>

enum { INSTRUCTION_BYTES = 4, CALL_NUMBER = 8, WAIT_IN_PROGRESS = 9 };

/* A later stop finds this in x9 and unwinds to it: returning would erase the kernel's note, and
 * waiting again in the inner handler would pile up frames. */
struct wait {
    jmp_buf retry;
    const ucontext_t *interrupted;
};

long restart_under_mask(const sigset_t *mask, struct wait *wait);
INTERNAL const char wait_begins[], wait_ends[];

__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".type restart_under_mask, %function\n"
        "restart_under_mask:\n"
        "   .cfi_startproc\n"
        "   mov x9, x1\n"
        "   mov x1, x0\n"
        "   mov x0, #2\n" /* SIG_SETMASK */
        "   mov x2, #0\n"
        "   mov x3, #8\n"
        "   mov x8, #135\n" /* rt_sigprocmask */
        "   svc #0\n"
        "wait_begins:\n"
        "   mov x8, #128\n" /* restart_syscall */
        "   svc #0\n"
        "wait_ends:\n"
        "   ret\n"
        "   .cfi_endproc\n"
        ".size restart_under_mask, . - restart_under_mask\n"
        ".hidden restart_under_mask, wait_begins, wait_ends\n"
        ".globl restart_under_mask, wait_begins, wait_ends\n"
        ".popsection");

/* The kernel supplies the way back from a handler. */
void context_complete_action(struct kernel_action *action)
{
    (void)action;
}

/* Code may be mapped for execution alone, and the address may be just before its mapping. */
static bool is_system_call(uintptr_t at)
{
    const uint32_t svc_0 = 0xd4000001;
    int saved_errno = errno;
    bool readable = at % INSTRUCTION_BYTES == 0 && os_readable_end((struct range){at, at + 1}) > at;
    errno = saved_errno;
    return readable && *(const uint32_t *)at == svc_0;
}

static bool shows_eintr(const mcontext_t *machine)
{
    return (long)machine->regs[0] == -EINTR;
}

static bool is_finishing_wait(const mcontext_t *machine)
{
    return range_holds((struct range){(uintptr_t)wait_begins, (uintptr_t)wait_ends}, machine->pc) ||
           (machine->pc == (uintptr_t)wait_ends && shows_eintr(machine));
}

static struct wait *wait_in_progress(const mcontext_t *machine)
{
    return (struct wait *)machine->regs[WAIT_IN_PROGRESS];
}

NOINLINE static void wait_out(ucontext_t *interrupted)
{
    struct wait wait = {.interrupted = interrupted};
    (void)_setjmp(wait.retry);
    long result = restart_under_mask(&interrupted->uc_sigmask, &wait);
    if (result != -ENOSYS) /* as an emulator may say */
        interrupted->uc_mcontext.regs[0] = (unsigned long)result;
}

uintptr_t context_sp_if_in_system_call(const ucontext_t *interrupted)
{
    const mcontext_t *machine = &interrupted->uc_mcontext;
    if (is_finishing_wait(machine))
        return wait_in_progress(machine)->interrupted->uc_mcontext.sp;
    /* To restart a call, the kernel steps back over the instruction. */
    bool in_call = is_system_call(machine->pc - INSTRUCTION_BYTES) || is_system_call(machine->pc);
    return in_call ? machine->sp : 0;
}

void context_finish_wait(ucontext_t *interrupted)
{
    const mcontext_t *machine = &interrupted->uc_mcontext;
    if (is_finishing_wait(machine))
        _longjmp(wait_in_progress(machine)->retry, 1);
    if (shows_eintr(machine) &&
        kernel_can_restart((long)machine->regs[CALL_NUMBER], (long)machine->regs[1],
                           (long)machine->regs[3]) &&
        is_system_call(machine->pc - INSTRUCTION_BYTES))
        wait_out(interrupted);
}
