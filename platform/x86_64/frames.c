/* frames.c - recognize the first frame of a signal stack or a coroutine's stack, on x86-64. */
#include "platform/roots.h"

#include <signal.h>
#include <ucontext.h>

enum { RED_ZONE_BYTES = 128 };

/* The kernel writes a ucontext_t only as far as the signal mask. */
static const size_t kernel_context_bytes = offsetof(ucontext_t, uc_sigmask);

static void never_run(void)
{
}

static uintptr_t scramble(uintptr_t word)
{
    return word * 0x9e3779b97f4a7c15;
}

/* Where a makecontext function returns to.  Scrambled, so that no copy of ours looks like one. */
static uintptr_t scrambled_coroutine_exit(void)
{
    static volatile uintptr_t scrambled;
    if (scrambled == 0) {
        static uintptr_t stack[32];
        static ucontext_t context = {.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack}};
        makecontext(&context, never_run, 0);
        scrambled = scramble(*(uintptr_t *)context.uc_mcontext.gregs[REG_RSP]);
    }
    return scrambled;
}

/* The kernel saves the vector registers just above the context, and points to them. */
static bool is_signal_frame(const ucontext_t *frame, uintptr_t address)
{
    return (uintptr_t)frame->uc_mcontext.fpregs - address < sizeof *frame && frame->uc_link == NULL;
}

static void look_for_signal_stack(const ucontext_t *frame, uintptr_t address, uintptr_t sp,
                                  struct os_stack_switch *result)
{
    uintptr_t low = (uintptr_t)frame->uc_stack.ss_sp;
    struct range stack = {low, low + frame->uc_stack.ss_size};
    uintptr_t previous_sp = (uintptr_t)frame->uc_mcontext.gregs[REG_RSP];
    result->in_handler = true;
    /* A frame on a stack that the thread is not on is left from an earlier signal. */
    if (low != 0 && range_holds(stack, sp) && range_holds(stack, address) &&
        !range_holds(stack, previous_sp))
        *result = (struct os_stack_switch){true, true, stack.high, previous_sp - RED_ZONE_BYTES};
}

struct os_stack_switch os_find_stack_switch(struct range frames, uintptr_t sp)
{
    uintptr_t coroutine_exit = scrambled_coroutine_exit();
    struct os_stack_switch result = {0};
    /* A call leaves its return address just below a multiple of 16, and so does the kernel. */
    uintptr_t at = align_down(frames.low, 16) + 16;
    for (; at <= frames.high && result.top == 0; at += 16) {
        uintptr_t address = sp + (at - frames.low);
        result.found |= scramble(((const any_word *)at)[-1]) == coroutine_exit;
        if (at + kernel_context_bytes <= frames.high && is_signal_frame((void *)at, address))
            look_for_signal_stack((void *)at, address, sp, &result);
    }
    return result;
}
