/* descriptor.h - say which words of an object may be pointers, and which pointers count.
 *
 * Job:       interpret libgc's four forms of descriptor for any tracer; hold the mark procedures
 *            and the valid displacements.
 * Invariant: the marker and the verifier see an object through the same calls.
 * Locking:   registration needs the allocation lock; tracing happens with the world stopped.
 */
#ifndef MARK_DESCRIPTOR_H
#define MARK_DESCRIPTOR_H

#include "platform/compiler.h"

#include <gc/gc_mark.h>

enum { MAX_DISPLACEMENT = 4095, BITMAP_WORDS = 62 };

/* Stacks and registers hold an object by any address inside it.  So do the heap and static data,
 * unless the client has turned interior pointers off. */
enum pointer_rule { ANY_INTERIOR, AS_IN_HEAP };

/* Clients' mark procedures get one in place of libgc's mark stack pointer. */
struct tracer {
    void (*visit)(struct tracer *tracer, uintptr_t word);
    /* Schedules part of the object that is being traced. */
    void (*defer)(struct tracer *tracer, uintptr_t start, uintptr_t descriptor);
};

INTERNAL bool valid_displacements[MAX_DISPLACEMENT + 1];

static inline bool rule_checks_displacements(enum pointer_rule rule)
{
    return rule == AS_IN_HEAP && !GC_all_interior_pointers;
}

static inline bool displacement_is_valid(size_t bytes)
{
    return bytes <= MAX_DISPLACEMENT && valid_displacements[bytes];
}

/* Both stop the program if there are too many.  Our own procedures are safe on any thread. */
unsigned mark_proc_add(GC_mark_proc procedure, bool is_clients);
void mark_proc_set(unsigned index, GC_mark_proc procedure);
bool mark_procs_include_clients(void);

/* Follows GC_DS_PER_OBJECT to a descriptor of another form. */
static inline uintptr_t descriptor_resolve(uintptr_t object, uintptr_t descriptor)
{
    while ((descriptor & GC_DS_TAGS) == GC_DS_PER_OBJECT) {
        uintptr_t offset = descriptor - GC_DS_PER_OBJECT, type = *(const any_word *)object;
        if ((intptr_t)descriptor >= 0)
            descriptor = *(const any_word *)(object + offset);
        else
            descriptor = type ? *(const any_word *)(type - offset - GC_INDIR_PER_OBJ_BIAS) : 0;
    }
    return descriptor;
}

/* Visits each word that the descriptor names. */
void descriptor_trace(struct tracer *tracer, uintptr_t object, uintptr_t descriptor);
/* The same for each element, with no call. */
void descriptor_trace_array(struct tracer *tracer, struct range array, size_t element_bytes,
                            uintptr_t descriptor);

#endif
