/* sweep.h - turn unmarked cells into free ones, after the pause and as room is needed.
 *
 * Job:       settle a span's state bytes, never touching its objects, and file it by what is left
 *            after a collection or after frees by hand.
 * Invariant: nothing is allocated from a span while it is unswept, and no span is unswept when
 *            marking starts.  Spans that caches own are therefore settled during the pause.
 * Locking:   the allocation lock.
 */
#ifndef HEAP_SWEEP_H
#define HEAP_SWEEP_H

#include "src/heap/spans.h"

/* With the world stopped, once marking is done: these are the spans that can hold dead cells. */
void sweep_begin(enum span_set set);
void sweep_span(struct span *span);
/* Sweeps up to this many spans; true once none is left. */
bool sweep_some(size_t spans);
/* What sweeps have reclaimed so far, in bytes. */
size_t sweep_reclaimed_bytes(void);
/* How much of what was allocated before this sweep has survived, judged by the spans that held
 * nothing older.  Zero if those are too few. */
size_t sweep_estimate_survivors(size_t allocated);

/* With the world stopped, when marking is given up: leaves every object allocated and unmarked. */
void sweep_unmark_all(void);

/* Frees a live cell for any thread to reuse.  Needs no lock; follow with sweep_note_freed(). */
static inline void sweep_free_cell(struct cell cell)
{
    /* Once the cell is free its span may go, and the set is only a hint. */
    uint8_t *freed_in = &heap.sets[SPANS_FREED_IN][cell.header->first_block];
    AO_char_store_release(cell.state, CELL_FREE); /* pairs with the AO_nop_read() of any reuser */
    HOLD_IN_REGISTER(cell.start); /* or a collection just before could hand it to someone else */
    if (!AO_char_load_acquire(freed_in))
        AO_char_store_release(freed_in, true);
}

void sweep_note_freed(size_t bytes);
/* Files a span that no cache owns by what it holds now. */
void sweep_recount(struct span *span);
/* Files again the spans in which cells were freed by hand, if there is enough to gain. */
void sweep_gather_freed(void);
size_t sweep_ungathered_bytes(void);

/* A swept span with free cells, listed or new; NULL if that is beyond this reach. */
struct span *sweep_find_span(unsigned kind, unsigned size_class, enum pool_reach reach);

#endif
