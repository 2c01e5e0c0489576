/* reference.h - a plain marker to check the real one against.
 *
 * Job:       replay recorded roots with one thread, one work list and marks of its own; then stop
 *            the program if it reached an object that the real marker did not mark.
 * Invariant: it changes nothing in the heap, and calls no client code but mark procedures.
 * Locking:   the allocation lock.  The world is stopped, but for reference_remember().
 */
#ifndef COLLECT_REFERENCE_H
#define COLLECT_REFERENCE_H

#include "src/heap/hblk.h"
#include "src/mark/descriptor.h"

/* False if there is no memory for it. */
bool reference_begin(bool marks_were_kept);
void reference_record_roots(struct range words, enum pointer_rule rule);
/* For an object that the client has marked, so that it is kept but not scanned. */
void reference_record_unscanned(struct cell cell);

/* From the recorded roots and the uncollectable objects. */
void reference_trace(void);
bool reference_reached(struct cell cell);
void reference_check_marks(void);
void reference_end(void);

/* A stale word that pointed at a free cell when it was scanned may point at a new object now, and
 * rightly does not keep it.  To tell such words from missed writes, the verifier keeps the heap's
 * pointers as they were when their pages last counted as clean. */
void reference_remember(struct range range);
void reference_remember_heap(void);

#endif
