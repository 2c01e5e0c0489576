/* shrink.h - give back the memory that the pacer's plan does not need.
 *
 * Job:       trim the pool and sparse spans after a full collection; in steps, where pauses must
 *            be short.
 * Invariant: free memory that the client was promised stays, unless it asks to shrink fully.
 * Locking:   the allocation lock.
 */
#ifndef COLLECT_SHRINK_H
#define COLLECT_SHRINK_H

#include "platform/compiler.h"

enum shrink {
    SHRINK_GRADUALLY,
    SHRINK_TO_PLAN, /* the client asked for the collection */
    SHRINK_FULLY
};

/* Then only SHRINK_FULLY gives anything back. */
INTERNAL bool shrink_is_disabled;

/* While an allocation is under way, the room that it needs is not given back. */
INTERNAL size_t shrink_spared_bytes;

/* Once a full collection is swept, and this much may be allocated before the next. */
void shrink_for_budget(size_t budget, enum shrink extent);
/* Goes on with what that left undone. */
void shrink_step(void);
/* Gives back the free blocks that the plan does not need, beyond the slack. */
void shrink_pool(size_t slack_bytes);

#endif
