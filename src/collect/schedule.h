/* schedule.h - what an allocation owes the collector.
 *
 * Job:       choose between nothing, an incremental step, a minor collection and a full one.
 * Invariant: a collection that could not be made is not tried again until the heap has doubled
 *            what it spent.
 * Locking:   the allocation lock.
 */
#ifndef COLLECT_SCHEDULE_H
#define COLLECT_SCHEDULE_H

#include "platform/compiler.h"

INTERNAL bool automatic_collection_disabled;

/* The most that a thread takes from the heap at a time. */
enum { LARGEST_REFILL_BYTES = 256 << 10 };

bool schedule_is_due(size_t request);
void schedule_collect_if_due(size_t request);
/* How much may be taken before something is due. */
size_t schedule_allowance(void);

#endif
