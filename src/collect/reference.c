#include "src/collect/reference.h"

#include "platform/memory.h"
#include "src/base/message.h"
#include "src/base/vector.h"
#include "src/heap/size_class.h"

struct visit {
    uintptr_t object;
    uintptr_t source; /* the object or root that points to it */
    bool from_root;
};

static uint8_t *reached; /* a bit for each granule of the heap */
static size_t reached_bytes;
static struct vector visits; /* of struct visit: every object reached, in order */
static uintptr_t current_object;

bool reference_begin(void)
{
    reached_bytes = (heap_blocks() + 1) * (HBLK_BYTES / GRANULE_BYTES / 8);
    reached = os_map(reached_bytes);
    return reached != NULL;
}

void reference_end(void)
{
    if (reached != NULL)
        os_unmap(reached, reached_bytes);
    reached = NULL;
    current_object = 0;
    vector_release(&visits);
}

bool reference_reached(struct cell cell)
{
    size_t granule = (cell.start - heap.base) / GRANULE_BYTES;
    return reached[granule / 8] >> granule % 8 & 1;
}

void reference_record_unscanned(struct cell cell)
{
    size_t granule = (cell.start - heap.base) / GRANULE_BYTES;
    if (reached != NULL)
        reached[granule / 8] |= (uint8_t)(1 << granule % 8);
}

static void reach(uintptr_t word, enum pointer_rule rule, uintptr_t source, bool from_root)
{
    struct cell cell;
    if (!cell_find(word, &cell) || *cell.state == CELL_FREE || reference_reached(cell))
        return;
    if (rule_checks_displacements(rule) && !displacement_is_valid(word - cell.start))
        return;
    /* Without memory, less is checked. */
    if (VECTOR_APPEND(&visits, struct visit, cell.start, source, from_root))
        reference_record_unscanned(cell);
}

void reference_record_roots(struct range words, enum pointer_rule rule)
{
    for (uintptr_t at = words.low; at < words.high; at += WORD_BYTES)
        reach(*(const any_word *)at, rule, at, true);
}

static void reach_from_object(struct tracer *tracer, uintptr_t word)
{
    (void)tracer;
    reach(word, AS_IN_HEAP, current_object, false);
}

void reference_trace(void)
{
    FOR_EACH_SPAN (SPANS_UNCOLLECTABLE, span)
        for (size_t slot = 0; slot < span->cells; slot++)
            reach(span_cell(span, slot).start, ANY_INTERIOR, span_cell(span, slot).start, true);

    struct tracer tracer = {reach_from_object, descriptor_trace};
    for (size_t i = 0; i < visits.count; i++) {
        struct cell cell;
        current_object = VECTOR_ITEMS(&visits, struct visit)[i].object;
        if (cell_find(current_object, &cell))
            descriptor_trace(&tracer, cell.start, cell.header->descriptor);
    }
}

void reference_check_marks(void)
{
    /* In this order, the first one that is unmarked has a marked source. */
    VECTOR_FOR_EACH (&visits, struct visit, visit) {
        struct cell cell;
        if (cell_find(visit->object, &cell) && !cell_is_marked(cell))
            fatal("GLEANER_VERIFY: the %zu-byte object at %p (kind %u) is reachable from the %s at "
                  "%p, but was not marked",
                  cell_bytes(cell), (void *)cell.start, cell.header->kind,
                  visit->from_root ? "root" : "object", (void *)visit->source);
    }
}
