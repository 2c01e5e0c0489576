/* nursery.h - whether the next collection is a minor one, and how soon it comes.
 *
 * Job:       compare what minor collections cost for each byte allocated, faults and promotion
 *            included, with what full ones cost; use them while they win, and try them ever more
 *            rarely while they lose.
 * Invariant: a pure function of its state and the sample.  The heap stays within the last full
 *            collection's goal, and a full one comes within NURSERY_MAX_BUDGETS of its budgets.
 * Locking:   none.
 */
#ifndef COLLECT_NURSERY_H
#define COLLECT_NURSERY_H

#include "platform/compiler.h"

enum { NURSERY_MAX_BUDGETS = 16 };

/* One collection and the allocation before it.  Sizes are in bytes, times in nanoseconds. */
struct nursery_sample {
    bool minor;
    bool tracking_failed; /* and so it was a full one */
    uint64_t collection_time, program_time;
    size_t page_faults;
    size_t allocated, live;
    size_t young_survivors;  /* an estimate, or zero; old objects may have died in their place */
    size_t always_rescanned; /* the part of what lives that no minor collection can skip */
    size_t full_budget;      /* the pacer's, from the last full collection */
    size_t room;             /* what is left of it, outside dense old spans */
    size_t least_nursery;
};

/* Starts zeroed. */
struct nursery_state {
    bool minors_pay;
    size_t nursery, live, allocated_since_full;
    uint64_t full_time;
    unsigned minors_in_trial, losses;
    unsigned fulls_to_wait, next_wait;
};

/* Returns how much to allocate before a minor collection, or zero if the next is a full one. */
size_t nursery_plan(struct nursery_state *state, struct nursery_sample sample);

#endif
