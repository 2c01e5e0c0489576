/* marker.h - one thread's mark stack, and the loop that empties it.
 *
 * Job:       mark what the entries point to, and push it in turn.
 * Invariant: a marked object with pointers has been scanned, or is on some marker's stack or in
 *            its offer, or its span is in SPANS_TO_RESCAN.  Two markers may both take an object
 *            for unmarked; it is then scanned twice, which costs less than an atomic update.
 * Locking:   the world is stopped.  A marker belongs to one thread.
 */
#ifndef MARK_MARKER_H
#define MARK_MARKER_H

#include "src/heap/hblk.h"
#include "src/mark/descriptor.h"

/* The most words scanned between two looks at the stack's room and at idle markers. */
enum { SLICE_WORDS = 4096 };

struct mark_entry {
    uintptr_t start;
    uintptr_t descriptor;
};

struct marker {
    struct tracer tracer;
    struct mark_entry *bottom, *top, *limit;
    size_t capacity, deepest;
    bool overflowed;
};

bool marker_init(struct marker *marker);
/* Doubles the stack, if memory and the cap allow. */
void marker_grow(struct marker *marker);
/* Between collections: gives back room that the last one did not need. */
void marker_shrink(struct marker *marker);
/* Caps every stack from its next marker_shrink() on. */
void marker_set_cap(size_t entries);

static inline size_t marker_depth(const struct marker *marker)
{
    return (size_t)(marker->top - marker->bottom);
}

static inline size_t marker_room(const struct marker *marker)
{
    return (size_t)(marker->limit - marker->top);
}

/* On overflow, leaves the entry's span to be rescanned.  So only an entry that lies in a marked
 * object may be pushed without a look at the room. */
void marker_push(struct marker *marker, struct mark_entry entry);
/* Marks and pushes what the words of an aligned range point to. */
void marker_scan(struct marker *marker, struct range range, enum pointer_rule rule);
/* Scans entries worth about this many words, and at most a slice.  Returns how many it did. */
size_t marker_work(struct marker *marker, size_t budget);
/* Moves about half of the work, the oldest, out of the stack.  Returns the number of entries. */
size_t marker_give_away(struct marker *marker, struct mark_entry *entries, size_t most);

#endif
