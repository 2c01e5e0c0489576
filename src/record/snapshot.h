/* snapshot.h - a census of memory by allocation stack.
 *
 * Job:       add up what a marking found alive, and write it with a path to each of the largest
 *            holders.  Space periodic snapshots so that they take a small share of the time.
 * Invariant: it changes nothing in the heap.
 * Locking:   the allocation lock.  From beginning to end, the world is stopped.
 */
#ifndef RECORD_SNAPSHOT_H
#define RECORD_SNAPSHOT_H

#include "src/record/paths.h"

enum snapshot_reason { SNAPSHOT_PERIODIC, SNAPSHOT_REQUEST, SNAPSHOT_EXIT };

struct tally {
    size_t bytes, blocks;
};

/* The marking before it must have shown its roots to paths_observe_roots(). */
void snapshot_begin(enum snapshot_reason reason, bool sampled);
void snapshot_count_live(unsigned stack, struct tally tally);
/* `owner` counts only if the leak is not direct. */
void snapshot_write_leak(unsigned stack, bool direct, unsigned owner, struct tally tally);
/* `other_time` is what the snapshot cost before it began. */
void snapshot_end(provenance_finder *provenance_of, uint64_t other_time);

bool snapshot_is_due(void);
/* One could not be taken. */
void snapshot_postpone(void);
/* In a forked child. */
void snapshots_reset(void);

#endif
