/* guard.h - the mode that holds a freed block back until nothing points to it.
 *
 * A block that was not freed is never reused, so all of those are roots and nothing need be traced:
 * one pass over memory finds what points to the freed ones.
 *
 * Job:       clear and hold freed blocks, and release those that a scan finds no pointer to.
 * Invariant: a held cell is cleared first, so it points to nothing.
 * Locking:   none to hold a block; a scan takes the allocation lock.
 */
#ifndef PRELOAD_GUARD_H
#define PRELOAD_GUARD_H

#include "src/heap/hblk.h"
#include "src/preload/scan.h"

enum { CELL_HELD = CELL_BLUE + 1, CELL_POINTED_AT };

void guard_hold(struct cell cell);
struct findings guard_scan(void);

#endif
