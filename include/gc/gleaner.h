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

/* Collects only what was allocated since the last collection, and returns 1.  Where that is not
 * possible, it makes a full collection, unless collection is disabled, and returns 0. */
GC_API int gleaner_collect_minor(void);

struct gleaner_stats {
    GC_word full_collections, minor_collections, incremental_collections;
    /* Each stop of the world counts, incremental steps too. */
    GC_word pauses, total_pause_nanoseconds, longest_pause_nanoseconds;
    /* Zero if every collection must be a full one, by the system's choice or by a setting. */
    GC_word tracks_writes;
};

/* Fills in the counts since the program started. */
GC_API void gleaner_get_stats(struct gleaner_stats *stats) GC_ATTR_NONNULL(1);

GC_END_DECLS

#endif
