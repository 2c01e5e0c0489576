/* shapes.c - heaps of different shapes.  About `size` objects stay alive; a step allocates one. */
#include "bench/collector.h"

#include <gc/gc.h>

enum { CHAIN_LENGTH = 4, PHASES = 16, TREE_DEPTH = 8, TREE_NODES = (1 << TREE_DEPTH) - 1 };

static void *new_array(size_t length)
{
    return allocated(GC_malloc(length * sizeof(void *)));
}

/* Puts a new object in a slot, and folds in the one that was there. */
static uint64_t replace(uint64_t checksum, uint64_t **slot, size_t bytes, size_t step)
{
    uint64_t *object = allocated(GC_malloc(bytes));
    *object = step;
    if (*slot)
        checksum = fold(checksum, **slot);
    *slot = object;
    return checksum;
}

/* One list, which no second marker can help with, stays alive while garbage is made. */
static uint64_t run_list(const struct job *job)
{
    struct cell *list = new_list(job->share);
    uint64_t checksum = 0;
    for (size_t step = 0; step < job->count; step += CHAIN_LENGTH)
        checksum = fold_list(checksum, new_list(CHAIN_LENGTH));
    return fold_list(checksum, list);
}

/* The oldest dies first.  Its link is cleared, or one stale word would keep all that follow. */
static uint64_t run_queue(const struct job *job)
{
    struct cell *head = new_cell(0, NULL), *tail = head;
    uint64_t checksum = 0;
    for (size_t step = 0; step < job->count; step++) {
        tail = tail->next = new_cell(step, NULL);
        if (step < job->share)
            continue;
        struct cell *oldest = head;
        checksum = fold(checksum, oldest->value);
        head = oldest->next;
        oldest->next = NULL;
    }
    return fold_list(checksum, head);
}

/* One array points to every object, and is overwritten in order. */
static uint64_t run_array(const struct job *job)
{
    uint64_t **array = new_array(job->share), checksum = 0;
    for (size_t step = 0; step < job->count; step++)
        checksum = replace(checksum, &array[step % job->share], 24, step);
    return checksum;
}

/* A hash table whose chains change at random, so that old pages keep pointing to new objects. */
static uint64_t run_table(const struct job *job)
{
    size_t length = job->share / CHAIN_LENGTH + 1;
    struct cell **buckets = new_array(length);
    uint64_t checksum = 0, seed = job->seed;
    for (size_t step = 0; step < job->count; step++) {
        struct cell **bucket = &buckets[random_below(&seed, length)];
        struct cell *last = *bucket = new_cell(step, *bucket);
        for (int i = 1; i < CHAIN_LENGTH && last->next; i++)
            last = last->next;
        last->next = NULL;
        checksum = fold(checksum, last->value);
    }
    return checksum;
}

/* Most objects land in the first few slots and die young; the rest last ever longer. */
static uint64_t run_lifetimes(const struct job *job)
{
    uint64_t **slots = new_array(job->share), checksum = 0, seed = job->seed;
    for (size_t step = 0; step < job->count; step++) {
        size_t slot = random_below(&seed, job->share >> random_below(&seed, 16));
        checksum = replace(checksum, &slots[slot], 16 + random_below(&seed, 112), step);
    }
    return checksum;
}

/* Each phase uses another size, and leaves survivors scattered through its blocks. */
static uint64_t run_fragments(const struct job *job)
{
    uint64_t **slots = new_array(job->share), *recent = NULL, checksum = 0, seed = job->seed;
    for (size_t step = 0; step < job->count; step++) {
        size_t phase = step / (job->count / PHASES + 1);
        uint64_t **slot = step % 8 ? &recent : &slots[random_below(&seed, job->share)];
        checksum = replace(checksum, slot, 24 + phase * 7 % PHASES * 48, step);
    }
    return checksum;
}

/* With the byte that a collector adds, a node takes 256. */
struct node {
    struct node *left, *right;
    uint64_t values[29];
};

static struct node *new_tree(unsigned depth, uint64_t value)
{
    if (depth == 0)
        return NULL;
    struct node *node = allocated(GC_malloc(sizeof *node));
    node->values[0] = value;
    node->left = new_tree(depth - 1, value + 1);
    node->right = new_tree(depth - 1, value + 2);
    return node;
}

static uint64_t fold_tree(uint64_t checksum, const struct node *node)
{
    if (!node)
        return checksum;
    return fold_tree(fold_tree(fold(checksum, node->values[0]), node->left), node->right);
}

/* Binary trees, replaced at random. */
static uint64_t run_forest(const struct job *job)
{
    size_t length = job->share / TREE_NODES + 1;
    struct node **trees = new_array(length);
    uint64_t checksum = 0, seed = job->seed;
    for (size_t i = 0; i < length; i++)
        trees[i] = new_tree(TREE_DEPTH, i);
    for (size_t step = 0; step < job->count; step += TREE_NODES)
        trees[random_below(&seed, length)] = new_tree(TREE_DEPTH, step);
    for (size_t i = 0; i < length; i++)
        checksum = fold_tree(checksum, trees[i]);
    return checksum;
}

static uint64_t run_start_up(const struct job *job)
{
    return fold_list(0, new_list(job->size));
}

const struct workload shape_workloads[] = {
    {"list", run_list},     {"queue", run_queue},         {"array", run_array},
    {"table", run_table},   {"lifetimes", run_lifetimes}, {"fragments", run_fragments},
    {"forest", run_forest}, {"start-up", run_start_up},   {NULL, NULL},
};
