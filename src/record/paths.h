/* paths.h - find how the roots reach objects from given stacks.
 *
 * The search is breadth first, from static data before any other root, since a variable explains
 * more than a word on a stack does.
 *
 * Job:       write a `path` record for the nearest object from each stack.
 * Invariant: it changes nothing in the heap, and calls no client code but mark procedures.
 * Locking:   the world is stopped.
 */
#ifndef RECORD_PATHS_H
#define RECORD_PATHS_H

#include "src/heap/hblk.h"
#include "src/mark/descriptor.h"

enum { MOST_HOLDERS = 16 };

struct holders {
    size_t count;
    unsigned stacks[MOST_HOLDERS];
};

struct provenance {
    unsigned stack;
    size_t bytes;
};

typedef struct provenance provenance_finder(struct cell cell);

/* For a mark plan.  What it has seen lasts until one of the other calls. */
void paths_observe_roots(struct range words, enum pointer_rule rule);
/* The place is zero for a pointer that the kernel holds. */
void paths_add_root(uintptr_t place, uintptr_t object);
/* After marking.  Gives up once it has searched about this many objects. */
void paths_write(struct holders holders, provenance_finder *provenance_of, size_t budget);
void paths_forget_roots(void);

#endif
