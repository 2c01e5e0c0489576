/* services.c - finalizers, links, mark procedures, GC_base and roots.
 *
 * A stale word may keep any object alive, so these require only that most garbage goes.
 */
#include "bench/collector.h"

#include <atomic_ops.h>
#include <gc/gc.h>
#include <gc/gc_mark.h>
#include <stdlib.h>

static void finalize(void *object, void *finalized)
{
    ((struct cell *)object)->value = 0;
    AO_fetch_and_add1(finalized);
}

/* A step makes a finalizable object; `size` of them stay alive. */
static uint64_t run_finalizers(const struct job *job)
{
    struct cell **live = allocated(GC_malloc(job->share * sizeof *live));
    AO_t *finalized = allocated(GC_malloc(128));
    uint64_t checksum = 0;
    for (size_t step = 0; step < job->count; step++) {
        struct cell **slot = &live[step % job->share];
        checksum = fold_list(checksum, *slot);
        *slot = new_cell(step, NULL);
        GC_register_finalizer(*slot, finalize, finalized, NULL, NULL);
    }
    GC_gcollect();
    GC_invoke_finalizers();
    require(2 * AO_load(finalized) + job->share >= job->count, "too few finalizers ran");
    return checksum;
}

/* A step points one of `size` disappearing links at a new object.  Every second one is kept. */
static uint64_t run_links(const struct job *job)
{
    void **links = allocated(calloc(job->share, sizeof *links));
    struct cell **kept = allocated(GC_malloc(job->share * sizeof *kept));
    for (size_t step = 0; step < job->count; step++) {
        size_t slot = step % job->share;
        struct cell *cell = new_cell(step, NULL);
        GC_unregister_disappearing_link(&links[slot]);
        links[slot] = cell;
        kept[slot] = slot % 2 ? cell : NULL;
        GC_general_register_disappearing_link(&links[slot], cell);
    }
    GC_gcollect();

    uint64_t checksum = 0;
    size_t cleared = 0;
    for (size_t slot = 0; slot < job->share; slot++) {
        GC_unregister_disappearing_link(&links[slot]);
        require(!kept[slot] || kept[slot] == links[slot], "a link to a live object was cleared");
        checksum = fold_list(checksum, kept[slot]);
        cleared += !links[slot];
    }
    require(cleared >= job->share / 4, "too few links were cleared");
    free(links);
    return checksum;
}

static int cell_kind;

static struct GC_ms_entry *mark_cell(GC_word *object, struct GC_ms_entry *top,
                                     struct GC_ms_entry *limit, GC_word environment)
{
    struct cell *cell = (struct cell *)object;
    (void)environment;
    return GC_MARK_AND_PUSH(cell->next, top, limit, (void **)&cell->next);
}

static void make_cell_kind(void)
{
    cell_kind = (int)GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(GC_new_proc(mark_cell), 0), 0, 1);
}

/* A step makes an object that a mark procedure traces; `size` stay alive, in short lists. */
static uint64_t run_mark_procedure(const struct job *job)
{
    enum { LIST_LENGTH = 16 };
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_cell_kind);
    size_t length = job->share / LIST_LENGTH + 1;
    struct cell **lists = allocated(GC_malloc(length * sizeof *lists));
    uint64_t checksum = 0;
    for (size_t step = 0; step < job->count; step += LIST_LENGTH) {
        struct cell **list = &lists[step / LIST_LENGTH % length];
        checksum = fold_list(checksum, *list);
        *list = NULL;
        for (size_t i = 0; i < LIST_LENGTH; i++) {
            struct cell *cell = allocated(GC_generic_malloc(sizeof *cell, cell_kind));
            *cell = (struct cell){step + i, *list};
            *list = cell;
        }
    }
    return checksum;
}

/* A step finds the start of one of `size` objects, from an address inside it. */
static uint64_t run_base(const struct job *job)
{
    char **objects = allocated(GC_malloc(job->share * sizeof *objects));
    uint64_t checksum = 0, seed = job->seed;
    for (size_t i = 0; i < job->share; i++)
        objects[i] = allocated(GC_malloc_atomic(random_bytes(&seed)));
    for (size_t step = 0; step < job->count; step++) {
        char *inside = objects[random_below(&seed, job->share)] + step % 16;
        checksum = fold(checksum, (uint64_t)(inside - (char *)GC_base(inside)));
    }
    return checksum;
}

/* A step adds a range of roots and later removes it; there are `size` at a time. */
static uint64_t run_roots(const struct job *job)
{
    /* The gap keeps neighbours from merging into one range. */
    struct range {
        struct cell *root, *gap[7];
    } *ranges = allocated(calloc(job->share, sizeof *ranges));
    uint64_t checksum = 0;
    for (size_t step = 0; step < job->count; step += job->share) {
        for (size_t i = 0; i < job->share; i++) {
            GC_add_roots(&ranges[i].root, ranges[i].gap);
            ranges[i].root = new_cell(step + i, NULL);
        }
        for (size_t i = 0; i < job->share; i++) {
            checksum = fold_list(checksum, ranges[i].root);
            GC_remove_roots(&ranges[i].root, ranges[i].gap);
        }
    }
    free(ranges);
    return checksum;
}

/* A step is a collection, with `size` roots that each hold an object. */
static uint64_t run_root_scan(const struct job *job)
{
    struct cell **roots = allocated(calloc(job->share, sizeof *roots));
    uint64_t checksum = 0;
    GC_add_roots(roots, roots + job->share);
    for (size_t i = 0; i < job->share; i++)
        roots[i] = new_cell(i, NULL);
    for (size_t step = 0; step < job->count; step++)
        GC_gcollect();
    for (size_t i = 0; i < job->share; i++)
        checksum = fold_list(checksum, new_cell(i, roots[i]));
    GC_remove_roots(roots, roots + job->share);
    free(roots);
    return checksum;
}

const struct workload service_workloads[] = {
    {"finalizers", run_finalizers},
    {"links", run_links},
    {"mark-procedure", run_mark_procedure},
    {"base", run_base},
    {"roots", run_roots},
    {"root-scan", run_root_scan},
    {NULL, NULL},
};
