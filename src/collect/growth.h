/* growth.h - keep the heap to the pacer's plan and to the limits on memory.
 *
 * Job:       say when a collection is due; drive the lazy sweep; and once it is done, make the
 *            next plan and give back what that does not need.
 * Invariant: until the sweep is done the last plan stands, but no collection is due on its word.
 * Locking:   the allocation lock; the sizes may be read without it.
 */
#ifndef COLLECT_GROWTH_H
#define COLLECT_GROWTH_H

#include "platform/compiler.h"

enum shrink {
    SHRINK_GRADUALLY,
    SHRINK_TO_PLAN, /* the client asked for the collection */
    SHRINK_FULLY
};

struct growth_options {
    size_t least_budget;
    bool never_shrink;
};

INTERNAL struct growth_options growth_options;

bool growth_collection_is_due(size_t request);
/* What has been taken from the heap since the last collection, less what was freed. */
size_t growth_spent_bytes(void);
size_t growth_budget(void);
/* A guess at the bytes that the next collection will scan. */
size_t growth_expected_work(void);

void growth_note_collection(enum shrink shrink);
/* A collection was due but could not be made. */
void growth_postpone(void);
/* Sweeps a little, or all that is left. */
void growth_step(void);
void growth_finish_sweep(void);

/* Before and after taking memory that may not be resident. */
void growth_check_limits(size_t request);
void growth_trim(size_t slack_bytes);

/* Zero for no limit. */
void growth_set_max_heap(size_t bytes);
/* Adds to what may be allocated before any collection. */
bool growth_expand(size_t bytes);
/* What libgc calls the heap size: in use, free and resident, or promised. */
size_t growth_heap_bytes(void);
size_t growth_peak_heap_bytes(void);
/* Tells the client if the heap size has changed. */
void growth_report_resize(void);

#endif
