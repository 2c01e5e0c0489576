/* client_guile.c - what Guile assumes about client kinds, mark procedures and free lists. */
#include "tests/api/support.h"

#include <atomic_ops.h>
#include <gc/gc_inline.h>
#include <gc/gc_mark.h>

enum { CELL_BYTES = 32, STAMP = 0x5eed };

/* The stamp tells the mark procedure that this is not an unused cell. */
struct vm_thread {
    void *volatile free_cells;
    GC_word stamp;
    void **stack;
    size_t depth;
};

static void (*while_marking)(void);

static struct GC_ms_entry *mark_thread(GC_word *address, struct GC_ms_entry *top,
                                       struct GC_ms_entry *limit, GC_word unused)
{
    (void)unused;
    struct vm_thread *thread = (void *)address;
    if (thread->stamp != STAMP)
        return top;
    if (while_marking != NULL)
        while_marking();

    for (void *cell = thread->free_cells; cell != NULL; cell = GC_NEXT(cell))
        top = GC_mark_and_push(cell, top, limit, NULL);
    for (size_t i = 0; i < thread->depth; i++)
        top = GC_MARK_AND_PUSH(thread->stack[i], top, limit, NULL);
    return top;
}

static int thread_kind;

static void start_like_guile(void)
{
    GC_set_all_interior_pointers(0);
    GC_set_finalize_on_demand(1);
    GC_set_java_finalization(1);
    GC_init();
    GC_expand_hp(2 * MIB);
    GC_register_displacement(1);
    thread_kind =
        (int)GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(GC_new_proc(mark_thread), 0), 0, 1);
}

static struct vm_thread *new_vm_thread(void)
{
    struct vm_thread *thread = GC_generic_malloc(sizeof *thread, thread_kind);
    thread->stamp = STAMP;
    return thread;
}

static void *pop_cell(struct vm_thread *thread)
{
    if (thread->free_cells == NULL)
        GC_generic_malloc_many(CELL_BYTES, GC_I_PTRFREE, (void **)&thread->free_cells);
    void *cell = thread->free_cells;
    thread->free_cells = GC_NEXT(cell);
    return cell;
}

static OWN_FRAME void stock_free_list(struct vm_thread *thread, void **links)
{
    GC_disable();
    for (int i = 0; i < WATCHED; i++)
        link_weakly(&links[i], pop_cell(thread));
    for (int i = 0; i < WATCHED; i++)
        GC_NEXT(links[i]) = i + 1 < WATCHED ? links[i + 1] : NULL;
    thread->free_cells = links[0];
    GC_enable();
}

START_TEST(pointer_free_list_lives_by_the_mark_procedure_alone)
{
    start_like_guile();
    struct vm_thread *thread = new_vm_thread();
    void **links = new_unscanned(WATCHED * WORD);
    stock_free_list(thread, links);
    collect();
    churn(2 * MIB);
    for (int i = 0; i + 1 < WATCHED; i++)
        ck_assert(links[i] != NULL && GC_NEXT(links[i]) == links[i + 1]);

    thread->stamp = 0;
    collect();
    ck_assert_int_le(count_set(links), FEW);
    GC_reachable_here(thread);
}
END_TEST

static AO_t finished;

static void *pop_and_check_cells(void *damaged)
{
    struct vm_thread *thread = new_vm_thread();
    void *volatile recent[64] = {0};
    for (unsigned i = 0; !AO_load(&finished); i++) {
        unsigned slot = i % COUNT_OF(recent);
        if (recent[slot] != NULL && !is_filled(recent[slot], (int)slot, CELL_BYTES))
            return damaged;
        recent[slot] = memset(pop_cell(thread), (int)slot, CELL_BYTES);
    }
    return NULL;
}

START_TEST(free_lists_stay_whole_wherever_their_threads_are_stopped)
{
    pthread_t threads[2];
    start_like_guile();
    for (int i = 0; i < COUNT_OF(threads); i++)
        ck_assert_int_eq(GC_pthread_create(&threads[i], NULL, pop_and_check_cells, threads), 0);
    for (int i = 0; i < 50; i++) {
        GC_gcollect();
        churn(64 * KIB);
    }
    AO_store(&finished, 1);

    for (int i = 0; i < COUNT_OF(threads); i++) {
        void *damaged = NULL;
        ck_assert_int_eq(GC_pthread_join(threads[i], &damaged), 0);
        ck_assert_ptr_null(damaged);
    }
}
END_TEST

START_TEST(mark_procedure_may_push_without_bound)
{
    enum { DEPTH = 300000 };
    start_like_guile();
    struct vm_thread *thread = new_vm_thread();
    thread->stack = new_unscanned(DEPTH * WORD);

    GC_disable();
    for (size_t i = 0; i < DEPTH; i++) {
        size_t **box = GC_NEW(size_t *);
        *box = GC_NEW_ATOMIC(size_t);
        **box = i;
        thread->stack[i] = (char *)box + i % 2;
    }
    thread->depth = DEPTH;
    GC_enable();
    collect();
    for (size_t i = 0; i < DEPTH; i++)
        GC_reachable_here(memset(i % 2 ? GC_malloc(WORD) : GC_malloc_atomic(WORD), 0xdd, WORD));

    size_t intact = 0;
    for (size_t i = 0; i < DEPTH; i++)
        intact += **(size_t **)((char *)thread->stack[i] - i % 2) == i;
    ck_assert_uint_eq(intact, DEPTH);
}
END_TEST

static bool saw_world_stopped, saw_world_running;

static void note_the_world(void)
{
    if (world_is_stopped())
        saw_world_stopped = true;
    else
        saw_world_running = true;
}

START_TEST(mark_procedure_runs_with_the_world_stopped)
{
    start_like_guile();
    start_bystanders();
    struct vm_thread *thread = new_vm_thread();
    while_marking = note_the_world;
    GC_gcollect();
    ck_assert(saw_world_stopped && !saw_world_running);
    GC_reachable_here(thread);
}
END_TEST

static AO_t dirty_cells;

static struct GC_ms_entry *inspect_smob(GC_word *smob, struct GC_ms_entry *top,
                                        struct GC_ms_entry *limit, GC_word unused)
{
    (void)limit, (void)unused;
    if (smob[1] != 0 && smob[1] != STAMP)
        AO_fetch_and_add1(&dirty_cells);
    return top;
}

START_TEST(mark_procedure_never_sees_another_kinds_leftovers)
{
    static void *volatile guesses[WATCHED];
    start_like_guile();
    int kind =
        (int)GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(GC_new_proc(inspect_smob), 0), 0, 1);
    churn(2 * MIB);
    collect();

    /* Stray pointers into unused cells, on both sides of the only object. */
    GC_word *smob = GC_generic_malloc(CELL_BYTES, kind);
    smob[1] = STAMP;
    for (int i = 0; i < WATCHED; i++)
        guesses[i] = (void *)((intptr_t)smob + (i - WATCHED / 2) * CELL_BYTES);
    collect();
    ck_assert_uint_eq(AO_load(&dirty_cells), 0);
    GC_reachable_here(guesses);
}
END_TEST

static void *run_finalizers(void *unused)
{
    GC_invoke_finalizers();
    return unused;
}

static pthread_t finalizer_thread;
static bool finalizer_thread_started;

static void start_finalizer_thread(void)
{
    if (finalizer_thread_started)
        return;
    finalizer_thread_started = true;
    ck_assert_int_eq(GC_pthread_create(&finalizer_thread, NULL, run_finalizers, NULL), 0);
}

START_TEST(notifier_can_start_a_thread)
{
    start_like_guile();
    GC_set_finalizer_notifier(start_finalizer_thread);
    new_unscanned_watched();
    collect();
    ck_assert(finalizer_thread_started);
    ck_assert_int_eq(GC_pthread_join(finalizer_thread, NULL), 0);
    ck_assert(!GC_should_invoke_finalizers());
    assert_watched_die();
}
END_TEST

struct guard {
    GC_finalization_proc previous;
    void *previous_data;
    int index;
};

static void *volatile zombies[WATCHED];

static void hand_to_guardian(void *object, void *data)
{
    const struct guard *guard = data;
    zombies[guard->index] = object;
    GC_register_finalizer_no_order(object, guard->previous, guard->previous_data, NULL, NULL);
}

static OWN_FRAME void guard_new_objects(void)
{
    for (int i = 0; i < WATCHED; i++) {
        struct guard *guard = GC_NEW(struct guard);
        guard->index = i;
        GC_register_finalizer_no_order(new_watched(40), hand_to_guardian, guard, &guard->previous,
                                       &guard->previous_data);
    }
}

START_TEST(guardian_resurrects_and_restores_the_earlier_finalizer)
{
    start_like_guile();
    guard_new_objects();
    collect();
    churn(2 * MIB);
    assert_watched_live();
    ck_assert_int_ge(count_set(zombies), NEARLY_ALL);
    clear_slots(zombies);
    assert_watched_die();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, pointer_free_list_lives_by_the_mark_procedure_alone);
    tcase_add_test(tests, free_lists_stay_whole_wherever_their_threads_are_stopped);
    tcase_add_test(tests, mark_procedure_may_push_without_bound);
    tcase_add_test(tests, mark_procedure_runs_with_the_world_stopped);
    tcase_add_test(tests, mark_procedure_never_sees_another_kinds_leftovers);
    tcase_add_test(tests, notifier_can_start_a_thread);
    tcase_add_test(tests, guardian_resurrects_and_restores_the_earlier_finalizer);
}
