/* pacer.h - how much may be allocated before the next collection.
 *
 * Job:       trade time for memory: the budget follows the cost of a collection, so that
 *            collecting takes a steady share of the time however large the heap is.
 * Invariant: a pure function of its input.  The budget is never zero.
 * Locking:   none.
 */
#ifndef COLLECT_PACER_H
#define COLLECT_PACER_H

#include "platform/compiler.h"

#define PACER_LEAST_BUDGET (4 * MIB)

/* Sizes are in bytes. */
struct pacer_input {
    size_t live_with_pointers, live_pointer_free, roots;
    size_t awaiting_finalizers; /* dead, and in the way until the next collection */
    size_t stranded;            /* free, but in cells of sizes that are not asked for */
    size_t busy_cpus;           /* those that allocate at once */
    size_t divisor;             /* GC_free_space_divisor */
    size_t least_budget;        /* the client's; it yields only to the limit */
    size_t promised_heap;       /* what the client asked to have before any collection */
    size_t previous_goal;       /* zero to forget it */
    size_t limit;               /* SIZE_MAX for none */
};

struct pacer_plan {
    size_t budget;
    size_t goal; /* live bytes and budget together */
};

/* The least that is worth a stop. */
size_t pacer_floor(size_t busy_cpus);
struct pacer_plan pacer_plan(struct pacer_input input);

#endif
