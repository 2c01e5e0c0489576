/* incremental.h - a full collection in short steps, with the program running between them.
 *
 * A cycle protects the heap's pages, then marks in rounds.  Each round scans the roots and what
 * was written during the round before.  When little was, one last pause completes the collection.
 *
 * Job:       keep each step to the time limit, and take steps as often as allocation demands.
 * Invariant: if the program outruns the marker, steps come ever closer together; if the heap passes
 *            twice its budget all the same, the cycle is completed at once.
 * Locking:   as for a pause.
 */
#ifndef COLLECT_INCREMENTAL_H
#define COLLECT_INCREMENTAL_H

#include "platform/compiler.h"

struct incremental_options {
    unsigned long limit_nanoseconds; /* beyond GC_time_limit's milliseconds */
    bool limit_was_chosen;
    bool forbidden;
};

INTERNAL struct incremental_options incremental_options;

/* Has no effect where writes cannot be tracked. */
void incremental_enable(void);
bool incremental_is_enabled(void);
/* Whether it is enabled and has a time limit, so that every collection goes by steps. */
bool incremental_is_paced(void);

bool incremental_is_under_way(void);
/* How much may be allocated before the next step, or the first. */
size_t incremental_allowance(void);
/* Starts a cycle if none is under way. */
void incremental_step(void);

#endif
