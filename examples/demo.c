/* demo.c - four threads allocate gigabytes and free nothing, and the heap stays small. */
#include <gc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 4, TREES = 64, DEPTH = 10, SECONDS = 2, REPORTS = 8, MIB = 1 << 20 };

struct tree {
    struct tree *left, *right;
    long label;
};

struct pauses {
    long count;
    double total, longest;
};

static double start_time;
static struct pauses pauses; /* Guarded by the allocation lock. */

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void fail(const char *reason)
{
    fprintf(stderr, "demo: %s\n", reason);
    exit(EXIT_FAILURE);
}

static struct tree *grow(int depth, long label)
{
    if (depth == 0)
        return NULL;
    struct tree *tree = GC_MALLOC(sizeof *tree);
    if (tree == NULL)
        fail("out of memory");
    *tree = (struct tree){grow(depth - 1, 2 * label), grow(depth - 1, 2 * label + 1), label};
    return tree;
}

static void check(const struct tree *tree, int depth, long label)
{
    if (depth == 0)
        return;
    if (tree == NULL || tree->label != label)
        fail("a live tree was damaged");
    check(tree->left, depth - 1, 2 * label);
    check(tree->right, depth - 1, 2 * label + 1);
}

/* Keeps a forest, and replaces its oldest tree again and again.  Nobody frees the old one. */
static void *tend_forest(void *unused)
{
    struct tree *forest[TREES];
    for (long planted = 0; now() < start_time + SECONDS; planted++) {
        if (planted >= TREES)
            check(forest[planted % TREES], DEPTH, planted - TREES);
        forest[planted % TREES] = grow(DEPTH, planted);
    }
    return unused;
}

/* The collector calls this with the allocation lock held. */
static void time_pause(GC_EventType event)
{
    static double stopped_at;
    if (event == GC_EVENT_PRE_STOP_WORLD) {
        stopped_at = now();
    } else if (event == GC_EVENT_POST_START_WORLD) {
        double pause = now() - stopped_at;
        pauses.count++;
        pauses.total += pause;
        if (pause > pauses.longest)
            pauses.longest = pause;
    }
}

static void *copy_pauses(void *copy)
{
    *(struct pauses *)copy = pauses;
    return NULL;
}

static void report(void)
{
    struct pauses seen;
    GC_call_with_alloc_lock(copy_pauses, &seen);
    double mean = seen.count ? seen.total / (double)seen.count : 0;
    printf("%5.2f s %7zu MiB %5zu MiB %12lu %8.2f ms %11.2f ms\n", now() - start_time,
           GC_get_total_bytes() / MIB, GC_get_heap_size() / MIB, (unsigned long)GC_get_gc_no(),
           mean * 1e3, seen.longest * 1e3);
    fflush(stdout);
}

int main(void)
{
    pthread_t threads[THREADS];
    GC_INIT();
    GC_set_on_collection_event(time_pause);
    start_time = now();

    printf("%d threads build trees for %d seconds and never call free.\n\n", THREADS, SECONDS);
    printf("   time   allocated      heap  collections  mean pause  longest pause\n");
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, tend_forest, NULL) != 0)
            fail("cannot start a thread");
    for (int i = 1; i <= REPORTS; i++) {
        while (now() < start_time + (double)SECONDS * i / REPORTS)
            usleep(10000);
        report();
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    printf("\n%.1f GiB passed through a heap of %zu MiB, and every tree checked was intact.\n",
           (double)GC_get_total_bytes() / MIB / 1024, GC_get_heap_size() / MIB);
    return EXIT_SUCCESS;
}
