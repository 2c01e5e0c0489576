/* random_graph.h - a changing graph of objects of every kind, and a check of its marks.
 *
 * Words point at objects, into them, at freed cells and at nothing.  Pointer-free objects and the
 * words that descriptors leave out hold pointers too, which no marker may follow.
 */
#ifndef TESTS_UNIT_RANDOM_GRAPH_H
#define TESTS_UNIT_RANDOM_GRAPH_H

#include "src/collect/reference.h"
#include "src/mark/team.h"
#include "tests/unit/fixture.h"

#include <pthread.h>
#include <sched.h>

enum { MAX_NODES = 20000, GRAPH_ROOTS = 64, STALE_ADDRESSES = 256 };

struct verdict {
    size_t kept, dropped;  /* the two markers agree on these */
    size_t lost, retained; /* reachable but unmarked, and the reverse */
    unsigned overflows;
};

static struct {
    void **nodes[MAX_NODES];
    size_t count;
    void *roots[GRAPH_ROOTS], *stale[STALE_ADDRESSES];
    unsigned bitmap_kind, procedure_kind, self_describing_kind;
    pthread_t lead;
    volatile AO_t traced_by_helpers;
} graph;

static struct GC_ms_entry *trace_second_word(GC_word *object, struct GC_ms_entry *top,
                                             struct GC_ms_entry *limit, GC_word env)
{
    (void)limit, (void)env;
    if (!pthread_equal(pthread_self(), graph.lead))
        AO_fetch_and_add1(&graph.traced_by_helpers);
    visit_word(top, object[1]);
    return top;
}

static void graph_start(uint64_t seed)
{
    start_heap();
    seed_random(seed);
    graph.lead = pthread_self();
    graph.bitmap_kind = new_kind((uintptr_t)1 << 63 | GC_DS_BITMAP);
    graph.procedure_kind = new_kind(procedure_descriptor(trace_second_word, 0));
    graph.self_describing_kind = new_kind(GC_DS_PER_OBJECT);
}

static unsigned random_kind(void)
{
    const unsigned unusual[] = {KIND_POINTER_FREE, graph.bitmap_kind, graph.procedure_kind,
                                graph.self_describing_kind};
    if (random_below(1000) == 0)
        return random_below(2) ? KIND_UNCOLLECTABLE : KIND_POINTER_FREE_UNCOLLECTABLE;
    return random_below(3) ? KIND_NORMAL : unusual[random_below(4)];
}

static void **new_node(void)
{
    size_t most = random_below(50) ? 96 : random_below(40) ? 4 * KIB : 200 * KIB;
    unsigned kind = random_kind();
    void **node = new_object(kind, 1 + random_below(most));
    if (kind == graph.self_describing_kind)
        node[0] = (void *)(cell_bytes(cell_at(node)) - WORD_BYTES * random_below(2));
    return node;
}

static void *random_word(void)
{
    char *node = (char *)graph.nodes[random_below(graph.count)];
    switch (random_below(16)) {
    case 0:
        return graph.stale[random_below(STALE_ADDRESSES)];
    case 1:
        return (void *)(heap.base + random_below(2 * heap.extent));
    case 2:
    case 3:
        return node + random_below(cell_bytes(cell_at(node)) + 1);
    default:
        return node;
    }
}

static void rewire(void **node, size_t density)
{
    struct cell cell = cell_at(node);
    size_t first = cell.header->kind == graph.self_describing_kind;
    size_t words = cell_bytes(cell) / WORD_BYTES - first;
    for (size_t edges = random_below(density + words / 64); edges > 0; edges--)
        node[first + random_below(words)] = random_word();
}

/* Adds nodes up to this count, and changes some edges and all roots. */
static void graph_change(size_t count)
{
    size_t old_count = graph.count, density = 3 + random_below(6);
    while (graph.count < count)
        graph.nodes[graph.count++] = new_node();
    for (size_t i = 0; i < graph.count; i++)
        if (i >= old_count || random_below(4) == 0)
            rewire(graph.nodes[i], density);
    for (size_t i = 0; i < GRAPH_ROOTS; i++)
        graph.roots[i] = random_word();
}

static void push_graph_roots(void)
{
    uintptr_t low = (uintptr_t)graph.roots, middle = low + sizeof graph.roots / 2;
    mark_range_later((struct range){low, middle});
    mark_range_now((struct range){middle, low + sizeof graph.roots}, ANY_INTERIOR);
}

/* Short steps with pauses between them give helpers their turn even on one CPU. */
static bool graph_mark_some(void)
{
    if (team_helpers() > 0 && random_below(8) == 0)
        sched_yield();
    return GC_mark_some((size_t)1 << random_below(11));
}

static struct verdict compare_markers(void)
{
    struct verdict verdict = {.overflows = mark_overflows()};
    FOR_EACH_SPAN (SPANS_IN_USE, span) {
        for (size_t slot = 0; slot < span->cells; slot++) {
            struct cell cell = span_cell(span, slot);
            /* A plain read, so that ThreadSanitizer objects if a helper might still write. */
            bool marked = *cell.state == heap.colour, reached = reference_reached(cell);
            verdict.kept += marked && reached;
            verdict.dropped += !marked && !reached && *cell.state != CELL_FREE;
            verdict.lost += !marked && reached;
            verdict.retained += marked && !reached;
        }
    }
    return verdict;
}

static void forget_dead_nodes(void)
{
    size_t kept = 0;
    for (size_t i = 0; i < graph.count; i++) {
        if (is_live(graph.nodes[i]))
            graph.nodes[kept++] = graph.nodes[i];
        else
            graph.stale[random_below(STALE_ADDRESSES)] = graph.nodes[i];
    }
    graph.count = kept;
}

/* Marks with both markers, and leaves the sweep for allocation to finish. */
static struct verdict graph_collect(void)
{
    if (!reference_begin(false))
        return (struct verdict){0};
    begin_marking((struct mark_plan){.push_roots = push_graph_roots,
                                     .observe_roots = reference_record_roots,
                                     .parallel = team_helpers() > 0});
    while (!graph_mark_some())
        continue;
    reference_trace();
    struct verdict verdict = compare_markers();
    mark_end();
    reference_end();
    begin_sweep();
    forget_dead_nodes();
    return verdict;
}

/* Starts to mark, and gives up after this many steps. */
static void graph_give_up_marking(size_t steps)
{
    begin_marking(
        (struct mark_plan){.push_roots = push_graph_roots, .parallel = team_helpers() > 0});
    while (steps-- > 0 && !graph_mark_some())
        continue;
    mark_end();
    sweep_unmark_all();
}

#endif
