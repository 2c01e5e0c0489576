/* leaks.h - group the unreachable blocks by allocation stack, and tell direct leaks from indirect.
 *
 * A leak is indirect if another leaked block leads to it.  In a cycle that nothing leads to, the
 * direct one is a block from the stack that was seen first.
 *
 * Job:       count every unmarked block once, and print a short report.
 * Invariant: the blocks' states end as they began.
 * Locking:   the allocation lock; to find leaks, the world is stopped after a strict trace.
 */
#ifndef PRELOAD_LEAKS_H
#define PRELOAD_LEAKS_H

#include "src/base/vector.h"
#include "src/record/snapshot.h"

struct leak {
    unsigned stack, owner;
    bool direct;
    struct tally tally;
};

/* Fills an empty vector of struct leak.  False if there is no memory. */
bool leaks_find(struct vector *leaks);
/* To standard error, if there are any.  It uses up the tallies. */
void leaks_print(struct vector *leaks);

#endif
