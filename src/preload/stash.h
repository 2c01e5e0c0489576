/* stash.h - a thread's few freed large blocks.
 *
 * Job:       let a thread free a large block, and have it again, without the allocation lock.
 * Invariant: they are on the freed list of its cache for the large class, so a scan keeps them and
 *            the thread's end releases them.  That list has no room as far as the fast path knows.
 * Locking:   none; the owner may be stopped at any instruction.
 */
#ifndef PRELOAD_STASH_H
#define PRELOAD_STASH_H

#include "src/heap/hblk.h"

/* False if the block does not fit. */
bool stash_put(struct cell cell);
bool stash_holds(struct cell cell);
/* Takes out a block of about this size, or failing that any; NULL if there is none. */
void *stash_take(size_t bytes, bool *fits);

#endif
