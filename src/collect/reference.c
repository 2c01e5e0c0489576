#include "src/collect/reference.h"

#include "src/base/address_map.h"
#include "src/base/message.h"
#include "src/base/vector.h"
#include "src/heap/kind.h"
#include "src/mark/reached.h"

struct visit {
    uintptr_t object;
    uintptr_t source; /* the object or root that points to it */
    bool from_root;
};

static struct reached reached;
static struct vector visits; /* of struct visit: every object reached, in order */
static struct range current_object;

static struct address_map remembered = {.value_bytes = WORD_BYTES, .uncounted = true};
static bool some_are_forgotten, kept_marks;

bool reference_begin(bool marks_were_kept)
{
    kept_marks = marks_were_kept;
    if (kept_marks && some_are_forgotten)
        return false;
    return reached_open(&reached);
}

void reference_end(void)
{
    reached_close(&reached);
    current_object = (struct range){0};
    vector_release(&visits);
}

bool reference_reached(struct cell cell)
{
    return reached_has(&reached, cell.start);
}

void reference_record_unscanned(struct cell cell)
{
    if (reached.bits != NULL)
        reached_add(&reached, cell.start);
}

static void reach(uintptr_t word, enum pointer_rule rule, uintptr_t source, bool from_root)
{
    struct cell cell;
    if (!word_holds_object(word, rule, &cell) || reference_reached(cell))
        return;
    /* Without memory, less is checked. */
    if (VECTOR_APPEND(&visits, struct visit, cell.start, source, from_root))
        reference_record_unscanned(cell);
}

void reference_record_roots(struct range words, enum pointer_rule rule)
{
    for (uintptr_t at = words.low; reached.bits != NULL && at < words.high; at += WORD_BYTES)
        reach(*(const any_word *)at, rule, at, true);
}

static void remember_words(struct range range)
{
    for (uintptr_t at = range.low; at < range.high; at += WORD_BYTES) {
        uintptr_t word = *(const any_word *)at, *kept;
        bool is_new;
        if (word - heap.base >= MAX_HEAP_BYTES)
            continue;
        address_lock(at);
        if ((kept = address_map_obtain(&remembered, at, &is_new)) != NULL)
            *kept = word;
        address_unlock(at);
        some_are_forgotten |= kept == NULL;
    }
}

void reference_remember(struct range range)
{
    address_map_remove_range(&remembered, range);
    remember_words(range);
}

void reference_remember_heap(void)
{
    some_are_forgotten = false;
    address_map_remove_range(&remembered, (struct range){0, UINTPTR_MAX});
    FOR_EACH_SPAN (SPANS_IN_USE, span) {
        for (size_t slot = 0; span_header(span)->descriptor != 0 && slot < span->cells; slot++) {
            struct cell cell = span_cell(span, slot);
            if (cell_is_marked(cell))
                remember_words((struct range){cell.start, cell.start + cell_bytes(cell)});
        }
    }
}

/* Whether the word leads to a new, unmarked object, and stood within this range all along. */
static bool is_stale(uintptr_t word, struct range place)
{
    struct cell cell;
    if (!kept_marks || !cell_find(word, &cell) || AO_char_load(cell.state) != CELL_NEW)
        return false;
    for (uintptr_t at = place.low; at < place.high; at += WORD_BYTES) {
        const uintptr_t *kept = address_map_find(&remembered, at);
        if (kept != NULL && *kept == word)
            return true;
    }
    return false;
}

static void reach_from_object(struct tracer *tracer, uintptr_t word)
{
    (void)tracer;
    if (!is_stale(word, current_object))
        reach(word, AS_IN_HEAP, current_object.low, false);
}

static void trace_object(struct cell cell)
{
    static struct tracer tracer = {reach_from_object, descriptor_trace};
    uintptr_t descriptor = cell.header->descriptor;
    current_object = (struct range){cell.start, cell.start + cell_bytes(cell)};
    if (!descriptor_is_length(descriptor)) {
        descriptor_trace(&tracer, cell.start, descriptor);
        return;
    }
    for (uintptr_t at = cell.start; at + WORD_BYTES <= cell.start + descriptor; at += WORD_BYTES)
        if (!is_stale(*(const any_word *)at, (struct range){at, at + WORD_BYTES}))
            reach(*(const any_word *)at, AS_IN_HEAP, cell.start, false);
}

void reference_trace(void)
{
    if (reached.bits == NULL)
        return;
    FOR_EACH_SPAN (SPANS_UNCOLLECTABLE, span)
        for (size_t slot = 0; slot < span->cells; slot++)
            reach(span_cell(span, slot).start, ANY_INTERIOR, span_cell(span, slot).start, true);

    for (size_t i = 0; i < visits.count; i++) {
        struct cell cell;
        if (cell_find(VECTOR_ITEMS(&visits, struct visit)[i].object, &cell))
            trace_object(cell);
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
