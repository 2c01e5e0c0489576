/* growth.h - keep the heap to the pacers' plans.
 *
 * Job:       count what is spent of the budget; drive the lazy sweep; and once it is done, plan the
 *            next collection.
 * Invariant: until the sweep is done the last plan stands, but no collection is due on its word.
 * Locking:   the allocation lock.
 */
#ifndef COLLECT_GROWTH_H
#define COLLECT_GROWTH_H

#include "src/collect/shrink.h"

enum scope {
    SCOPE_FULL,
    SCOPE_MINOR,       /* what was marked stays so */
    SCOPE_INCREMENTAL, /* a full one, most of which was marked in earlier steps */
    SCOPE_COUNT
};

struct collection {
    enum scope scope;
    enum shrink shrink;
    bool tracking_failed;
    size_t allocated; /* since the one before */
    uint64_t time;
};

struct growth_options {
    size_t least_budget;
    bool generational;
};

INTERNAL struct growth_options growth_options;

bool growth_collection_is_due(size_t request);
enum scope growth_next_scope(void);
/* What has been taken from the heap since the last collection, less what was freed. */
size_t growth_spent_bytes(void);
/* What may be, before the next. */
size_t growth_budget(void);
/* A guess at the bytes that a full collection would scan. */
size_t growth_expected_work(void);

void growth_note_collection(struct collection collection);
/* A collection was due but could not be made. */
void growth_postpone(void);
/* Sweeps a little, or else goes on shrinking; true if there is more to sweep. */
bool growth_step(void);
void growth_finish_sweep(void);

/* Adds to what may be allocated before any collection. */
bool growth_expand(size_t bytes);

#endif
