/* stack_switch.c - recognize the first frame of a signal stack or a coroutine's stack. */
#include "platform/linux/cpu.h"
#include "platform/roots.h"

/* musl has none, and a static program that does not call it has no such stacks. */
#pragma weak makecontext

static void never_run(void)
{
}

static uintptr_t scramble(uintptr_t word)
{
    return (word & low_bits(CPU_RETURN_BITS)) * GOLDEN_MULTIPLIER;
}

/* Where a makecontext function returns to.  Scrambled, so that no copy of ours looks like one. */
static uintptr_t scrambled_coroutine_exit(void)
{
    static volatile uintptr_t scrambled;
    if (makecontext == NULL)
        return 1;
    if (scrambled == 0) {
        static uintptr_t stack[32];
        static ucontext_t context = {.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack}};
        makecontext(&context, never_run, 0);
        scrambled = scramble(cpu_context_return_address(&context));
    }
    return scrambled;
}

static void look_for_signal_stack(const ucontext_t *frame, uintptr_t address, uintptr_t sp,
                                  struct os_stack_switch *result)
{
    uintptr_t low = (uintptr_t)frame->uc_stack.ss_sp;
    struct range stack = {low, low + frame->uc_stack.ss_size};
    uintptr_t previous_sp = cpu_context_sp(frame);
    result->in_handler = true;
    /* A frame on a stack that the thread is not on is left from an earlier signal. */
    if (low != 0 && range_holds(stack, sp) && range_holds(stack, address) &&
        !range_holds(stack, previous_sp))
        *result =
            (struct os_stack_switch){true, true, stack.high, previous_sp - CPU_RED_ZONE_BYTES};
}

struct os_stack_switch os_find_stack_switch(struct range frames, uintptr_t sp)
{
    uintptr_t coroutine_exit = scrambled_coroutine_exit();
    struct os_stack_switch result = {0};
    /* The kernel aligns a context to 16 bytes. */
    uintptr_t at = align_down(frames.low, 16) + 16;
    for (; at <= frames.high && result.top == 0; at += 16) {
        uintptr_t address = sp + (at - frames.low);
        for (size_t slot = 1; slot <= CPU_RETURN_SLOTS; slot++)
            result.found |= scramble(*((const any_word *)at - slot)) == coroutine_exit;
        if (at + CPU_CONTEXT_BYTES <= frames.high && cpu_is_signal_frame((void *)at, address))
            look_for_signal_stack((void *)at, address, sp, &result);
    }
    return result;
}
