/* pointer_checks.c - checks on pointer arithmetic and stores, for preprocessors to insert. */
#include "src/base/message.h"
#include "src/heap/hblk.h"
#include "src/mark/descriptor.h"

static void report_different_objects(void *derived, void *original)
{
    fatal("GC_same_obj: %p and %p are not in the same object", derived, original);
}

static void report_bad_displacement(void *address)
{
    fatal("GC_is_valid_displacement: %p would not keep its object alive", address);
}

static void report_invisible(void *slot)
{
    fatal("GC_is_visible: a pointer stored at %p would not be seen", slot);
}

void (*GC_same_obj_print_proc)(void *, void *) = report_different_objects;
void (*GC_is_valid_displacement_print_proc)(void *) = report_bad_displacement;
void (*GC_is_visible_print_proc)(void *) = report_invisible;

/* Zero outside the heap.  The room after a large object is an object of its own here. */
static uintptr_t object_around(const void *address)
{
    struct cell cell;
    if (!cell_find((uintptr_t)address, &cell))
        return 0;
    return cell.start + ((uintptr_t)address - cell.start >= cell_bytes(cell));
}

void *GC_same_obj(void *derived, void *original)
{
    if (object_around(derived) != object_around(original))
        GC_same_obj_print_proc(derived, original);
    return derived;
}

void *GC_is_valid_displacement(void *address)
{
    uintptr_t object = object_around(address);
    if (object != 0 && rule_checks_displacements(AS_IN_HEAP) &&
        !displacement_is_valid((uintptr_t)address - object))
        GC_is_valid_displacement_print_proc(address);
    return address;
}

/* Any thread's stack or storage may be a root, so alignment is all that can be ruled on. */
void *GC_is_visible(void *slot)
{
    if ((uintptr_t)slot % WORD_BYTES != 0)
        GC_is_visible_print_proc(slot);
    return slot;
}

void *GC_pre_incr(void **pointer, ptrdiff_t bytes)
{
    return *pointer = GC_is_valid_displacement(GC_same_obj((char *)*pointer + bytes, *pointer));
}

void *GC_post_incr(void **pointer, ptrdiff_t bytes)
{
    void *before = *pointer;
    GC_pre_incr(pointer, bytes);
    return before;
}

void GC_debug_ptr_store_and_dirty(void *slot, const void *value)
{
    GC_ptr_store_and_dirty(GC_is_visible(slot), GC_is_valid_displacement((void *)(uintptr_t)value));
}
