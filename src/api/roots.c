/* roots.c - what counts as a root, and what counts as a pointer. */
#include "src/runtime/roots.h"
#include "src/api/setting.h"
#include "src/base/message.h"
#include "src/collect/startup.h"
#include "src/mark/mark.h"
#include "src/runtime/finalizers.h"
#include "src/runtime/stacks.h"

#include <gc/gleaner.h>

static struct range between(const void *low, const void *high)
{
    return (struct range){(uintptr_t)low, (uintptr_t)high};
}

void GC_add_roots(void *low, void *high)
{
    collector_enter();
    roots_add(between(low, high));
}

void GC_remove_roots(void *low, void *high)
{
    roots_remove(between(low, high));
}

void GC_clear_roots(void)
{
    roots_remove((struct range){0, UINTPTR_MAX});
}

void GC_exclude_static_roots(void *low, void *high)
{
    roots_exclude(between(low, high));
}

void GC_clear_exclusion_table(void)
{
    roots_clear_exclusions();
}

int GC_is_tmp_root(void *address)
{
    bool found;
    WITH_ALLOC_LOCK(found = roots_is_loaded_data((uintptr_t)address));
    return found;
}

void GC_register_has_static_roots_callback(GC_has_static_roots_func filter)
{
    WITH_ALLOC_LOCK(static_roots_filter = filter);
}

DEFINE_SETTING(no_dls, int, GC_no_dls)
DEFINE_SETTING(push_other_roots, GC_push_other_roots_proc, GC_push_other_roots)

int gleaner_add_stack(void *low, size_t bytes, void *const *saved_sp)
{
    return stacks_add_fiber(between(low, (char *)low + bytes), saved_sp);
}

int gleaner_remove_stack(void *low)
{
    return stacks_remove_fiber((uintptr_t)low);
}

/* Outside a collection there is nothing to push to. */
static bool is_marking(void)
{
    return alloc_lock_depth() > 0 && mark_is_active();
}

void GC_push_all(void *low, void *high)
{
    if (is_marking())
        mark_range_later(between(low, high));
}

void GC_push_conditional(void *low, void *high, int all)
{
    (void)all; /* roots are scanned whole, written or not */
    GC_push_all(low, high);
}

void GC_push_all_eager(void *low, void *high)
{
    if (is_marking())
        mark_range_now(between(low, high), ANY_INTERIOR);
}

void GC_push_finalizer_structures(void)
{
    if (is_marking())
        finalizers_push_roots();
}

void GC_set_all_interior_pointers(int enabled)
{
    alloc_lock_acquire();
    GC_all_interior_pointers = enabled != 0;
    if (collector_is_initialized())
        size_classes_init(enabled);
    alloc_lock_release();
}

DEFINE_GETTER(all_interior_pointers, int, GC_all_interior_pointers)

void GC_register_displacement(size_t offset)
{
    if (offset > MAX_DISPLACEMENT)
        fatal("GC_register_displacement(%zu): the largest displacement is %d", offset,
              MAX_DISPLACEMENT);
    WITH_ALLOC_LOCK(valid_displacements[offset] = true);
}

void GC_noop1(GC_word value)
{
    HOLD_IN_REGISTER(value);
}

void *GC_clear_stack(void *result)
{
    char frames[8 * KIB];
    explicit_bzero(frames, sizeof frames);
    return result;
}
