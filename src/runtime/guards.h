/* guards.h - debug objects: where each was allocated, and the guard bytes around it.
 *
 * Job:       notice writes just outside an object, and describe objects in reports.
 * Invariant: the origin is kept beside the heap, so an overwrite cannot damage the report.  An
 *            object has a record only while its guard bytes are in place.
 * Locking:   records are in an address map.
 */
#ifndef RUNTIME_GUARDS_H
#define RUNTIME_GUARDS_H

#include "src/heap/hblk.h"

enum { GUARD_HEADER_BYTES = 32, GUARD_TRAILER_BYTES = 8 };

struct origin {
    const char *file;
    int line;
    bool freed;   /* but kept, filled with guard bytes, to catch writes to it */
    size_t bytes; /* as requested */
};

bool guards_add(struct cell cell, struct origin origin);
bool guards_find(struct cell cell, struct origin *origin);
bool guards_were_freed(struct cell cell);
/* Checks the object and fills it, so that a use after it is freed stands out. */
void guards_poison(struct cell cell);
/* Checks the object one last time. */
void guards_remove(struct cell cell);

/* With the world stopped, after marking: checks every object and forgets the dead ones. */
void guards_check_all(void);
/* Whether any overwrite was reported since the last call. */
bool guards_found_damage(void);

/* Prints one line: the prefix, then the object's address, size, type and origin. */
void print_object(const char *prefix, struct cell cell);

#endif
