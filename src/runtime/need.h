/* need.h - the part of allocation that a cache cannot do alone.
 *
 * Job:       refill caches and place large objects, for the collector and for malloc alike.  The
 *            caller's provider decides when to collect, and how hard to try.
 * Invariant: a need's object is on the stack from when it is taken, so a stop finds it.
 * Locking:   the provider takes the allocation lock around `meet`.
 */
#ifndef RUNTIME_NEED_H
#define RUNTIME_NEED_H

#include "src/runtime/thread.h"

struct need {
    /* One attempt to take the memory. */
    bool (*meet)(struct need *need, enum pool_reach reach);
    size_t bytes, alignment;
    unsigned kind, size_class;
    struct supply *supply;
    size_t most;              /* from the provider: the most that a refill may take */
    const struct span *fresh; /* for it: the last span of cells made from untouched memory */
    void *object;
};

typedef bool need_provider(struct need *need);

/* The thread's own supply, if it should use one for this kind. */
struct supply *own_supply(struct thread *self, unsigned kind, bool eager);
bool refill_cache(struct supply *supply, unsigned kind, unsigned size_class,
                  need_provider *provide);

/* These return NULL if the provider fails.  `self` may be NULL. */
void *obtain_cell(struct thread *self, unsigned kind, unsigned size_class, need_provider *provide);
/* The object is not cleared, and not yet published. */
void *obtain_large(size_t bytes, unsigned kind, size_t alignment, need_provider *provide);

#endif
