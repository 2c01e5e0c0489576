/* threads.c - creating, registering, stopping and suspending threads, and the allocation lock. */
#include "tests/api/support.h"

#include <atomic_ops.h>
#include <gc/javaxfc.h>
#include <semaphore.h>
#include <sys/wait.h>

static sem_t ready, proceed;

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static pthread_t spawn(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    GC_init();
    ck_assert_int_eq(GC_pthread_create(&thread, NULL, function, argument), 0);
    return thread;
}

static void *join(pthread_t thread)
{
    void *result = NULL;
    ck_assert_int_eq(GC_pthread_join(thread, &result), 0);
    return result;
}

static void *hold_on_stack(void *result)
{
    void *volatile slots[WATCHED];
    ck_assert(GC_thread_is_registered());
    fill_with_watched(slots);
    sem_post(&ready);
    await(&proceed);
    GC_reachable_here(slots);
    return result;
}

static void assert_holds_until_it_ends(pthread_t thread, int (*reap)(pthread_t, void **))
{
    await(&ready);
    assert_watched_live();
    sem_post(&proceed);
    ck_assert_int_eq(reap(thread, NULL), 0);
    assert_watched_die();
}

START_TEST(created_thread_holds_objects_until_it_ends)
{
    assert_holds_until_it_ends(spawn(hold_on_stack, NULL), GC_pthread_join);
}
END_TEST

static void *register_and_hold(struct GC_stack_base *base, void *unused)
{
    ck_assert(!GC_thread_is_registered());
    ck_assert_int_eq(GC_register_my_thread(base), GC_SUCCESS);
    ck_assert_int_eq(GC_register_my_thread(base), GC_DUPLICATE);
    void *(*volatile in_own_frame)(void *) = hold_on_stack;
    in_own_frame(NULL);
    ck_assert_int_eq(GC_unregister_my_thread(), GC_SUCCESS);
    ck_assert(!GC_thread_is_registered());
    return unused;
}

static void *register_from_this_frame(void *unused)
{
    return GC_call_with_stack_base(register_and_hold, unused);
}

static void *register_whole_stack(void *unused)
{
    struct GC_stack_base base;
    ck_assert_int_eq(GC_get_stack_base(&base), GC_SUCCESS);
    GC_register_my_thread(&base);
    GC_unregister_my_thread();
    return register_and_hold(&base, unused);
}

START_TEST(registered_thread_holds_objects_until_it_ends)
{
    pthread_t thread;
    GC_init();
    ck_assert(GC_thread_is_registered());
    GC_allow_register_threads();
    pthread_create(&thread, NULL, _i ? register_whole_stack : register_from_this_frame, NULL);
    assert_holds_until_it_ends(thread, pthread_join);
}
END_TEST

static void *return_holder(void *unused)
{
    (void)unused;
    void **holder = GC_malloc(WATCHED * WORD);
    fill_with_watched(holder);
    sem_post(&ready);
    return holder;
}

START_TEST(result_of_a_thread_lives_until_it_is_joined)
{
    pthread_t thread = spawn(return_holder, NULL);
    await(&ready);
    for (int i = 0; i < 10; i++) {
        usleep(1000);
        assert_watched_live();
    }
    void **holder = join(thread);
    ck_assert_int_eq(count_set(holder), WATCHED);
    clear_slots(holder);
    assert_watched_die();
}
END_TEST

static void *hold_then_exit(void *result)
{
    GC_pthread_exit(hold_on_stack(result));
}

START_TEST(exiting_thread_delivers_its_result_and_lets_go)
{
    sem_post(&proceed);
    ck_assert_ptr_eq(join(spawn(hold_then_exit, &ready)), &ready);
    assert_watched_die();
}
END_TEST

static void *check_argument(void *argument)
{
    churn(64 * KIB);
    return is_filled(argument, 0x5e, 40) ? &ready : NULL;
}

START_TEST(argument_lives_while_the_thread_starts)
{
    for (int i = 0; i < 50; i++) {
        pthread_t thread = spawn(check_argument, memset(GC_malloc(40), 0x5e, 40));
        collect();
        churn(64 * KIB);
        ck_assert_ptr_nonnull(join(thread));
    }
}
END_TEST

START_TEST(detached_thread_holds_objects_until_it_ends)
{
    ck_assert_int_eq(GC_pthread_detach(spawn(hold_on_stack, NULL)), 0);
    await(&ready);
    assert_watched_live();
    sem_post(&proceed);
    for (int i = 0; i < 10000 && collect_and_count_deaths() < NEARLY_ALL; i++)
        usleep(1000);
    assert_watched_die();
}
END_TEST

START_TEST(cancelled_thread_lets_go_of_its_objects)
{
    pthread_t thread = spawn(hold_on_stack, NULL);
    await(&ready);
    ck_assert_int_eq(GC_pthread_cancel(thread), 0);
    ck_assert_ptr_eq(join(thread), PTHREAD_CANCELED);
    assert_watched_die();
}
END_TEST

static void *block_signals_and_hold(void *unused)
{
    sigset_t signals;
    sigfillset(&signals);
    ck_assert_int_eq(GC_pthread_sigmask(SIG_BLOCK, &signals, NULL), 0);
    ck_assert_int_eq(GC_pthread_sigmask(SIG_BLOCK, NULL, &signals), 0);
    ck_assert(sigismember(&signals, SIGUSR1));
    ck_assert(!sigismember(&signals, GC_get_suspend_signal()));
    return hold_on_stack(unused);
}

START_TEST(signal_mask_leaves_the_suspend_signal_open)
{
    assert_holds_until_it_ends(spawn(block_signals_and_hold, NULL), GC_pthread_join);
}
END_TEST

START_TEST(signals_can_be_chosen_before_initialization_only)
{
    ck_assert_int_eq(GC_get_suspend_signal(), SIGPWR);
    ck_assert_int_eq(GC_get_thr_restart_signal(), SIGXCPU);
    GC_set_suspend_signal(SIGRTMIN + 4);
    GC_set_thr_restart_signal(SIGRTMIN + 5);
    GC_init();
    GC_set_suspend_signal(SIGUSR1);
    GC_set_thr_restart_signal(SIGUSR2);
    ck_assert_int_eq(GC_get_suspend_signal(), SIGRTMIN + 4);
    ck_assert_int_eq(GC_get_thr_restart_signal(), SIGRTMIN + 5);
    assert_holds_until_it_ends(spawn(hold_on_stack, NULL), GC_pthread_join);
}
END_TEST

static void *report_lock(void *result)
{
    return lock_is_held() && world_is_running() ? result : NULL;
}

START_TEST(allocation_lock_excludes_other_takers)
{
    start_bystanders();
    ck_assert_ptr_eq(GC_call_with_alloc_lock(report_lock, &ready), &ready);
    ck_assert(lock_is_free());
    GC_alloc_lock();
    ck_assert(lock_is_held());
    GC_alloc_unlock();
    ck_assert(lock_is_free());
}
END_TEST

static void *collect_on_request(void *unused)
{
    await(&proceed);
    GC_gcollect();
    return unused;
}

START_TEST(allocation_lock_excludes_collection)
{
    pthread_t thread = spawn(collect_on_request, NULL);
    GC_alloc_lock();
    GC_word before = GC_get_gc_no();
    sem_post(&proceed);
    usleep(20000);
    ck_assert_uint_eq(GC_get_gc_no(), before);
    GC_alloc_unlock();
    join(thread);
    ck_assert_uint_eq(GC_get_gc_no(), before + 1);
}
END_TEST

START_TEST(client_can_stop_and_start_the_world)
{
    start_bystanders();
    GC_stop_world_external();
    bool stopped = world_is_stopped();
    GC_start_world_external();
    ck_assert(stopped);
    ck_assert(world_is_running() && lock_is_free());
}
END_TEST

static AO_t progress;

static void *hold_and_make_progress(void *unused)
{
    void *volatile slots[WATCHED];
    fill_with_watched(slots);
    sem_post(&ready);
    while (sem_trywait(&proceed) != 0) {
        AO_fetch_and_add1(&progress);
        usleep(200);
    }
    GC_reachable_here(slots);
    return unused;
}

START_TEST(suspended_thread_stands_still_through_collections_until_one_resume)
{
    pthread_t thread = spawn(hold_and_make_progress, NULL);
    await(&ready);
    ck_assert(!GC_is_thread_suspended(thread));
    GC_suspend_thread(thread);
    GC_suspend_thread(thread);
    ck_assert(GC_is_thread_suspended(thread));

    AO_t before = AO_load(&progress);
    assert_watched_live();
    usleep(20000);
    ck_assert_uint_eq(AO_load(&progress), before);

    GC_resume_thread(thread);
    ck_assert(!GC_is_thread_suspended(thread));
    assert_watched_live();
    sem_post(&proceed);
    join(thread);
}
END_TEST

static void *wait_only(void *unused)
{
    await(&proceed);
    return unused;
}

START_TEST(unregistered_thread_is_not_suspended)
{
    pthread_t thread;
    GC_init();
    pthread_create(&thread, NULL, wait_only, NULL);
    GC_suspend_thread(thread);
    ck_assert(!GC_is_thread_suspended(thread));
    sem_post(&proceed);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
}
END_TEST

/* Loop test: one to three markers. */
START_TEST(requested_markers_are_reported_once_started)
{
    GC_set_markers_count(_i + 1);
    GC_init();
    GC_set_markers_count(7);
    GC_start_mark_threads();
    ck_assert_int_eq(GC_get_parallel(), _i);
    ck_assert_int_eq(GC_parallel, _i);
    assert_holds_until_it_ends(spawn(hold_on_stack, NULL), GC_pthread_join);
}
END_TEST

/* Loop test: the calls do the work in mode -1, and are harmless in mode 1. */
START_TEST(child_of_a_bracketed_fork_can_collect)
{
    static void *volatile slots[WATCHED];
    GC_set_handle_fork(_i ? 1 : -1);
    start_bystanders();
    fill_with_watched(slots);

    GC_atfork_prepare();
    pid_t child = fork();
    if (child == 0) {
        GC_atfork_child();
        bool kept = collect_and_count_deaths() == 0;
        clear_slots(slots);
        _exit(kept && collect_and_count_deaths() >= NEARLY_ALL ? 0 : 1);
    }
    GC_atfork_parent();

    int status = -1;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    assert_watched_live();
}
END_TEST

static void start_semaphores(void)
{
    sem_init(&ready, 0, 0);
    sem_init(&proceed, 0, 0);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start_semaphores, NULL);
    tcase_add_test(tests, created_thread_holds_objects_until_it_ends);
    tcase_add_loop_test(tests, registered_thread_holds_objects_until_it_ends, 0, 2);
    tcase_add_test(tests, result_of_a_thread_lives_until_it_is_joined);
    tcase_add_test(tests, exiting_thread_delivers_its_result_and_lets_go);
    tcase_add_test(tests, argument_lives_while_the_thread_starts);
    tcase_add_test(tests, detached_thread_holds_objects_until_it_ends);
    tcase_add_test(tests, cancelled_thread_lets_go_of_its_objects);
    tcase_add_test(tests, signal_mask_leaves_the_suspend_signal_open);
    tcase_add_test(tests, signals_can_be_chosen_before_initialization_only);
    tcase_add_test(tests, allocation_lock_excludes_other_takers);
    tcase_add_test(tests, allocation_lock_excludes_collection);
    tcase_add_test(tests, client_can_stop_and_start_the_world);
    tcase_add_test(tests, suspended_thread_stands_still_through_collections_until_one_resume);
    tcase_add_test(tests, unregistered_thread_is_not_suspended);
    tcase_add_loop_test(tests, requested_markers_are_reported_once_started, 0, 3);
    tcase_add_loop_test(tests, child_of_a_bracketed_fork_can_collect, 0, 2);
}
