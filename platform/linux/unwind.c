/* unwind.c - walk the stack with the compiler's own unwinder. */
#include "platform/calls.h"
#include "platform/linux/libc.h"

#include <unwind.h>

/* A longer step between frames is a change of stack. */
#define LARGEST_FRAME MIB

struct walk {
    struct os_caller caller;
    struct os_frame *frames;
    size_t count, most;
    uintptr_t inner_sp;
};

static size_t find_slot(const struct walk *walk, uintptr_t pc, uintptr_t sp)
{
    if (walk->inner_sp < walk->caller.sp || sp - walk->inner_sp > LARGEST_FRAME)
        return SIZE_MAX;
    for (uintptr_t at = sp - WORD_BYTES; at >= walk->inner_sp; at -= WORD_BYTES)
        if (*(const any_word *)at == pc)
            return at - walk->caller.sp;
    return SIZE_MAX;
}

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *argument)
{
    struct walk *walk = argument;
    uintptr_t pc = _Unwind_GetIP(context), sp = _Unwind_GetCFA(context);
    if (pc == 0 || walk->count == walk->most)
        return _URC_END_OF_STACK;
    if (walk->inner_sp != 0)
        walk->frames[walk->count++] = (struct os_frame){pc, find_slot(walk, pc, sp)};
    if (walk->inner_sp != 0 || (pc == walk->caller.pc && sp >= walk->caller.sp))
        walk->inner_sp = sp;
    return _URC_NO_REASON;
}

size_t os_unwind(struct os_caller caller, struct os_frame *frames, size_t most)
{
    struct walk walk = {caller, frames, 1, most, 0};
    frames[0] = (struct os_frame){caller.pc, SIZE_MAX};
    if (libc_finds_own_unwind_tables())
        _Unwind_Backtrace(take_frame, &walk);
    return walk.count;
}
