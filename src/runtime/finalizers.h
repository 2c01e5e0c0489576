/* finalizers.h - finalizers, from registration to the queue of those that are due.
 *
 * Job:       find the dead objects that have one, in the order each asks for, and keep them and all
 *            that they point to until it has run.
 * Invariant: a finalizer is either registered or queued, and runs once.  Its data is a root.
 * Locking:   registrations are in an address map; the queue is under the allocation lock.
 *            Finalizers run with no lock held, and may leave by longjmp or an exception.
 */
#ifndef RUNTIME_FINALIZERS_H
#define RUNTIME_FINALIZERS_H

#include "src/heap/hblk.h"

#include <gc.h>

enum finalizer_order {
    ORDER_TOPOLOGICAL, /* before the objects that it points to */
    ORDER_IGNORE_SELF, /* the same, though it points to itself */
    ORDER_NONE,
    ORDER_UNREACHABLE /* topological, and after the unordered objects that reach it */
};

struct finalizer {
    GC_finalization_proc procedure; /* NULL for none */
    void *data;
    uint32_t offset; /* from the cell's start to the address that the procedure gets */
    enum finalizer_order order;
};

INTERNAL GC_await_finalize_proc on_finalizer_queued;

/* Exchanges the object's finalizer for this one.  False, with no change, if there is no memory. */
bool finalizer_swap(struct cell cell, struct finalizer *finalizer);

/* With the world stopped. */
void finalizers_unsettle(void);
void finalizers_reconsider(void);
/* Sets aside some whose objects are marked already; false once all have been looked at. */
bool finalizers_settle_some(size_t pages);
void finalizers_push_roots(void);
void finalizers_queue_dead(void);
/* Once it runs again: makes the calls to the client that the last step could not. */
void finalizers_announce(void);

/* Queues every finalizer; false if there was none. */
bool finalizers_queue_all(void);
bool finalizers_are_due(void);
/* Returns how many ran. */
size_t finalizers_run(void);

/* The size of the objects that the last collection queued. */
size_t finalizers_queued_bytes(void);
void finalizers_dump(void);

#endif
