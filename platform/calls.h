/* calls.h - the chain of calls that led here.
 *
 * Job:       unwind by the compiler's tables, and say which loaded object an address is in.
 * Invariant: no call allocates or takes the loader's lock.
 * Locking:   none.
 */
#ifndef PLATFORM_CALLS_H
#define PLATFORM_CALLS_H

#include "platform/compiler.h"

/* Where a call came from.  It stays good for as long as that call lasts. */
struct os_caller {
    uintptr_t pc, sp;
};

#define OS_CALLER                                                                                  \
    ((struct os_caller){(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa()})

struct os_frame {
    uintptr_t pc; /* a return address */
    size_t slot;  /* how far above the caller's sp it is kept; SIZE_MAX if it was not found */
};

/* Lists the frames from the caller outwards, and returns their number: at least one. */
size_t os_unwind(struct os_caller caller, struct os_frame *frames, size_t most);

struct os_object {
    const char *name; /* empty for the program itself */
    uintptr_t bias;
    const void *file_header;
};

bool os_find_object(uintptr_t pc, struct os_object *object);

#endif
