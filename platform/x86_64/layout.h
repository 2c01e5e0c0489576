/* layout.h - the x86-64 part of linux/cpu.h. */
#ifndef PLATFORM_X86_64_LAYOUT_H
#define PLATFORM_X86_64_LAYOUT_H

#include "platform/compiler.h"

#include <ucontext.h>

#define CPU_TLS_FOLLOWS_DESCRIPTOR 0

/* DWARF's numbers for rbx, rbp and r12 to r15. */
#define CPU_PRESERVED_REGISTERS 3, 6, 12, 13, 14, 15

/* The kernel writes a ucontext_t only as far as the signal mask. */
enum { CPU_RED_ZONE_BYTES = 128, CPU_CONTEXT_BYTES = offsetof(ucontext_t, uc_sigmask) };

/* A call leaves its return address just below a multiple of 16, and unchanged. */
enum { CPU_RETURN_SLOTS = 1, CPU_RETURN_BITS = 64 };

static inline uintptr_t cpu_context_sp(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

/* Of a context fresh from makecontext. */
static inline uintptr_t cpu_context_return_address(const ucontext_t *context)
{
    return *(const any_word *)cpu_context_sp(context);
}

/* The kernel saves the vector registers just above the context, and points to them. */
static inline bool cpu_is_signal_frame(const ucontext_t *frame, uintptr_t address)
{
    return (uintptr_t)frame->uc_mcontext.fpregs - address < sizeof *frame && frame->uc_link == NULL;
}

#endif
