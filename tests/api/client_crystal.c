/* client_crystal.c - how Crystal tells the collector about its fibers. */
#include "tests/api/support.h"

#include <atomic_ops.h>
#include <gc/gc_mark.h>
#include <poll.h>
#include <ucontext.h>

#define FIBER_BYTES (256 * KIB)

/* Contexts hold registers, so they live where only the hook can lead the collector. */
static struct scheduler {
    ucontext_t native, fiber;
} * scheduler;

static char *fiber_bottom;
static GC_push_other_roots_proc previous_hook;

static void start_like_crystal(GC_push_other_roots_proc hook, void (*fiber_main)(void))
{
    GC_set_handle_fork(1);
    GC_init();
    scheduler = new_unscanned(sizeof *scheduler);
    char *stack = new_unscanned(FIBER_BYTES);
    fiber_bottom = stack + FIBER_BYTES;

    getcontext(&scheduler->fiber);
    scheduler->fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = FIBER_BYTES};
    scheduler->fiber.uc_link = &scheduler->native;
    makecontext(&scheduler->fiber, fiber_main, 0);

    previous_hook = GC_get_push_other_roots();
    GC_set_push_other_roots(hook);
}

static bool fiber_is_parked;

static void push_parked_fiber(void)
{
    if (fiber_is_parked)
        GC_push_all_eager(fiber_bottom - FIBER_BYTES, fiber_bottom);
    previous_hook();
}

static void hold_collect_and_park(void)
{
    void *volatile slots[WATCHED];
    fill_with_watched(slots);
    assert_watched_live();
    swapcontext(&scheduler->fiber, &scheduler->native);
    GC_reachable_here(slots);
}

START_TEST(running_fiber_is_found_by_the_variable_and_parked_one_by_the_hook)
{
    start_like_crystal(push_parked_fiber, hold_collect_and_park);
    char *native_bottom = GC_stackbottom;
    GC_stackbottom = fiber_bottom;
    swapcontext(&scheduler->native, &scheduler->fiber);
    GC_stackbottom = native_bottom;

    fiber_is_parked = true;
    assert_watched_live();
    fiber_is_parked = false;
    assert_watched_die();
}
END_TEST

/* With -Dpreview_mt a switch holds the lock for reading, and only the hook sets stack bottoms. */
static pthread_rwlock_t switch_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static void *worker_handle;
static struct GC_stack_base worker_native, worker_current;
static int starts, hooks, unpaired;
static AO_t switches, finished;

static void exclude_switches(void)
{
    unpaired += starts++ != hooks;
    pthread_rwlock_wrlock(&switch_lock);
}

static void set_bottoms_and_allow_switches(void)
{
    unpaired += ++hooks != starts;
    if (worker_handle != NULL)
        GC_set_stackbottom(worker_handle, &worker_current);
    pthread_rwlock_unlock(&switch_lock);
    push_parked_fiber();
}

static void switch_to(bool fiber)
{
    pthread_rwlock_rdlock(&switch_lock);
    worker_current.mem_base = fiber ? fiber_bottom : worker_native.mem_base;
    fiber_is_parked = !fiber;
    if (fiber)
        swapcontext(&scheduler->native, &scheduler->fiber);
    else
        swapcontext(&scheduler->fiber, &scheduler->native);
    pthread_rwlock_unlock(&switch_lock);
}

static void hold_and_keep_yielding(void)
{
    void *volatile slots[WATCHED];
    pthread_rwlock_unlock(&switch_lock);
    fill_with_watched(slots);
    for (;;) {
        AO_fetch_and_add1_full(&switches);
        usleep(100);
        switch_to(false);
        GC_reachable_here(slots);
    }
}

static void *keep_resuming(void *unused)
{
    void *handle = GC_get_my_stackbottom(&worker_native);
    pthread_rwlock_rdlock(&switch_lock);
    worker_current = worker_native;
    worker_handle = handle;
    pthread_rwlock_unlock(&switch_lock);

    while (!AO_load(&finished)) {
        switch_to(true);
        usleep(100);
    }
    GC_alloc_lock();
    GC_set_stackbottom(NULL, &worker_native);
    GC_alloc_unlock();
    return unused;
}

START_TEST(hook_sets_the_bottom_of_another_thread_before_its_stack_is_scanned)
{
    pthread_t worker;
    start_like_crystal(set_bottoms_and_allow_switches, hold_and_keep_yielding);
    GC_set_start_callback(exclude_switches);
    ck_assert_int_eq(GC_pthread_create(&worker, NULL, keep_resuming, NULL), 0);

    for (int i = 0; i < 30; i++) {
        AO_t before = AO_load(&switches);
        while (AO_load(&switches) == before)
            poll(NULL, 0, 1);
        assert_watched_live();
    }
    AO_store(&finished, 1);
    ck_assert_int_eq(GC_pthread_join(worker, NULL), 0);
    worker_handle = NULL;
    fiber_is_parked = false;
    assert_watched_die();
    ck_assert_int_eq(unpaired, 0);
}
END_TEST

START_TEST(start_callback_and_hook_pair_up_in_every_collection)
{
    start_like_crystal(set_bottoms_and_allow_switches, abort);
    GC_set_start_callback(exclude_switches);
    GC_word before = GC_get_gc_no();

    /* Old objects that gain young ones invite any cheaper kind of collection. */
    void **table = GC_malloc(MIB);
    for (size_t i = 0; i < 64 * MIB / 256; i++)
        table[i % 1000] = GC_malloc(255);
    GC_gcollect();
    GC_gcollect_and_unmap();
    GC_collect_a_little();

    ck_assert_int_gt(starts, 2);
    ck_assert_int_eq(starts, GC_get_gc_no() - before);
    ck_assert_int_eq(hooks, starts);
    ck_assert_int_eq(unpaired, 0);
}
END_TEST

static OWN_FRAME void refer_weakly_to_fields(void **references, void *volatile *fields)
{
    for (int i = 0; i < WATCHED; i++) {
        references[i] = fields[i] = (char *)GC_malloc(64) + 24;
        ck_assert(GC_is_heap_ptr(references[i]));
        GC_general_register_disappearing_link(&references[i], GC_base(references[i]));
    }
}

START_TEST(weak_reference_follows_an_object_held_by_an_interior_pointer)
{
    void **references = GC_malloc_atomic(WATCHED * WORD);
    void **fields = GC_malloc(WATCHED * WORD);
    refer_weakly_to_fields(references, fields);
    collect();
    ck_assert_mem_eq(references, fields, WATCHED * WORD);
    clear_slots(fields);
    collect();
    ck_assert_int_le(count_set(references), FEW);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, running_fiber_is_found_by_the_variable_and_parked_one_by_the_hook);
    tcase_add_test(tests, hook_sets_the_bottom_of_another_thread_before_its_stack_is_scanned);
    tcase_add_test(tests, start_callback_and_hook_pair_up_in_every_collection);
    tcase_add_test(tests, weak_reference_follows_an_object_held_by_an_interior_pointer);
}
