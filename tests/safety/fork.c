/* fork.c - a program may fork at any moment, and both processes go on collecting. */
#include "tests/safety/holding.h"
#include "tests/safety/list.h"
#include "tests/support/system.h"

#include <dlfcn.h>
#include <link.h>
#include <spawn.h>
#include <stdint.h>

enum { FORKS = 20, CELLS = 5000, MANY_CELLS = 1000000 };

/* A child reports by its exit status, since Check listens to one process only. */
enum verdict { HEALTHY, LOST_AN_OBJECT, DAMAGED_A_LIST, KEPT_GARBAGE, NO_THREAD };

static volatile AO_t must_stop;

/* Relies on no other watched object dying meanwhile. */
static NOINLINE enum verdict examine_collector(void)
{
    void *volatile held[WATCHED];
    struct cell *list = new_list(CELLS);
    fill_with_watched(held);
    if (collect_and_count_deaths() > 0)
        return LOST_AN_OBJECT;
    churn(MIB / 2);
    if (!list_is_intact(list, CELLS))
        return DAMAGED_A_LIST;
    drop(held);
    return collect_and_count_deaths() < NEARLY_ALL ? KEPT_GARBAGE : HEALTHY;
}

static void *fork_and_examine(void *unused)
{
    (void)unused;
    pid_t child = fork();
    if (child == 0)
        _exit(examine_collector());
    return (void *)(intptr_t)await_child(child);
}

static void assert_healthy(void *verdict)
{
    ck_assert_int_eq((intptr_t)verdict, HEALTHY);
}

static void *allocate_until_stopped(void *unused)
{
    while (!AO_load(&must_stop)) {
        churn(MIB / 4);
        GC_free(GC_malloc_uncollectable(MIB / 8));
        usleep(100);
    }
    return unused;
}

static void *do_nothing(void *unused)
{
    return unused;
}

static void *start_threads_until_stopped(void *unused)
{
    while (!AO_load(&must_stop)) {
        pthread_t thread;
        if (GC_pthread_create(&thread, NULL, do_nothing, NULL) == 0)
            GC_pthread_join(thread, NULL);
    }
    return unused;
}

/* A fork can catch the loader with its list of libraries half changed, and it stays so. */
static void *load_until_stopped(void *unused)
{
    while (!AO_load(&must_stop))
        dlclose(dlopen(PLUGIN_PATH, RTLD_NOW));
    return unused;
}

static void *(*const bystanders[])(void *) = {allocate_until_stopped, collect_until_stopped,
                                              start_threads_until_stopped, load_until_stopped};

START_TEST(child_collects_whatever_another_thread_was_doing)
{
    GC_INIT();
    pthread_t bystander = start_thread(REGISTERED, bystanders[_i], NULL);
    for (int i = 0; i < FORKS; i++)
        assert_healthy(fork_and_examine(NULL));
    AO_store(&must_stop, 1);
    stop_collecting(bystander);
    ck_assert_int_eq(examine_collector(), HEALTHY);
}
END_TEST

static _Thread_local void *volatile thread_slots[WATCHED];

static void *hold_parcel_and_fork(void *unused)
{
    void *volatile held[WATCHED];
    take_parcel(held);
    for (int i = 0; i < WATCHED; i += 2) {
        thread_slots[i] = held[i];
        held[i] = NULL;
    }
    void *verdict = fork_and_examine(unused);
    GC_reachable_here(held);
    return verdict;
}

START_TEST(forking_thread_keeps_its_objects_in_the_child)
{
    fill_with_watched(parcel);
    assert_healthy(join_thread(_i, start_thread(_i, hold_parcel_and_fork, NULL)));
    assert_nearly_all_die(WATCHED);
}
END_TEST

START_TEST(other_threads_objects_die_in_the_child_alone)
{
    GC_INIT();
    pthread_t holder = start_thread(_i, hold_on_stack, NULL);
    await_holders(1);
    assert_none_die();
    pid_t child = fork();
    if (child == 0)
        _exit(collect_and_count_deaths() < NEARLY_ALL ? KEPT_GARBAGE : HEALTHY);
    ck_assert_int_eq(await_child(child), HEALTHY);
    assert_held_until_thread_ends(_i, holder, WATCHED);
}
END_TEST

static void *examine_in_thread(void *unused)
{
    (void)unused;
    return (void *)(intptr_t)examine_collector();
}

START_TEST(child_may_start_threads_and_fork_again)
{
    GC_INIT();
    pthread_t collector = start_collecting();
    pid_t child = fork();
    if (child == 0) {
        pthread_t thread;
        void *verdict = fork_and_examine(NULL);
        if (verdict == NULL && (GC_pthread_create(&thread, NULL, examine_in_thread, NULL) != 0 ||
                                GC_pthread_join(thread, &verdict) != 0))
            _exit(NO_THREAD);
        _exit((int)(intptr_t)verdict);
    }
    ck_assert_int_eq(await_child(child), HEALTHY);
    stop_collecting(collector);
}
END_TEST

/* The heap is large enough for marker threads, which the child does not inherit. */
START_TEST(child_marks_a_large_heap)
{
    struct cell *list = new_list(MANY_CELLS);
    GC_gcollect();
    pid_t child = fork();
    if (child == 0) {
        enum verdict verdict = examine_collector();
        _exit(list_is_intact(list, MANY_CELLS) ? (int)verdict : DAMAGED_A_LIST);
    }
    ck_assert_int_eq(await_child(child), HEALTHY);
    ck_assert_int_eq(examine_collector(), HEALTHY);
    ck_assert(list_is_intact(list, MANY_CELLS));
}
END_TEST

/* The child's collections must not consume the parent's record of written pages. */
START_TEST(parents_writes_to_old_objects_survive_the_childs_collections)
{
    void **old = GC_malloc(WATCHED * sizeof *old);
    struct cell *ballast = new_list(MANY_CELLS / 2);
    churn(32 * MIB);
    fill_with_watched(old);
    pid_t child = fork();
    if (child == 0) {
        churn(32 * MIB);
        _exit(HEALTHY);
    }
    ck_assert_int_eq(await_child(child), HEALTHY);
    churn(32 * MIB);
    assert_none_die();
    ck_assert(list_is_intact(ballast, MANY_CELLS / 2));
    drop(old);
    assert_nearly_all_die(WATCHED);
}
END_TEST

static int hold_in_callback(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    hold_until_released();
    return 1;
}

static void *hold_the_loaders_lock(void *unused)
{
    dl_iterate_phdr(hold_in_callback, unused);
    return NULL;
}

START_TEST(child_collects_though_the_loaders_lock_stays_held)
{
    GC_INIT();
    pthread_t holder = start_thread(REGISTERED, hold_the_loaders_lock, NULL);
    await_holders(1);
    assert_healthy(fork_and_examine(NULL));
    release_holders();
    join_thread(REGISTERED, holder);
}
END_TEST

static void *fork_only(void *child)
{
    *(pid_t *)child = fork();
    return NULL;
}

START_TEST(blocking_thread_may_fork)
{
    GC_INIT();
    pthread_t collector = start_collecting();
    for (int i = 0; i < FORKS / 4; i++) {
        pid_t child;
        GC_do_blocking(fork_only, &child);
        if (child == 0)
            _exit(examine_collector());
        ck_assert_int_eq(await_child(child), HEALTHY);
    }
    stop_collecting(collector);
}
END_TEST

static void fork_in_finalizer(void *object, void *child)
{
    (void)object;
    if (*(pid_t *)child < 0)
        fork_only(child);
}

START_TEST(finalizer_may_fork)
{
    static pid_t child = -1;
    for (int i = 0; i < WATCHED; i++)
        GC_register_finalizer(GC_malloc(16), fork_in_finalizer, &child, NULL, NULL);
    collect_and_count_deaths();
    if (child == 0)
        _exit(examine_collector());
    ck_assert_int_eq(await_child(child), HEALTHY);
}
END_TEST

static void allocate_in_fork_handler(void)
{
    GC_free(GC_malloc(MIB));
}

/* Handlers nest by the order of registration, so try both sides of the collector's start. */
START_TEST(programs_fork_handlers_may_allocate)
{
    if (_i)
        GC_INIT();
    pthread_atfork(allocate_in_fork_handler, allocate_in_fork_handler, allocate_in_fork_handler);
    GC_INIT();
    pthread_t collector = start_collecting();
    assert_healthy(fork_and_examine(NULL));
    stop_collecting(collector);
}
END_TEST

/* posix_spawn shares the address space, blocks every signal, and runs no fork handler. */
START_TEST(programs_may_be_spawned_beside_collections)
{
    void *volatile held[WATCHED];
    char *arguments[] = {"true", NULL};
    fill_with_watched(held);
    pthread_t collector = start_collecting();
    for (int i = 0; i < FORKS; i++) {
        pid_t child;
        ck_assert_int_eq(posix_spawnp(&child, "true", NULL, NULL, arguments, environ), 0);
        ck_assert_int_eq(await_child(child), 0);
    }
    stop_collecting(collector);
    assert_none_die();
    drop(held);
    assert_nearly_all_die(WATCHED);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, child_collects_whatever_another_thread_was_doing, 0,
                        COUNT_OF(bystanders));
    tcase_add_loop_test(tests, forking_thread_keeps_its_objects_in_the_child, 0, ORIGINS);
    tcase_add_loop_test(tests, other_threads_objects_die_in_the_child_alone, 0, ORIGINS);
    tcase_add_test(tests, parents_writes_to_old_objects_survive_the_childs_collections);
    tcase_add_test(tests, child_collects_though_the_loaders_lock_stays_held);
    tcase_add_test(tests, blocking_thread_may_fork);
    tcase_add_test(tests, finalizer_may_fork);
    tcase_add_loop_test(tests, programs_fork_handlers_may_allocate, 0, 2);
    tcase_add_test(tests, programs_may_be_spawned_beside_collections);
    if (!is_emulated()) {
        tcase_add_test(tests, child_may_start_threads_and_fork_again);
        tcase_add_test(tests, child_marks_a_large_heap);
    }
}
