/* layout.h - the aarch64 part of linux/cpu.h. */
#ifndef PLATFORM_AARCH64_LAYOUT_H
#define PLATFORM_AARCH64_LAYOUT_H

#include "platform/compiler.h"

#include <ucontext.h>

#define CPU_TLS_FOLLOWS_DESCRIPTOR 1

/* DWARF's numbers for x19 to x29. */
#define CPU_PRESERVED_REGISTERS 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29

/* A context is read as far as the heading of its first record. */
enum {
    CPU_RED_ZONE_BYTES = 0,
    CPU_CONTEXT_BYTES = offsetof(ucontext_t, uc_mcontext.__reserved) + WORD_BYTES
};

/* A function may save its return address in either word of 16 bytes, and may sign it in the bits
 * above the smallest address space. */
enum { CPU_RETURN_SLOTS = 2, CPU_RETURN_BITS = 39 };

static inline uintptr_t cpu_context_sp(const ucontext_t *context)
{
    return context->uc_mcontext.sp;
}

/* Of a context fresh from makecontext. */
static inline uintptr_t cpu_context_return_address(const ucontext_t *context)
{
    return context->uc_mcontext.regs[30];
}

/* The first record holds the vector registers, and starts with a magic number and its size. */
static inline bool cpu_is_signal_frame(const ucontext_t *frame, uintptr_t address)
{
    (void)address;
    const uintptr_t heading = (uintptr_t)528 << 32 | 0x46508001;
    return *(const any_word *)frame->uc_mcontext.__reserved == heading && frame->uc_link == NULL;
}

#endif
