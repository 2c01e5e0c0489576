/* threads.c - threads pass collected objects to each other, and nobody owns or frees them.
 *
 * A lock-free stack is simple with a collector: a node's address is not reused while any thread
 * can still see it, so there is no ABA problem and no need for hazard pointers.
 */
#include <gc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 4, ROUNDS = 500, BATCH = 1000 };

struct node {
    struct node *next;
    long value;
};

static _Atomic(struct node *) top;

static void push(long value)
{
    struct node *node = GC_NEW(struct node);
    if (node == NULL)
        GC_abort_on_oom();
    *node = (struct node){atomic_load(&top), value};
    while (!atomic_compare_exchange_weak(&top, &node->next, node))
        continue;
}

/* The stack is never empty here, since no thread pops more than it has pushed. */
static long pop(void)
{
    struct node *node = atomic_load(&top);
    while (!atomic_compare_exchange_weak(&top, &node, node->next))
        continue;
    return node->value;
}

/* A thread needs no registration before it allocates. */
static void *work(void *sum)
{
    for (int round = 0; round < ROUNDS; round++) {
        for (long value = 1; value <= BATCH; value++)
            push(value);
        for (int i = 0; i < BATCH; i++)
            *(long *)sum += pop();
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    long sums[THREADS] = {0}, popped = 0;
    long pushed = (long)THREADS * ROUNDS * BATCH * (BATCH + 1) / 2;

    GC_INIT();
    for (int i = 0; i < THREADS; i++) {
        if (pthread_create(&threads[i], NULL, work, &sums[i]) != 0) {
            fputs("threads: cannot start a thread\n", stderr);
            return EXIT_FAILURE;
        }
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        popped += sums[i];
    }

    printf("pushed a sum of %ld and popped %ld, across %lu collections\n", pushed, popped,
           (unsigned long)GC_get_gc_no());
    return popped == pushed && GC_get_gc_no() > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
