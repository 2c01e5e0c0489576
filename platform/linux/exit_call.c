/* exit_call.c - unwind to the caller of exit. */
#include "platform/frames.h"
#include "platform/linux/cpu.h"

#include <stdlib.h>
#include <unwind.h>

struct search {
    bool passed_exit;
    struct os_exit_call call;
};

static _Unwind_Reason_Code look_at_frame(struct _Unwind_Context *context, void *argument)
{
    static const int preserved[] = {CPU_PRESERVED_REGISTERS};
    _Static_assert(sizeof preserved <= sizeof(int[OS_PRESERVED_REGISTERS]), "too many");
    struct search *search = argument;
    if (!search->passed_exit) {
        search->passed_exit = _Unwind_GetRegionStart(context) == (uintptr_t)exit;
        return _URC_NO_REASON;
    }
    search->call.sp = _Unwind_GetCFA(context);
    for (size_t i = 0; i < sizeof preserved / sizeof *preserved; i++)
        search->call.registers[i] = _Unwind_GetGR(context, preserved[i]);
    return _URC_END_OF_STACK;
}

struct os_exit_call os_find_exit_call(void)
{
    struct search search = {0};
    _Unwind_Backtrace(look_at_frame, &search);
    return search.call;
}
