/* A program on the collector that holds known amounts of memory in known ways. */
#include <gc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE __attribute__((noinline))

enum { HELD_BYTES = 16 << 20, NODE_BYTES = 64 };

void **volatile in_data, **volatile batches, *volatile dropped;
_Thread_local void *volatile in_thread;

static void **link_to(void **node, void *next)
{
    *node = next;
    return node;
}

SITE void keep_node(void)
{
    in_data = link_to(GC_malloc(NODE_BYTES - 1), in_data);
}

SITE void drop_node(void)
{
    dropped = GC_malloc(NODE_BYTES - 1);
}

SITE void keep_batch(size_t *bytes)
{
    void **first = GC_malloc_many(NODE_BYTES - 1), **last = first;
    for (*bytes += NODE_BYTES; *last != NULL; last = *last)
        *bytes += NODE_BYTES;
    *last = batches;
    batches = first;
}

SITE void keep_in_thread(void)
{
    in_thread = GC_malloc_atomic(HELD_BYTES - 1);
}

SITE void keep_uncollectable(void)
{
    void *volatile *holder = GC_malloc_uncollectable(sizeof(void *));
    *holder = GC_malloc_atomic(HELD_BYTES - 1);
}

SITE void keep_registered(void)
{
    static void **volatile slot;
    slot = calloc(1, sizeof *slot);
    GC_add_roots(slot, slot + 1);
    *slot = GC_malloc_atomic(HELD_BYTES - 1);
}

SITE void free_by_hand(void)
{
    GC_free(GC_malloc_atomic(HELD_BYTES - 1));
    void **list = NULL;
    for (size_t bytes = 0; bytes < HELD_BYTES; bytes += NODE_BYTES)
        list = link_to(GC_malloc(NODE_BYTES - 1), list);
    for (void **next; list != NULL; list = next) {
        next = *list;
        GC_free(list);
    }
}

SITE static void wipe_stack(void)
{
    char frames[32 << 10];
    explicit_bzero(frames, sizeof frames);
}

static void hold(void)
{
    /* Its cells are used again before any collection could drop their samples. */
    GC_disable();
    free_by_hand();
    /* The two sites take turns in one size class, which a careless sampler cannot tell apart. */
    for (size_t bytes = 0; bytes < HELD_BYTES; bytes += NODE_BYTES) {
        drop_node();
        keep_node();
    }
    GC_enable();
    for (size_t bytes = 0; bytes < HELD_BYTES;)
        keep_batch(&bytes);
    keep_uncollectable();
    keep_registered();
    keep_in_thread();
    dropped = NULL;
}

static void serve(int busy)
{
    closefrom(3);
    keep_in_thread();
    printf("%d\n", getpid());
    fflush(stdout);
    for (alarm(60);;) {
        if (busy)
            drop_node();
        else
            pause();
    }
}

static void fork_and_wait(void)
{
    keep_in_thread();
    GC_gcollect();
    if (fork() > 0)
        wait(NULL);
}

int main(int argc, char **argv)
{
    const char *action = argc > 1 ? argv[1] : "";
    GC_INIT();
    if (strcmp(action, "hold") == 0)
        hold();
    if (strcmp(action, "idle") == 0 || strcmp(action, "busy") == 0)
        serve(*action == 'b');
    if (strcmp(action, "daemon") == 0 && fork() == 0)
        serve(0);
    if (strcmp(action, "fork") == 0)
        fork_and_wait();
    if (strcmp(action, "exec") == 0)
        execl(argv[0], argv[0], "replaced", NULL);
    if (strcmp(action, "disable") == 0)
        GC_disable();
    if (strcmp(action, "end-thread") == 0 && printf("buffered") > 0)
        pthread_exit(NULL);
    wipe_stack();
    return 0;
}
