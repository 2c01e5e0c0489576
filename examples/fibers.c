/* fibers.c - objects that only a parked fiber holds stay alive, once its stack is declared. */
#include <gc.h>
#include <gc/gleaner.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

enum { FIBERS = 8, TURNS = 50, STACK_BYTES = 256 * 1024 };

struct node {
    struct node *next;
    int owner;
};

/* swapcontext saves registers in the context, so that must be scanned too.  Static data is. */
static ucontext_t scheduler, fibers[FIBERS];
static int intact;

static void run_fiber(int self)
{
    struct node *list = NULL;
    for (int turn = 0; turn < TURNS; turn++) {
        struct node *node = GC_NEW(struct node);
        if (node == NULL)
            GC_abort_on_oom();
        *node = (struct node){list, self};
        list = node;
        swapcontext(&fibers[self], &scheduler);
    }
    for (int turn = 0; turn < TURNS && list != NULL; turn++, list = list->next)
        intact += list->owner == self;
}

static void *start_fiber(int self)
{
    ucontext_t *fiber = &fibers[self];
    getcontext(fiber);

    /* With NULL, all of the stack is scanned.  A context switch of your own can pass the slot
     * where it saves the stack pointer, and then only the part in use is. */
    void *stack = malloc(STACK_BYTES);
    if (stack == NULL || gleaner_add_stack(stack, STACK_BYTES, NULL) != GC_SUCCESS)
        GC_abort_on_oom();
    fiber->uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    fiber->uc_link = &scheduler;
    makecontext(fiber, (void (*)(void))run_fiber, 1, self);
    return stack;
}

static void resume_fiber(int self)
{
    swapcontext(&scheduler, &fibers[self]);
}

int main(void)
{
    void *stacks[FIBERS];
    GC_INIT();
    for (int i = 0; i < FIBERS; i++)
        stacks[i] = start_fiber(i);

    for (int turn = 0; turn <= TURNS; turn++) {
        for (int i = 0; i < FIBERS; i++)
            resume_fiber(i);
        GC_gcollect();
    }

    for (int i = 0; i < FIBERS; i++) {
        gleaner_remove_stack(stacks[i]);
        free(stacks[i]);
    }
    printf("%d of %d nodes survived in parked fibers\n", intact, FIBERS * TURNS);
    return intact == FIBERS * TURNS ? EXIT_SUCCESS : EXIT_FAILURE;
}
