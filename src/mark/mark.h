/* mark.h - the marking state machine.
 *
 *     MS_INVALID -> MS_PUSH_UNCOLLECTABLE -> MS_ROOTS_PUSHED -> MS_NONE
 *          ^---------------- on overflow ---------'
 *
 * Job:       mark everything that the roots reach, a bounded amount at a time.
 * Invariant: in MS_NONE no marked object has an unmarked child.  Roots are asked for once in a
 *            pause, and are never dropped, however often the mark stack overflows.
 * Locking:   the world is stopped and the allocation lock is held.
 */
#ifndef MARK_MARK_H
#define MARK_MARK_H

#include "src/heap/hblk.h"
#include "src/mark/descriptor.h"

enum mark_state {
    MS_NONE,               /* nothing is left to do */
    MS_INVALID,            /* some marked objects may have unmarked children */
    MS_PUSH_UNCOLLECTABLE, /* uncollectable objects are being pushed; the roots come after them */
    MS_ROOTS_PUSHED        /* all that is left is on the mark stacks */
};

struct mark_plan {
    void (*push_roots)(void); /* NULL if the caller gives the roots when it likes */
    /* Sees each root as it is given, or is NULL. */
    void (*observe_roots)(struct range words, enum pointer_rule rule);
    bool parallel;
    bool stepwise; /* the program runs between calls, so no root may be left for later */
};

bool mark_init(void);

/* Unmarks everything and enters MS_INVALID.  No span may be unswept. */
void mark_begin(struct mark_plan plan);
/* Enters MS_INVALID with the marks as they are: for a minor collection, or an incremental one's
 * later rounds and last pause.  The roots are asked for again. */
void mark_resume(struct mark_plan plan);
/* Has the marked objects in part of the heap scanned again.  False if there is no memory. */
bool mark_rescan_later(struct range range);
/* Scans about this many words, or makes one transition.  True in MS_NONE. */
bool GC_mark_some(size_t budget);
void mark_until_done(void);
/* Ends the collection's marking.  If it was not done, the marks mean nothing. */
void mark_end(void);

enum mark_state mark_state(void);
/* Between mark_begin() and mark_end(), but not while the program runs between steps. */
bool mark_is_active(void);
void mark_set_active(bool active);
bool mark_is_stepwise(void);
/* Whether all since the last mark_begin() has kept the invariant. */
bool marks_are_trusted(void);
void mark_distrust(void);
/* In this collection or the last. */
size_t mark_root_bytes(void);
unsigned mark_overflows(void);

/* These give the marker roots.  In MS_NONE they send it back to MS_ROOTS_PUSHED. */
void mark_range_later(struct range range);
void mark_range_now(struct range range, enum pointer_rule rule);
void mark_root(const void *pointer);
/* Marks what an object points to, but the object itself only by way of a cycle; and with
 * `ignore_self`, not if that cycle is a direct pointer. */
void mark_children(struct cell cell, bool ignore_self);

/* Lets mark stacks hold only this many entries, to exercise overflow.  Not while marking. */
void mark_limit_stacks(size_t entries);

#endif
