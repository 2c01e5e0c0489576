/* cycle.h - one collection, from stopping the world to starting the sweep.
 *
 * Job:       run the phases in order, and tell the client of each as libgc does.
 * Invariant: between the stop and the start no client code runs but its event and root hooks, its
 *            stop function and its mark procedures; nothing calls malloc or stdio.
 * Locking:   the allocation lock, held exactly once: a client that holds it is promised that no
 *            collection happens.
 */
#ifndef COLLECT_CYCLE_H
#define COLLECT_CYCLE_H

#include "src/collect/growth.h"

#include <gc/gc_mark.h>

struct cycle_options {
    GC_on_collection_event_proc on_event;
    GC_start_callback_proc on_start;
    GC_stop_func default_stop;
    bool verify, abort_on_leak;
    void (*inspect)(void); /* runs before each collection */
};

struct cycle_totals {
    size_t allocated, freed, reclaimed;
};

INTERNAL struct cycle_options cycle_options;
/* The time spent in collections, in nanoseconds. */
INTERNAL uint64_t cycle_total_time;
/* The totals when the last collection ended. */
INTERNAL struct cycle_totals totals_at_collection;

int never_stop(void);

/* False if collection is disabled, a thread could not be stopped, or `give_up` said so. */
bool cycle_collect(GC_stop_func give_up, enum shrink shrink);

/* With no lock held: runs the finalizers that are due, or tells the client of them. */
void cycle_finalize(void);

#endif
