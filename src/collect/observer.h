/* observer.h - record the collector's work, when GLEANER_RECORD asks for that.
 *
 * Job:       write each collection, and make some of the full ones take a snapshot.
 * Invariant: a requested collection runs on a thread of the program's unless those are idle, since
 *            a client's hooks may rely on where collections happen.
 * Locking:   the allocation lock.
 */
#ifndef COLLECT_OBSERVER_H
#define COLLECT_OBSERVER_H

#include "src/collect/growth.h"

/* Whether the slow paths must tell the sampler of allocations. */
INTERNAL bool observer_samples;

void observer_start(void);
void observer_restart_in_child(void);

bool observer_awaits_collection(void);
/* Before marking: whether this collection must show its roots for a snapshot. */
bool observer_plan_snapshot(enum scope scope);
/* In the pause: when the roots' objects are marked, and when all that survive are. */
void observer_take_planned_snapshot(void);
void observer_note_survivors(void);

/* A collection is written once the sweep has shown what it left. */
void observer_note_collection(const char *scope, size_t allocated);
void observer_note_swept(void);
void observer_note_step(void);

#endif
