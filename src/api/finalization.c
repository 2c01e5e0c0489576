/* finalization.c - finalizers, disappearing links and toggle references. */
#include "src/api/setting.h"
#include "src/base/message.h"
#include "src/collect/startup.h"
#include "src/runtime/finalizers.h"
#include "src/runtime/links.h"
#include "src/runtime/toggle_refs.h"

#include <gc/javaxfc.h>

/* What a finalizable object points to is always kept for it, as in libgc's Java mode. */
int GC_java_finalization = 1;

DEFINE_SETTING(java_finalization, int, GC_java_finalization)
DEFINE_SETTING(finalize_on_demand, int, GC_finalize_on_demand)
DEFINE_LOCKED_SETTING(finalizer_notifier, GC_finalizer_notifier_proc, GC_finalizer_notifier)
DEFINE_LOCKED_SETTING(await_finalize_proc, GC_await_finalize_proc, on_finalizer_queued)
DEFINE_LOCKED_SETTING(toggleref_func, GC_toggleref_func, toggle_ref_judge)

static bool swap_or_make_room(struct cell cell, struct finalizer *finalizer)
{
    if (likely(finalizer_swap(cell, finalizer)))
        return true;
    for (int attempt = 0; attempt < 2; attempt++) {
        GC_gcollect_and_unmap();
        if (finalizer_swap(cell, finalizer))
            return true;
    }
    warn("Out of memory: no finalizer is registered for %p", cell.start);
    return false;
}

static void register_finalizer(void *object, struct finalizer finalizer,
                               GC_finalization_proc *old_procedure, void **old_data)
{
    struct cell cell;
    if (GC_find_leak)
        return;
    if (cell_find((uintptr_t)object, &cell)) {
        finalizer.offset = (uint32_t)((uintptr_t)object - cell.start);
        if (!swap_or_make_room(cell, &finalizer))
            return;
    } else {
        finalizer.procedure = NULL;
    }
    if (old_procedure != NULL)
        *old_procedure = finalizer.procedure;
    if (old_data != NULL)
        *old_data = finalizer.procedure ? finalizer.data : NULL;
}

/* A finalizer gets the address that it was registered with, which serves debug objects too. */
#define DEFINE_REGISTRATION(name, order)                                                           \
    void GC_##name(void *object, GC_finalization_proc finalizer, void *data,                       \
                   GC_finalization_proc *old_finalizer, void **old_data)                           \
    {                                                                                              \
        register_finalizer(object, (struct finalizer){finalizer, data, 0, order}, old_finalizer,   \
                           old_data);                                                              \
    }                                                                                              \
    DEFINE_ALIAS(GC_debug_##name, GC_##name)

DEFINE_REGISTRATION(register_finalizer, ORDER_TOPOLOGICAL);
DEFINE_REGISTRATION(register_finalizer_ignore_self, ORDER_IGNORE_SELF);
DEFINE_REGISTRATION(register_finalizer_no_order, ORDER_NONE);
DEFINE_REGISTRATION(register_finalizer_unreachable, ORDER_UNREACHABLE);

int GC_should_invoke_finalizers(void)
{
    return finalizers_are_due();
}

int GC_invoke_finalizers(void)
{
    collector_enter();
    return (int)finalizers_run();
}

void GC_finalize_all(void)
{
    collector_enter();
    while (finalizers_queue_all())
        finalizers_run();
}

static uintptr_t checked_link(void **link)
{
    if (link == NULL || (uintptr_t)link % sizeof *link != 0)
        fatal("cannot register a link at %p: it must be the address of an aligned pointer",
              (void *)link);
    return (uintptr_t)link;
}

static int register_link(enum link_length length, void **link, const void *object)
{
    if (GC_find_leak)
        return GC_UNIMPLEMENTED;
    return link_register(length, checked_link(link), (uintptr_t)object);
}

int GC_general_register_disappearing_link(void **link, const void *object)
{
    return register_link(LINK_SHORT, link, object);
}

int GC_register_long_link(void **link, const void *object)
{
    return register_link(LINK_LONG, link, object);
}

int GC_register_disappearing_link(void **link)
{
    void *holder = GC_base(link);
    if (holder == NULL)
        fatal("GC_register_disappearing_link(%p): the link is not inside an object", (void *)link);
    return register_link(LINK_SHORT, link, holder);
}

int GC_move_disappearing_link(void **link, void **new_link)
{
    return link_move(LINK_SHORT, (uintptr_t)link, checked_link(new_link));
}

int GC_move_long_link(void **link, void **new_link)
{
    return link_move(LINK_LONG, (uintptr_t)link, checked_link(new_link));
}

int GC_unregister_disappearing_link(void **link)
{
    return link_unregister(LINK_SHORT, (uintptr_t)link);
}

int GC_unregister_long_link(void **link)
{
    return link_unregister(LINK_LONG, (uintptr_t)link);
}

int GC_toggleref_add(void *object, int is_strong)
{
    bool added;
    WITH_ALLOC_LOCK(added = toggle_ref_judge == NULL || toggle_ref_add(object, is_strong));
    return added ? GC_SUCCESS : GC_NO_MEMORY;
}
