/* shapes.c - a graph of any shape is marked in full, and without the C stack. */
#include "tests/safety/holding.h"

#include <stdint.h>
#include <stdlib.h>

enum { NODES = 250000, WATCH_EVERY = NODES / WATCHED, EDGES = 3 };

struct node {
    struct node *edges[EDGES];
    size_t number;
};

/* In malloc's memory, which is not a root. */
static struct node **nodes;
static void *volatile root;

static void link_chain(void)
{
    for (size_t i = 1; i < NODES; i++)
        nodes[i - 1]->edges[0] = nodes[i];
    root = nodes[0];
}

static void link_backward_ring(void)
{
    for (size_t i = 0; i < NODES; i++)
        nodes[(i + 1) % NODES]->edges[0] = nodes[i];
    root = nodes[NODES / 2];
}

/* Whichever edge the marker takes first, a leaf waits at every level. */
static void link_comb(void)
{
    for (size_t i = 1; i < NODES; i++)
        nodes[(i - 1) / EDGES * EDGES]->edges[i % EDGES == 0 ? 1 : i % EDGES * 2 - 2] = nodes[i];
    root = nodes[0];
}

static void link_tree(void)
{
    for (size_t i = 1; i < NODES; i++)
        nodes[(i - 1) / EDGES]->edges[i % EDGES] = nodes[i];
    root = nodes[0];
}

static void link_tangle(void)
{
    uint64_t random = 1;
    for (size_t i = 0; i < NODES; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        nodes[i]->edges[1] = nodes[(random >> 20) % NODES];
        nodes[i]->edges[2] = nodes[(random >> 40) % NODES];
    }
    link_chain();
}

static void link_array_by_offset(size_t offset)
{
    char **array = GC_malloc(NODES * sizeof *array);
    for (size_t i = 0; i < NODES; i++)
        array[i] = (char *)nodes[i] + offset;
    root = array + NODES - 1;
}

static void link_array(void)
{
    link_array_by_offset(0);
}

static void link_array_of_end_pointers(void)
{
    link_array_by_offset(sizeof(struct node));
}

static void link_chain_of_arrays(void)
{
    enum { WIDTH = 5000 };
    for (size_t first = 0; first < NODES; first += WIDTH) {
        void **array = GC_malloc((WIDTH + 1) * sizeof *array);
        for (size_t i = 0; i < WIDTH; i++)
            array[i] = nodes[first + i];
        array[WIDTH] = array[WIDTH / 2];
        array[WIDTH / 2] = root;
        root = array;
    }
}

static void (*const shapes[])(void) = {
    link_chain, link_backward_ring,         link_comb,           link_tree, link_tangle,
    link_array, link_array_of_end_pointers, link_chain_of_arrays};

/* Runs in a thread that then ends, so that no stale pointer is left to keep the graph. */
static void *build(void *shape)
{
    nodes = calloc(NODES, sizeof *nodes);
    GC_disable();
    for (size_t i = 0; i < NODES; i++) {
        nodes[i] = i % WATCH_EVERY ? GC_malloc(sizeof **nodes) : new_watched(sizeof **nodes);
        nodes[i]->number = i;
    }
    shapes[(uintptr_t)shape]();
    GC_enable();
    return NULL;
}

static void *collect_and_check(void *unused)
{
    assert_none_die();
    churn(16 * MIB);
    size_t damaged = 0;
    for (size_t i = 0; i < NODES; i++)
        damaged += nodes[i]->number != i || GC_base(nodes[i]) != nodes[i];
    ck_assert_uint_eq(damaged, 0);
    return unused;
}

START_TEST(graph_lives_whole_and_dies_whole)
{
    GC_INIT();
    join_thread(REGISTERED, start_thread(REGISTERED, build, (void *)(uintptr_t)_i));
    join_thread(REGISTERED, start_small_thread(REGISTERED, 128 * 1024, collect_and_check, NULL));
    root = NULL;
    assert_nearly_all_die(WATCHED);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, graph_lives_whole_and_dies_whole, 0, COUNT_OF(shapes));
}
