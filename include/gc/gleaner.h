/* gleaner.h - what Gleaner adds to the interface of libgc. */
#ifndef GLEANER_H
#define GLEANER_H

#include "gc.h"

GC_BEGIN_DECLS

/* Declares a fiber's stack.  saved_sp is the slot where the runtime's context switch stores the
 * stack pointer: each collection reads it, and scans only from there to the stack's top.  If
 * saved_sp is NULL or holds a value outside the stack, all of the stack is scanned.  The fiber's
 * saved registers must be on that stack or in other scanned memory.
 *
 * Returns GC_SUCCESS, GC_DUPLICATE or GC_NO_MEMORY. */
GC_API int gleaner_add_stack(void *low, size_t bytes, void *const *saved_sp);

/* Withdraws a stack; call it before freeing the stack or its slot.  Returns GC_SUCCESS or
 * GC_NOT_FOUND. */
GC_API int gleaner_remove_stack(void *low);

GC_END_DECLS

#endif
