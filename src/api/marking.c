/* marking.c - clients' kinds and mark procedures, and the marks themselves. */
#include "src/api/setting.h"
#include "src/base/message.h"
#include "src/base/meta.h"
#include "src/collect/growth.h"
#include "src/collect/reference.h"
#include "src/mark/mark.h"
#include "src/runtime/cache.h"

void **GC_new_free_list(void)
{
    /* Cells are not kept on lists, but the client may expect an array of empty ones. */
    const size_t lists = 2048 / GRANULE_BYTES + 1;
    void **array;
    WITH_ALLOC_LOCK(array = meta_alloc(lists * sizeof *array));
    if (array == NULL)
        fatal("GC_new_free_list: out of memory");
    return array;
}

unsigned GC_new_kind(void **free_list, GC_word descriptor, int add_size, int clear)
{
    (void)free_list;
    struct kind kind = {.descriptor = descriptor, .adds_size = add_size, .cleared = clear};
    unsigned number;
    WITH_ALLOC_LOCK(number = kind_add(kind));
    return number;
}

unsigned GC_new_proc(GC_mark_proc procedure)
{
    unsigned index;
    WITH_ALLOC_LOCK(index = mark_proc_add(procedure, true));
    return index;
}

/* The lock's holder may take it again. */
DEFINE_ALIAS(GC_new_free_list_inner, GC_new_free_list);
DEFINE_ALIAS(GC_new_kind_inner, GC_new_kind);
DEFINE_ALIAS(GC_new_proc_inner, GC_new_proc);

void GC_register_describe_type_fn(int kind, GC_describe_type_fn describe)
{
    kind_named(kind, "GC_register_describe_type_fn")->describe = describe;
}

struct GC_ms_entry *GC_mark_and_push(void *candidate, struct GC_ms_entry *top,
                                     struct GC_ms_entry *limit, void **source)
{
    (void)limit, (void)source;
    struct tracer *tracer = (struct tracer *)top;
    tracer->visit(tracer, (uintptr_t)candidate);
    return top;
}

/* Between collections an uncollectable object counts as marked from the start. */
static bool counts_as_marked(struct cell cell)
{
    if (kind_is_uncollectable(cell.header->kind) && !mark_is_active())
        return AO_char_load(cell.state) != CELL_FREE;
    return cell_is_marked(cell);
}

int GC_is_marked(const void *object)
{
    struct cell cell;
    return cell_find((uintptr_t)object, &cell) && counts_as_marked(cell);
}

/* A sweep that is still to come must not take the client's change for a collection's verdict, and
 * no later collection may build on it. */
static bool find_settled(const void *object, struct cell *cell)
{
    if (!mark_is_active())
        WITH_ALLOC_LOCK((growth_finish_sweep(), mark_distrust()));
    return cell_find_allocated((uintptr_t)object, cell);
}

void GC_set_mark_bit(const void *object)
{
    struct cell cell;
    if (!find_settled(object, &cell))
        return;
    cell_set_state(cell, heap.colour);
    reference_record_unscanned(cell);
}

void GC_clear_mark_bit(const void *object)
{
    struct cell cell;
    if (find_settled(object, &cell))
        cell_set_state(cell, CELL_NEW);
}

void GC_enumerate_reachable_objects_inner(GC_reachable_object_proc visit, void *data)
{
    FOR_EACH_SPAN (SPANS_IN_USE, span) {
        for (size_t slot = 0; slot < span->cells; slot++) {
            struct cell cell = span_cell(span, slot);
            if (counts_as_marked(cell) && !cell_is_sealed(cell))
                visit((void *)cell.start, cell_bytes(cell), data);
        }
    }
}
