/* trace.h - find the blocks that nothing points to.
 *
 * Job:       drive the collector's marker with the widest rules, through a mark procedure.
 * Invariant: between scans no block is marked, and no span is unswept.
 * Locking:   the world is stopped, and a survey has begun.
 */
#ifndef PRELOAD_TRACE_H
#define PRELOAD_TRACE_H

#include "src/heap/hblk.h"

/* At start-up: the descriptor of every block. */
uintptr_t trace_descriptor(void);

/* Marks what the roots reach.  The marks mean nothing if the survey has a doubt. */
void trace_begin(void);
/* Marks a block and all that it reaches, and returns their bytes. */
size_t trace_from(struct cell cell);
void trace_each_unmarked(void (*visit)(struct cell cell));
/* Frees an unmarked block. */
void trace_reclaim(struct cell cell);
/* Returns the bytes that were reclaimed. */
size_t trace_end(void);

#endif
