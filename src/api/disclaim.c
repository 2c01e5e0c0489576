/* disclaim.c - disclaim procedures, and the finalized objects that are built on them. */
#include "src/base/alloc_lock.h"
#include "src/collect/allocate.h"

#include <gc/gc_disclaim.h>

static volatile unsigned finalized_kind; /* its release store publishes the kind to acquire loads */

void GC_register_disclaim_proc(int kind, GC_disclaim_proc procedure, int mark_from_all)
{
    alloc_lock_acquire();
    struct kind *entry = kind_named(kind, "GC_register_disclaim_proc");
    entry->disclaim = procedure;
    entry->keeps_children = mark_from_all;
    alloc_lock_release();
}

/* The object's first word leads to its closure, and the client's part follows. */
static int run_closure(void *object)
{
    const struct GC_finalizer_closure **words = object;
    if (words[0] != NULL)
        words[0]->proc(words + 1, words[0]->cd);
    return false;
}

void GC_init_finalized_malloc(void)
{
    struct kind kind = {.adds_size = true, .keeps_children = true, .disclaim = run_closure};
    alloc_lock_acquire();
    GC_register_displacement(WORD_BYTES);
    if (finalized_kind == 0)
        AO_int_store_release(&finalized_kind, kind_add(kind));
    alloc_lock_release();
}

void *GC_finalized_malloc(size_t bytes, const struct GC_finalizer_closure *closure)
{
    if (unlikely(AO_int_load_acquire(&finalized_kind) == 0))
        GC_init_finalized_malloc();
    const struct GC_finalizer_closure **words =
        allocate(add_sizes(bytes, WORD_BYTES), finalized_kind);
    if (words == NULL)
        return NULL;
    words[0] = closure;
    return words + 1;
}
