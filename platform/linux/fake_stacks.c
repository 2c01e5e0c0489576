/* fake_stacks.c - follow AddressSanitizer's frames, in a program that was built with it. */
#include "platform/roots.h"

__attribute__((weak)) void *__asan_get_current_fake_stack(void);
__attribute__((weak)) void *__asan_addr_is_in_fake_stack(void *fake_stack, void *address,
                                                         void **low, void **high);

void *os_current_fake_stack(void)
{
    return __asan_get_current_fake_stack ? __asan_get_current_fake_stack() : NULL;
}

void os_visit_fake_frames(void *fake_stack, struct range stack, os_range_visitor *visit)
{
    if (fake_stack == NULL)
        return;
    /* A function keeps its fake frame's address in its real frame or in a register. */
    for (uintptr_t at = align_up(stack.low, WORD_BYTES); at < stack.high; at += WORD_BYTES) {
        void *low, *high;
        if (__asan_addr_is_in_fake_stack(fake_stack, (void *)*(const any_word *)at, &low, &high))
            visit((struct range){(uintptr_t)low, (uintptr_t)high}, OS_LASTING);
    }
}
