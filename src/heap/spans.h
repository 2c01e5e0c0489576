/* spans.h - make spans, keep those that have room, and count what they hold.
 *
 * Job:       hand out the densest span of a kind and class, so that sparse ones drain.
 * Invariant: occupied bytes are the sum of used * object_bytes over all spans.
 * Locking:   the allocation lock, except where a call says otherwise.
 */
#ifndef HEAP_SPANS_H
#define HEAP_SPANS_H

#include "src/heap/pool.h"

/* In bytes.  It may be read without the lock, for statistics. */
struct occupancy {
    size_t with_pointers, pointer_free;
    size_t opaque;              /* of those, in objects that the client describes */
    size_t room_in_dense_spans; /* listed ones with pointers, more than half full */
};

INTERNAL struct occupancy occupancy;

static inline size_t occupied_bytes(void)
{
    return occupancy.with_pointers + occupancy.pointer_free;
}

static inline size_t free_cell_bytes(void)
{
    return excess(pool_usage.in_use, occupied_bytes());
}

/* An empty span of small cells, or NULL. */
struct span *span_create(unsigned kind, unsigned size_class, enum pool_reach reach);
/* A span that holds one new object, which is not scanned until span_publish_large(). */
struct span *span_create_large(unsigned kind, size_t bytes, size_t alignment,
                               enum pool_reach reach);
/* Lets a large object have this size, if it can where it is. */
bool span_fit_large(struct span *span, size_t bytes, enum pool_reach reach);
/* Gives the rest of a large object's blocks back. */
void span_shorten_large(struct span *span, size_t bytes);
/* Gives the span zeroed notes if it has none, and annotates it. */
bool span_add_notes(struct span *span);
/* Once the object is cleared, has all of it scanned.  Needs no lock. */
void span_publish_large(struct span *span);
void span_destroy(struct span *span);

/* Keeps span_densest() from the room in dense spans. */
void spans_spare_dense(bool spare);
/* The densest listed span, or NULL.  It stays listed. */
struct span *span_densest(unsigned kind, unsigned size_class);
/* Gives the span to a cache, and counts it as full. */
void span_own(struct span *span);
/* Records how many cells are used, and so lists the span, rests it or destroys it. */
void span_file(struct span *span, size_t used);

#endif
