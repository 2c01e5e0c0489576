#include "src/collect/condemned.h"

#include "src/base/message.h"
#include "src/base/vector.h"
#include "src/collect/release.h"
#include "src/heap/kind.h"
#include "src/mark/mark.h"
#include "src/runtime/cache.h"
#include "src/runtime/guards.h"

int GC_find_leak;

static struct vector objects; /* of uintptr_t */

static bool protects_children(const struct kind *kind)
{
    return kind->keeps_children && !GC_find_leak;
}

static bool is_watched(const struct kind *kind)
{
    return kind->disclaim != NULL || GC_find_leak;
}

static void for_each_unmarked(bool (*chosen)(const struct kind *), void (*visit)(struct cell))
{
    bool any = false;
    for (unsigned kind = 0; kind < kind_count; kind++)
        any |= chosen(&kinds[kind]);
    if (!any)
        return;
    FOR_EACH_SPAN (SPANS_IN_USE, span) {
        if (!chosen(&kinds[span_header(span)->kind]))
            continue;
        for (size_t slot = 0; slot < span->cells; slot++) {
            struct cell cell = span_cell(span, slot);
            if (AO_char_load(cell.state) != CELL_FREE && !cell_is_marked(cell))
                visit(cell);
        }
    }
}

static void push_children(struct cell cell)
{
    mark_children(cell, true);
    mark_until_done();
}

void condemned_mark_children(void)
{
    for_each_unmarked(protects_children, push_children);
}

static void condemn(struct cell cell)
{
    /* Without memory it waits for the next collection, and then its children must still be there.
     */
    if (!VECTOR_APPEND(&objects, uintptr_t, cell.start))
        push_children(cell);
    cell_set_state(cell, heap.colour);
}

void condemned_gather(void)
{
    for_each_unmarked(is_watched, condemn);
}

/* A disclaim procedure may have freed it. */
static bool find_condemned(uintptr_t object, struct cell *cell)
{
    return cell_find(object, cell) && cell_is_marked(*cell) && !cell_is_sealed(*cell);
}

static size_t report_leaks(void)
{
    size_t leaks = 0;
    VECTOR_FOR_EACH (&objects, uintptr_t, object) {
        struct cell cell;
        if (find_condemned(*object, &cell) && !guards_were_freed(cell)) {
            print_object("gleaner: leaked ", cell);
            leaks++;
        }
    }
    if (leaks > 0)
        print(CHANNEL_ERROR, "gleaner: found %zu leaked objects\n", leaks);
    return leaks;
}

bool condemned_dispose(void)
{
    bool leaked = GC_find_leak && report_leaks() > 0;
    VECTOR_FOR_EACH (&objects, uintptr_t, object) {
        struct cell cell;
        if (!find_condemned(*object, &cell))
            continue;
        GC_disclaim_proc refuses = GC_find_leak ? NULL : kinds[cell.header->kind].disclaim;
        if (refuses == NULL || !refuses((void *)*object))
            release_to_heap(cell);
    }
    vector_release(&objects);
    return leaked;
}
