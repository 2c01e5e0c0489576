/* driver.c - what an actor does to the collector: collections, callbacks and descriptors. */
#include "tests/stress/stress.h"

#include <fcntl.h>
#include <gc/gc_mark.h>
#include <gc/gleaner.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    STEP_NANOSECONDS = 50000,
    MOST_STEPS_IN_A_ROW = 256,
    /* Where the collector keeps its descriptor. */
    FIRST_HIGH_DESCRIPTOR = 200,
    HIGH_DESCRIPTORS = 8,
};

/* These change only under the allocation lock. */
static bool root_hook_is_owed;
static bool holds_decoy[HIGH_DESCRIPTORS];

static int decoy;

static void on_start(void)
{
    if (root_hook_is_owed)
        fail("the start callback was called twice with no root hook between");
    root_hook_is_owed = true;
}

static void push_other_roots(void)
{
    if (!root_hook_is_owed)
        fail("the root hook was called with no start callback before it");
    root_hook_is_owed = false;
    graph_push_heirlooms();
}

void driver_init(void)
{
    if (collector == COLLECTOR_FULL)
        setenv("GLEANER_GENERATIONAL", "0", true);
    GC_INIT();
    GC_set_start_callback(on_start);
    GC_set_push_other_roots(push_other_roots);
    if (collector == COLLECTOR_INCREMENTAL) {
        GC_set_time_limit_tv((struct GC_timeval_s){0, STEP_NANOSECONDS});
        GC_enable_incremental();
    }
    decoy = memfd_create("decoy", 0);
    if (decoy < 0)
        fail("cannot make a file: %m");
}

void driver_advance(void)
{
    if (collector == COLLECTOR_MINOR)
        gleaner_collect_minor();
    else if (!GC_is_incremental_mode())
        GC_gcollect();
    else if (!GC_collect_a_little())
        GC_start_incremental_collection();
}

void driver_collect(struct actor *actor)
{
    uint64_t *random = &actor->random;
    if (!round_is_calm && one_in(random, collector == COLLECTOR_FULL ? 2 : 32)) {
        (one_in(random, 2) ? GC_gcollect : GC_gcollect_and_unmap)();
        return;
    }
    if (collector != COLLECTOR_FULL)
        driver_advance();
    size_t steps = random_below(random, MOST_STEPS_IN_A_ROW);
    while (GC_collect_a_little() && steps-- > 0)
        graph_rewire(actor);
}

static bool is_decoy(int descriptor)
{
    struct stat expected, found;
    return fstat(decoy, &expected) == 0 && fstat(descriptor, &found) == 0 &&
           found.st_dev == expected.st_dev && found.st_ino == expected.st_ino && found.st_size == 0;
}

static void *take_descriptors(void *reuse)
{
    for (int i = 0; i < HIGH_DESCRIPTORS; i++) {
        int descriptor = FIRST_HIGH_DESCRIPTOR + i;
        if (holds_decoy[i] && !is_decoy(descriptor))
            fail("the program's descriptor %d was closed or written to", descriptor);
        holds_decoy[i] = reuse != NULL && !holds_decoy[i] && fcntl(descriptor, F_GETFD) >= 0;
        if (holds_decoy[i])
            dup2(decoy, descriptor);
        else
            close(descriptor);
    }
    return NULL;
}

/* Under the lock, since no library can survive losing a descriptor in the middle of a call. */
void driver_take_descriptors(struct actor *actor)
{
    if (!round_is_calm && one_in(&actor->random, 4))
        GC_call_with_alloc_lock(take_descriptors, one_in(&actor->random, 2) ? actor : NULL);
}
