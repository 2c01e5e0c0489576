/* gc_disclaim.h - finalize objects as they are reclaimed, without registering each one.
 *
 * These callbacks run with the lock held and must not revive their object.  Neither GC_free nor
 * leak-finding mode calls them.
 */
#ifndef GC_DISCLAIM_H
#define GC_DISCLAIM_H

#include "gc.h"

GC_BEGIN_DECLS

/* Called for an object about to be reclaimed.  A nonzero result keeps it for another cycle. */
typedef int (*GC_disclaim_proc)(void *object);

/* Sets a kind's disclaim procedure.  If mark_from_all is nonzero, what a dead object points to
 * stays valid for the procedure, so a chain of such objects dies one link in each collection. */
GC_API void GC_register_disclaim_proc(int kind, GC_disclaim_proc procedure, int mark_from_all)
    GC_ATTR_NONNULL(2);

/* A finalizer and its data, which many objects can share. */
struct GC_finalizer_closure {
    GC_finalization_proc proc;
    void *cd;
};

/* Prepares for GC_finalized_malloc, which otherwise does so itself.  It may be called again. */
GC_API void GC_init_finalized_malloc(void);

/* Like GC_malloc, and the closure runs when the object is reclaimed.  The result lies one word
 * past the start that GC_base gives. */
GC_ALLOC_API(1)
void *GC_finalized_malloc(size_t bytes, const struct GC_finalizer_closure *closure)
    GC_ATTR_NONNULL(2);

GC_END_DECLS

#endif
