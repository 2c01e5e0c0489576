/* threads.c - any thread is stopped and scanned, may allocate, and may end in any way. */
#include "tests/safety/holding.h"
#include "tests/safety/list.h"
#include "tests/support/system.h"

#include <limits.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

enum { CELLS = 2000 };

static volatile AO_t finished, damaged;

START_TEST(thread_that_never_calls_the_collector_is_scanned)
{
    fill_with_watched(parcel);
    assert_held_until_thread_ends(_i, start_thread(_i, hold_parcel_on_stack, NULL), WATCHED);
}
END_TEST

static void *await_parcel_and_hold(void *unused)
{
    await_count(&finished, 1);
    return hold_parcel_on_stack(unused);
}

START_TEST(thread_older_than_the_collector_is_scanned)
{
    pthread_t thread = start_thread(FOREIGN, await_parcel_and_hold, NULL);
    fill_with_watched(parcel);
    AO_store_release(&finished, 1);
    assert_held_until_thread_ends(FOREIGN, thread, WATCHED);
}
END_TEST

static void hold_in_timer_callback(union sigval unused)
{
    void *volatile held[WATCHED];
    (void)unused;
    take_parcel(held);
    hold_until_released();
    drop(held);
    AO_store_release(&finished, 1);
}

/* The C library starts two threads for this, and blocks signals in them. */
START_TEST(timer_thread_of_the_c_library_is_scanned)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD};
    timer_t timer;
    event.sigev_notify_function = hold_in_timer_callback;
    fill_with_watched(parcel);
    ck_assert_int_eq(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
    await_holders(1);
    assert_none_die();
    release_holders();
    await_count(&finished, 1);
    assert_nearly_all_die(WATCHED);
}
END_TEST

/* The pointers are always in one place or the other, but a running thread would dodge a scan. */
static void *shuttle_parcel(void *unused)
{
    void *volatile held[WATCHED];
    announce_holding();
    while (!AO_load(&holders_released)) {
        take_parcel(held);
        for (int i = 0; i < WATCHED; i++)
            parcel[i] = held[i];
        drop(held);
    }
    drop(parcel);
    return unused;
}

START_TEST(thread_that_never_calls_the_collector_is_stopped)
{
    fill_with_watched(parcel);
    pthread_t thread = start_thread(_i, shuttle_parcel, NULL);
    await_holders(1);
    for (int i = 0; i < 20; i++)
        assert_none_die();
    assert_held_until_thread_ends(_i, thread, WATCHED);
}
END_TEST

static void *build_and_check(void *garbage_bytes)
{
    struct cell *list = new_list(CELLS);
    churn((size_t)garbage_bytes);
    if (!list_is_intact(list, CELLS))
        AO_store(&damaged, 1);
    return NULL;
}

/* Nothing initializes the collector beforehand, so the threads race to do that too. */
START_TEST(unregistered_threads_may_allocate_at_once)
{
    pthread_t threads[8];
    for (int i = 0; i < COUNT_OF(threads); i++)
        threads[i] = start_thread(FOREIGN, build_and_check, (void *)(16 * MIB));
    for (int i = 0; i < COUNT_OF(threads); i++)
        join_thread(FOREIGN, threads[i]);
    ck_assert(!damaged);
    ck_assert_uint_gt(GC_get_gc_no(), 1);
}
END_TEST

static void *initialize_and_check(void *unused)
{
    fill_with_watched(parcel);
    AO_store_release(&finished, 1);
    wipe_stack();
    await_holders(1);
    assert_none_die();
    release_holders();
    return unused;
}

START_TEST(main_thread_is_scanned_when_another_initialized_the_collector)
{
    void *volatile held[WATCHED];
    pthread_t thread = start_thread(FOREIGN, initialize_and_check, NULL);
    await_count(&finished, 1);
    take_parcel(held);
    hold_until_released();
    join_thread(FOREIGN, thread);
    drop(held);
    assert_nearly_all_die(WATCHED);
}
END_TEST

enum ending { RETURNS, EXITS, IS_CANCELLED, EXITS_WHILE_BLOCKING, FORGETS_TO_UNREGISTER, ENDINGS };

static void *exit_thread(void *unused)
{
    pthread_exit(unused);
}

static void *hold_and_end(void *ending)
{
    void *volatile held[WATCHED];
    struct GC_stack_base base;
    if ((uintptr_t)ending == FORGETS_TO_UNREGISTER && GC_get_stack_base(&base) == GC_SUCCESS)
        GC_register_my_thread(&base);
    fill_with_watched(held);
    announce_holding();
    if ((uintptr_t)ending == EXITS)
        exit_thread(NULL);
    if ((uintptr_t)ending == EXITS_WHILE_BLOCKING)
        GC_do_blocking(exit_thread, NULL);
    while ((uintptr_t)ending == IS_CANCELLED)
        pause();
    GC_reachable_here(held);
    return NULL;
}

START_TEST(thread_may_end_in_any_way_and_leaves_nothing_behind)
{
    enum { THREADS = 30 };
    enum origin origin = _i % ORIGINS;
    uintptr_t ending = _i / ORIGINS;
    GC_INIT();
    GC_allow_register_threads();
    pthread_t collector = start_collecting();
    for (int i = 1; i <= THREADS; i++) {
        pthread_t thread = start_thread(origin, hold_and_end, (void *)ending);
        await_holders(i);
        if (ending == IS_CANCELLED)
            pthread_cancel(thread);
        join_thread(origin, thread);
    }
    stop_collecting(collector);
    ck_assert_int_gt(collect_and_count_deaths(), (THREADS - 1) * WATCHED);
}
END_TEST

static void *collect_with_cancellation_pending(void *unused)
{
    pthread_cancel(pthread_self());
    build_and_check((void *)(16 * MIB));
    GC_gcollect();
    AO_store(&finished, 1);
    pthread_testcancel();
    return unused;
}

START_TEST(collector_is_not_a_cancellation_point)
{
    GC_INIT();
    pthread_t thread = start_thread(_i, collect_with_cancellation_pending, NULL);
    ck_assert_ptr_eq(join_thread(_i, thread), PTHREAD_CANCELED);
    ck_assert(finished && !damaged);
    assert_none_die();
}
END_TEST

static pthread_key_t key;

/* Sets its value again, so that it also runs in the last round of destructors. */
static void allocate_in_destructor(void *rounds_left)
{
    struct cell *list = new_list(CELLS);
    GC_gcollect();
    churn(MIB / 4);
    if (!list_is_intact(list, CELLS))
        AO_store(&damaged, 1);
    AO_fetch_and_add1(&finished);
    pthread_setspecific(key, (void *)((uintptr_t)rounds_left - 1));
}

static void *set_key(void *allocates)
{
    if (allocates)
        build_and_check(NULL);
    pthread_setspecific(key, (void *)PTHREAD_DESTRUCTOR_ITERATIONS);
    return NULL;
}

START_TEST(last_destructor_may_allocate_and_collect)
{
    enum { THREADS = 10 };
    GC_INIT();
    ck_assert_int_eq(pthread_key_create(&key, allocate_in_destructor), 0);
    for (uintptr_t i = 0; i < THREADS; i++) {
        join_thread(_i, start_thread(_i, set_key, (void *)(i % 2)));
        assert_none_die();
    }
    ck_assert_uint_eq(finished, THREADS * PTHREAD_DESTRUCTOR_ITERATIONS);
    ck_assert(!damaged);
}
END_TEST

static void *outlive_main_thread(void *main_thread)
{
    void *volatile held[WATCHED];
    ck_assert_int_eq(pthread_join((pthread_t)main_thread, NULL), 0);
    fill_with_watched(held);
    assert_none_die();
    drop(held);
    assert_nearly_all_die(WATCHED);

    /* The main thread stays listed as a zombie, which never answers a signal. */
    build_and_check((void *)(16 * MIB));
    ck_assert(!damaged);
    exit(EXIT_SUCCESS);
}

START_TEST(collections_go_on_after_the_main_thread_exits)
{
    if (_i / ORIGINS)
        churn(MIB);
    start_thread(_i % ORIGINS, outlive_main_thread, (void *)pthread_self());
    pthread_exit(NULL);
}
END_TEST

static void *unregister_and_wait(void *unused)
{
    void *volatile held[WATCHED];
    struct GC_stack_base base;
    GC_get_stack_base(&base);
    GC_register_my_thread(&base);
    fill_with_watched(held);
    GC_unregister_my_thread();
    hold_until_released();
    GC_reachable_here(held);
    return unused;
}

START_TEST(thread_that_unregistered_is_left_alone)
{
    GC_INIT();
    GC_allow_register_threads();
    pthread_t thread = start_thread(FOREIGN, unregister_and_wait, NULL);
    await_holders(1);
    assert_nearly_all_die(WATCHED);
    release_holders();
    join_thread(FOREIGN, thread);
}
END_TEST

static void *hold_one_until_posted(void *gate)
{
    void *held = new_watched(40);
    announce_holding();
    while (sem_wait(gate) != 0)
        continue;
    GC_reachable_here(held);
    return NULL;
}

START_TEST(thousands_of_threads_each_keep_their_object)
{
    enum { THREADS = 2000 };
    static pthread_t threads[THREADS];
    sem_t gate;
    sem_init(&gate, 0, 0);
    GC_INIT();
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_small_thread(i % ORIGINS, 64 * 1024, hold_one_until_posted, &gate);
    await_holders(THREADS);
    assert_none_die();
    for (int i = 0; i < THREADS; i++)
        sem_post(&gate);
    for (int i = 0; i < THREADS; i++)
        join_thread(i % ORIGINS, threads[i]);
    assert_nearly_all_die(THREADS);
    ck_assert_uint_lt(GC_get_heap_size() - GC_get_free_bytes(), 8 * MIB);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, thread_that_never_calls_the_collector_is_scanned, 0, ORIGINS);
    tcase_add_test(tests, thread_older_than_the_collector_is_scanned);
    tcase_add_test(tests, timer_thread_of_the_c_library_is_scanned);
    tcase_add_loop_test(tests, thread_that_never_calls_the_collector_is_stopped, 0, ORIGINS);
    tcase_add_test(tests, unregistered_threads_may_allocate_at_once);
    tcase_add_test(tests, main_thread_is_scanned_when_another_initialized_the_collector);
    tcase_add_loop_test(tests, thread_may_end_in_any_way_and_leaves_nothing_behind, 0,
                        ENDINGS * ORIGINS);
    tcase_add_loop_test(tests, collector_is_not_a_cancellation_point, 0, ORIGINS);
    tcase_add_loop_test(tests, last_destructor_may_allocate_and_collect, 0, ORIGINS);
    tcase_add_test(tests, thread_that_unregistered_is_left_alone);
    tcase_add_test(tests, thousands_of_threads_each_keep_their_object);
    /* In a forked child, musl 1.2.3 deadlocks once the main thread has exited. */
    if (ON_GLIBC)
        tcase_add_loop_test(tests, collections_go_on_after_the_main_thread_exits, 0, 2 * ORIGINS);
}
