#include "src/record/paths.h"

#include "platform/calls.h"
#include "src/base/vector.h"
#include "src/mark/reached.h"
#include "src/record/definitions.h"
#include "src/record/recording.h"
#include "src/record/root_names.h"
#include "src/runtime/roots.h"

enum { STEPS_AT_EACH_END = 12, BYTES_FOR_EACH_OBJECT = 128 /* of the budget */ };

/* A vector this large is unmapped when released, and leaves no addresses for a later scan. */
enum { OWN_MAPPING_BYTES = 64 << 10 };

struct root {
    uintptr_t place, object;
};

struct visit {
    uintptr_t object;
    uintptr_t source; /* the place of a root, or the index of the visit that led here */
    bool from_root;
};

struct step {
    struct provenance provenance;
    size_t count;
};

struct search {
    struct tracer tracer;
    struct holders sought;
    provenance_finder *provenance_of;
    struct reached reached;
    struct vector visits; /* of struct visit */
    size_t current;       /* the visit whose object is being traced */
};

static struct vector data_roots, other_roots; /* of struct root */

void paths_add_root(uintptr_t place, uintptr_t object)
{
    struct os_object module;
    struct vector *roots = os_find_object(place, &module) ? &data_roots : &other_roots;
    if (vector_reserve(roots, OWN_MAPPING_BYTES))
        (void)VECTOR_APPEND(roots, struct root, place, object);
}

void paths_observe_roots(struct range words, enum pointer_rule rule)
{
    struct cell cell;
    for (uintptr_t at = words.low; at < words.high; at += WORD_BYTES)
        if (word_holds_object(*(const any_word *)at, rule, &cell))
            paths_add_root(roots_original_address(at), cell.start);
}

void paths_forget_roots(void)
{
    vector_release(&data_roots);
    vector_release(&other_roots);
}

static void put_steps(const struct vector *steps)
{
    size_t omitted = 0;
    record_put(",\"steps\":[");
    for (size_t i = 0; i < steps->count; i++) {
        const struct step *step = &VECTOR_ITEMS(steps, struct step)[steps->count - 1 - i];
        if (i >= STEPS_AT_EACH_END && i + STEPS_AT_EACH_END < steps->count)
            omitted += step->count;
        else
            record_put("%s[%u,%zu,%zu]", i ? "," : "", step->provenance.stack,
                       step->provenance.bytes, step->count);
    }
    record_put("],\"omitted\":%zu", omitted);
}

static bool add_step(struct vector *steps, struct provenance provenance)
{
    struct step *last = steps->count ? &VECTOR_ITEMS(steps, struct step)[steps->count - 1] : NULL;
    if (last != NULL && last->provenance.stack == provenance.stack &&
        last->provenance.bytes == provenance.bytes)
        return ++last->count;
    define_stack(provenance.stack);
    return VECTOR_APPEND(steps, struct step, provenance, 1);
}

static void write_path(const struct search *search, unsigned stack)
{
    const struct visit *visits = search->visits.items, *visit = &visits[search->current];
    struct vector steps = {0}; /* of struct step, from the object back to the root */
    struct cell cell;
    while (cell_find(visit->object, &cell) && add_step(&steps, search->provenance_of(cell))) {
        if (visit->from_root) {
            root_define(visit->source);
            record_begin("path");
            record_put(",\"stack\":%u,\"root\":", stack);
            root_put(visit->source);
            put_steps(&steps);
            record_end();
            break;
        }
        visit = &visits[visit->source];
    }
    vector_release(&steps);
}

static void reach(struct search *search, struct visit visit)
{
    if (!reached_has(&search->reached, visit.object) &&
        VECTOR_APPEND(&search->visits, struct visit, visit.object, visit.source, visit.from_root))
        reached_add(&search->reached, visit.object);
}

static void reach_from_object(struct tracer *tracer, uintptr_t word)
{
    struct search *search = (struct search *)tracer;
    struct cell cell;
    if (word_holds_object(word, AS_IN_HEAP, &cell) && cell_is_marked(cell))
        reach(search, (struct visit){cell.start, search->current, false});
}

static void write_path_if_sought(struct search *search, struct cell cell)
{
    struct holders *sought = &search->sought;
    unsigned stack = search->provenance_of(cell).stack;
    for (size_t i = 0; stack != 0 && i < sought->count; i++) {
        if (sought->stacks[i] == stack) {
            sought->stacks[i] = sought->stacks[--sought->count];
            write_path(search, stack);
        }
    }
}

/* False if the budget ran out. */
static bool search_from(struct search *search, const struct vector *roots, size_t budget)
{
    search->current = search->visits.count;
    VECTOR_FOR_EACH (roots, struct root, root)
        if (address_survives(root->object))
            reach(search, (struct visit){root->object, root->place, true});
    for (; search->current < search->visits.count && search->sought.count > 0; search->current++) {
        struct cell cell;
        if (!cell_find(VECTOR_ITEMS(&search->visits, struct visit)[search->current].object, &cell))
            continue;
        write_path_if_sought(search, cell);
        /* What is already reached is still looked at, which costs little. */
        if (budget > 0 && cell.header->descriptor != 0) {
            descriptor_trace(&search->tracer, cell.start, cell.header->descriptor);
            budget = excess(budget, 1 + cell_bytes(cell) / BYTES_FOR_EACH_OBJECT);
        }
    }
    return budget > 0;
}

static void add_uncollectable_roots(void)
{
    FOR_EACH_SPAN (SPANS_UNCOLLECTABLE, span) {
        for (size_t slot = 0; slot < span->cells; slot++) {
            struct cell cell = span_cell(span, slot);
            if (cell_is_marked(cell))
                paths_add_root(cell.start, cell.start);
        }
    }
}

void paths_write(struct holders holders, provenance_finder *provenance_of, size_t budget)
{
    struct search search = {.tracer = {reach_from_object, descriptor_trace},
                            .sought = holders,
                            .provenance_of = provenance_of};
    if (reached_open(&search.reached)) {
        add_uncollectable_roots();
        vector_reserve(&search.visits, OWN_MAPPING_BYTES);
        bool complete = search_from(&search, &data_roots, budget);
        complete &= search_from(&search, &other_roots, budget);
        if (!complete && search.sought.count > 0)
            record_note("the search for paths was cut short; a requested snapshot finds them all");
        reached_close(&search.reached);
    }
    vector_release(&search.visits);
    paths_forget_roots();
}
