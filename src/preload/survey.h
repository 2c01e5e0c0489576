/* survey.h - every place where the program can have a pointer.
 *
 * Job:       read the memory outside the heap, and parts of the heap that are unsafe or slow to
 *            read directly.
 * Invariant: whatever could not be read leaves a doubt, and then the scan must change nothing.
 *            Gleaner's own records of heap addresses are left out.
 * Locking:   the world is stopped.
 */
#ifndef PRELOAD_SURVEY_H
#define PRELOAD_SURVEY_H

#include "platform/mappings.h"
#include "src/base/range_set.h"

/* Searches a copy of the memory at `source`.  Its length is a multiple of 16. */
typedef void memory_reader(struct range copy, uintptr_t source, void *context);

/* The parts of the heap that the program has made unreadable. */
INTERNAL struct range_set protected_heap;

void survey_begin(void);
/* Returns the doubt, or NULL. */
const char *survey_end(void);
const char *survey_doubt(void);
/* Of memory outside the heap, so far. */
size_t survey_root_bytes(void);

void survey_leave_out(struct range range);
void survey_roots(memory_reader *read);
void survey_heap_part(struct range range, memory_reader *read, void *context);

/* Whether part of the heap is better read through survey_heap_part(). */
static inline bool survey_is_needed_for(struct range range)
{
    struct range rest = range, gap;
    if (likely(protected_heap.ranges.count == 0))
        return range.high - range.low >= 4 * MIB; /* most of it may be untouched */
    return !range_set_next_gap(&protected_heap, &rest, &gap) || gap.low != range.low ||
           gap.high != range.high;
}

#endif
