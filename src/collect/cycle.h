/* cycle.h - the pause that completes a collection, and what follows it.
 *
 * Job:       mark, decide what becomes of the objects that were not reached, start the sweep, and
 *            tell the client of each phase as libgc does.
 * Invariant: marks are kept from before only while they and the record of writes can be trusted.
 *            On any doubt the collection is a full one.
 * Locking:   as for a pause.
 */
#ifndef COLLECT_CYCLE_H
#define COLLECT_CYCLE_H

#include "src/collect/growth.h"
#include "src/mark/mark.h"

#include <gc.h>

struct cycle_options {
    GC_stop_func default_stop;
    bool verify, abort_on_leak;
    void (*inspect)(void); /* runs before each collection */
};

struct cycle_totals {
    size_t collections[SCOPE_COUNT];
    uint64_t full_time;                 /* in nanoseconds */
    size_t allocated, freed, reclaimed; /* in bytes, when the last collection ended */
};

INTERNAL struct cycle_options cycle_options;
INTERNAL struct cycle_totals cycle_totals;

int never_stop(void);
/* In a pause: unmarks everything, for a full or an incremental collection. */
void cycle_begin_marking(struct mark_plan plan);

/* False if collection is disabled, a thread could not be stopped, or `give_up` said so. */
bool cycle_collect(enum scope scope, enum shrink shrink, GC_stop_func give_up);

#endif
