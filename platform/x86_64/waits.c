/* waits.c - finish the waits that the stop signal interrupts, on x86-64.
 *
 * For a relative sleep, a poll or a timed futex wait, the kernel keeps a note of how to go on
 * until the next return from a handler.  So restart_syscall ends the wait on time, and fails with
 * EINTR exactly when one of the program's own handlers has run.
 */
#include "platform/linux/context.h"
#include "platform/process.h"

#include <errno.h>
#include <string.h>

enum { JUMP_BUFFER_WORDS = 5, SYSCALL_BYTES = 2 };

/* A later stop finds the jump buffer in r9 and unwinds to it: returning would erase the kernel's
 * note, and waiting again in the inner handler would pile up frames. */
long restart_under_mask(const sigset_t *mask, void **retry);
long sleep_under_mask(const sigset_t *mask, void **retry, struct timespec *duration);
extern const char wait_begins[], wait_ends[];
void return_from_handler(void) __asm__("__restore_rt");

__asm__(".pushsection .text\n"
        ".type restart_under_mask, @function\n"
        "restart_under_mask:\n"
        "   .cfi_startproc\n"
        "   mov %rsi, %r9\n"
        "   mov %rdi, %rsi\n"
        "   mov $2, %edi\n" /* SIG_SETMASK */
        "   xor %edx, %edx\n"
        "   mov $8, %r10d\n"
        "   mov $14, %eax\n" /* rt_sigprocmask */
        "   syscall\n"
        "wait_begins:\n"
        "   mov $219, %eax\n" /* restart_syscall */
        "1: syscall\n"
        "wait_ends:\n"
        "   ret\n"
        "sleep_under_mask:\n"
        "   mov %rsi, %r9\n"
        "   mov %rdi, %r10\n"
        "   mov $8, %r8d\n"
        "   xor %edi, %edi\n"
        "   xor %esi, %esi\n"
        "   mov $271, %eax\n" /* ppoll */
        "   jmp 1b\n"
        "   .cfi_endproc\n"
        ".size restart_under_mask, . - restart_under_mask\n"
        /* Unwinders and debuggers know a signal frame by this name and these bytes. */
        "   nop\n"
        ".type __restore_rt, @function\n"
        "__restore_rt:\n"
        "   movq $15, %rax\n" /* rt_sigreturn */
        "   syscall\n"
        ".size __restore_rt, . - __restore_rt\n"
        ".hidden restart_under_mask, sleep_under_mask, wait_begins, wait_ends, __restore_rt\n"
        ".globl restart_under_mask, sleep_under_mask, wait_begins, wait_ends, __restore_rt\n"
        ".popsection");

void context_complete_action(struct kernel_action *action)
{
    const unsigned long has_restorer = 0x04000000;
    action->flags |= has_restorer;
    action->restorer = return_from_handler;
}

/* The number of the call that just failed with EINTR, from "mov $number, %eax; syscall". */
static long interrupted_call(const greg_t *registers)
{
    /* The syscall instruction leaves its return address in rcx. */
    if (registers[REG_RAX] != -EINTR || registers[REG_RCX] != registers[REG_RIP])
        return -1;
    const uint8_t *code = (const uint8_t *)registers[REG_RIP] - 7;
    if (code[0] != 0xb8 || code[5] != 0x0f || code[6] != 0x05)
        return -1;
    int32_t number;
    memcpy(&number, code + 1, sizeof number);
    return number;
}

/* The kernel keeps no note for an absolute sleep.  ppoll changes the mask as it starts to wait,
 * so no signal slips by; short turns follow a clock that is set meanwhile. */
static long sleep_until(clockid_t clock, const struct timespec *deadline, const sigset_t *mask,
                        void **retry)
{
    for (struct timespec now; clock_gettime(clock, &now) == 0;) {
        time_t seconds = deadline->tv_sec - now.tv_sec;
        long left = (seconds > 2 ? 2 : seconds) * (long)SECOND + deadline->tv_nsec - now.tv_nsec;
        if (left <= 0)
            return 0;
        struct timespec turn = {0, (long)min_size((size_t)left, 100 * MILLISECOND)};
        long result = sleep_under_mask(mask, retry, &turn);
        if (result != 0)
            return result;
    }
    return -EINTR;
}

static bool is_finishing_wait(const greg_t *registers)
{
    uintptr_t at = (uintptr_t)registers[REG_RIP];
    return range_holds((struct range){(uintptr_t)wait_begins, (uintptr_t)wait_ends}, at) ||
           (at == (uintptr_t)wait_ends && registers[REG_RAX] == -EINTR);
}

NOINLINE static void wait_out(ucontext_t *interrupted, bool absolute_sleep)
{
    void *retry[JUMP_BUFFER_WORDS + 1] = {[JUMP_BUFFER_WORDS] = interrupted};
    (void)__builtin_setjmp(retry);
    greg_t *registers = interrupted->uc_mcontext.gregs;
    const sigset_t *mask = &interrupted->uc_sigmask;
    registers[REG_RAX] = absolute_sleep ? sleep_until((clockid_t)registers[REG_RDI],
                                                      (void *)registers[REG_RDX], mask, retry)
                                        : restart_under_mask(mask, retry);
    /* A stop that lands as this handler returns must not take the result for a new interruption. */
    registers[REG_RCX] = 0;
}

uintptr_t context_sp_if_in_system_call(const ucontext_t *interrupted)
{
    const greg_t *registers = interrupted->uc_mcontext.gregs;
    if (is_finishing_wait(registers))
        registers = ((ucontext_t **)registers[REG_R9])[JUMP_BUFFER_WORDS]->uc_mcontext.gregs;
    /* To restart a call, the kernel steps back over the instruction. */
    greg_t ahead = registers[REG_RCX] - registers[REG_RIP];
    return ahead == 0 || ahead == SYSCALL_BYTES ? (uintptr_t)registers[REG_RSP] : 0;
}

void context_finish_wait(ucontext_t *interrupted)
{
    const greg_t *registers = interrupted->uc_mcontext.gregs;
    if (is_finishing_wait(registers))
        __builtin_longjmp((void **)registers[REG_R9], 1);
    long call = interrupted_call(registers);
    bool restartable = kernel_can_restart(call, registers[REG_RSI], registers[REG_R10]);
    if (restartable || call == SYS_clock_nanosleep)
        wait_out(interrupted, !restartable);
}
