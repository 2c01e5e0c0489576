/* kind.h - kinds of object: how each is scanned, cleared and reclaimed.
 *
 * Job:       hold the four built-in kinds and those that clients add.
 * Invariant: a kind's number never changes; the first four are libgc's.
 * Locking:   kinds are added under the allocation lock, before any thread uses them.
 */
#ifndef HEAP_KIND_H
#define HEAP_KIND_H

#include "platform/compiler.h"

#include <gc/gc_disclaim.h>
#include <gc/gc_mark.h>

enum {
    KIND_POINTER_FREE,
    KIND_NORMAL,
    KIND_UNCOLLECTABLE,
    KIND_POINTER_FREE_UNCOLLECTABLE,
    BUILT_IN_KINDS,
    MAX_KINDS = 32,
};

struct kind {
    uintptr_t descriptor;
    bool adds_size;          /* to the descriptor */
    bool cleared;            /* new objects hold zeros */
    bool keeps_children;     /* even a dead object's children survive, for the disclaim procedure */
    bool ends_in_descriptor; /* the last word of each object describes it */
    GC_disclaim_proc disclaim;
    GC_describe_type_fn describe;
};

INTERNAL struct kind kinds[MAX_KINDS];
INTERNAL unsigned kind_count;

/* Stops the program if there are too many. */
unsigned kind_add(struct kind kind);
/* Stops the program, in the name of the call, if there is no such kind. */
struct kind *kind_named(int number, const char *call);

/* Every object of such a kind is a root. */
static inline bool kind_is_uncollectable(unsigned kind)
{
    return kind == KIND_UNCOLLECTABLE || kind == KIND_POINTER_FREE_UNCOLLECTABLE;
}

/* Whether what an object points to may depend on more than its own words. */
static inline bool kind_is_opaque(unsigned kind)
{
    return (kinds[kind].descriptor & GC_DS_TAGS) >= GC_DS_PROC && !kinds[kind].ends_in_descriptor;
}

static inline bool descriptor_is_length(uintptr_t descriptor)
{
    return (descriptor & GC_DS_TAGS) == GC_DS_LENGTH;
}

static inline uintptr_t kind_descriptor(unsigned kind, size_t object_bytes)
{
    uintptr_t descriptor = kinds[kind].descriptor + (kinds[kind].adds_size ? object_bytes : 0);
    return descriptor_is_length(descriptor) ? min_size(descriptor, object_bytes) : descriptor;
}

#endif
