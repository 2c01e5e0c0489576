/* gcj.c - objects whose first word leads to a table, whose second word is their descriptor. */
#include "src/api/allocation.h"
#include "src/api/setting.h"
#include "src/base/message.h"
#include "src/collect/allocate.h"
#include "src/collect/environment.h"
#include "src/collect/startup.h"
#include "src/mark/descriptor.h"

#include <gc/gc_gcj.h>

int GC_gcj_kind, GC_gcj_debug_kind;

static int add_kind(uintptr_t descriptor)
{
    struct kind described = {.descriptor = descriptor}, conservative = {.adds_size = true};
    return (int)kind_add(client_settings.ignore_gcj_descriptors ? conservative : described);
}

void GC_init_gcj_malloc(int index, void *mark_procedure)
{
    const GC_word debug_environment = 1;
    collector_enter();
    alloc_lock_acquire();
    if (GC_gcj_kind == 0) {
        mark_proc_set((unsigned)index, (GC_mark_proc)(uintptr_t)mark_procedure);
        GC_gcj_kind = add_kind((0 - WORD_BYTES - GC_INDIR_PER_OBJ_BIAS) | GC_DS_PER_OBJECT);
        GC_gcj_debug_kind = add_kind(GC_MAKE_PROC((GC_word)index, debug_environment));
    }
    alloc_lock_release();
}

static unsigned ready(int kind)
{
    if (unlikely(kind == 0))
        fatal("GC_gcj_malloc: call GC_init_gcj_malloc first");
    return (unsigned)kind;
}

static void *with_vtable(void **object, void *vtable)
{
    if (object != NULL)
        *object = vtable;
    return object;
}

void *GC_gcj_malloc(size_t bytes, void *vtable)
{
    return with_vtable(allocate(bytes, ready(GC_gcj_kind)), vtable);
}

DEFINE_ALIAS(GC_gcj_malloc_ignore_off_page, GC_gcj_malloc);

void *GC_debug_gcj_malloc(size_t bytes, void *vtable, const char *file, int line)
{
    bytes = max_size(bytes, sizeof vtable);
    return with_vtable(allocate_guarded(bytes, ready(GC_gcj_debug_kind), file, line), vtable);
}
