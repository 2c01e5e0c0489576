/* sampler.h - note the stacks of a few of the collector's allocations.
 *
 * A thread counts bytes down to its next sample on the slow path.  If the sample falls inside a
 * cache's window, the window is cut short there, so that this very allocation takes the slow path.
 *
 * Job:       give every byte the same chance, and each sample the weight of those it stands for.
 * Invariant: a sample is dropped when its object dies or is freed.
 * Locking:   the calls take what they need, or say that the world is stopped.
 */
#ifndef RECORD_SAMPLER_H
#define RECORD_SAMPLER_H

#include "platform/calls.h"
#include "src/record/paths.h"

/* Each sample sets one of seven bits in its block's header, so most frees need no look at it. */
static inline uint8_t sample_bit(uintptr_t object)
{
    return (uint8_t)(2 << ((object * GOLDEN_MULTIPLIER >> 56) * 7 >> 8));
}

static inline bool may_be_sampled(struct cell cell)
{
    return AO_char_load(&cell.header->annotated) & sample_bit(cell.start);
}

/* Straight after the slow path has allocated.  `opened_window` says that the rest of the cache's
 * window will go out by the fast path. */
void sampler_note_object(void *object, bool opened_window, struct os_caller caller);
void sampler_note_batch(void *list, struct os_caller caller);
void sampler_forget(uintptr_t object);

/* With the world stopped, after marking. */
void sampler_drop_dead(void);
void sampler_count_live(void);
struct provenance sampler_provenance_of(struct cell cell);

#endif
