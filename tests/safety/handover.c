/* handover.c - an object survives on its way into a new thread and out of an ended one. */
#include "tests/safety/holding.h"
#include "tests/safety/list.h"

#include <errno.h>
#include <sched.h>
#include <semaphore.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <threads.h>

enum { THREADS = 60, STACK_BYTES = 128 * 1024, RELAY_LEGS = 500, RELAY_CELLS = 100 };

static sem_t gate;
static pthread_t threads[THREADS];
static volatile AO_t thread_ids[THREADS];
static volatile AO_t legs_run, relay_damaged;

/* With one processor, a new thread has seldom run by the time its creator collects. */
static void keep_to_one_processor(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
}

static void *hold_argument(void *argument)
{
    while (sem_wait(&gate) != 0)
        continue;
    GC_reachable_here(argument);
    return NULL;
}

static int hold_c11_argument(void *argument)
{
    hold_argument(argument);
    return 0;
}

static void open_gate(void)
{
    for (int i = 0; i < THREADS; i++)
        sem_post(&gate);
}

static NOINLINE pthread_t start_with_watched_argument(enum origin origin)
{
    return start_small_thread(origin, STACK_BYTES, hold_argument, new_watched(40));
}

START_TEST(argument_survives_until_its_thread_runs)
{
    sem_init(&gate, 0, 0);
    keep_to_one_processor();
    GC_INIT();
    for (int i = 0; i < THREADS; i++) {
        threads[i] = start_with_watched_argument(_i);
        wipe_stack();
        GC_gcollect();
    }
    assert_none_die();
    open_gate();
    for (int i = 0; i < THREADS; i++)
        join_thread(_i, threads[i]);
    assert_nearly_all_die(THREADS);
}
END_TEST

static NOINLINE void start_c11_with_watched_argument(thrd_t *thread)
{
    ck_assert_int_eq(thrd_create(thread, hold_c11_argument, new_watched(40)), thrd_success);
}

START_TEST(argument_survives_until_its_c11_thread_runs)
{
    thrd_t c11_threads[THREADS];
    sem_init(&gate, 0, 0);
    keep_to_one_processor();
    for (int i = 0; i < THREADS; i++) {
        start_c11_with_watched_argument(&c11_threads[i]);
        wipe_stack();
        GC_gcollect();
    }
    assert_none_die();
    open_gate();
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(thrd_join(c11_threads[i], NULL), thrd_success);
    assert_nearly_all_die(THREADS);
}
END_TEST

static void *return_new_object(void *index)
{
    AO_store(&thread_ids[(uintptr_t)index], (AO_t)gettid());
    return new_watched(40);
}

static void *exit_with_new_object(void *index)
{
    pthread_exit(return_new_object(index));
}

static void *return_from_parcel(void *index)
{
    AO_store(&thread_ids[(uintptr_t)index], (AO_t)gettid());
    void *result = parcel[(uintptr_t)index];
    parcel[(uintptr_t)index] = NULL;
    return result;
}

static void *(*const producers[])(void *) = {return_new_object, exit_with_new_object,
                                             return_from_parcel};

static void await_end_without_joining(int index)
{
    await_count(&thread_ids[index], 1);
    while (syscall(SYS_tgkill, getpid(), (pid_t)thread_ids[index], 0) == 0)
        usleep(500);
    ck_assert_int_eq(errno, ESRCH);
}

static NOINLINE void run_producers(enum origin origin, void *(*producer)(void *))
{
    GC_INIT();
    for (uintptr_t i = 0; i < THREADS; i++) {
        if (producer == return_from_parcel)
            parcel[i] = new_watched(40);
        threads[i] = start_small_thread(origin, STACK_BYTES, producer, (void *)i);
    }
    for (int i = 0; i < THREADS; i++)
        await_end_without_joining(i);
}

START_TEST(result_survives_until_it_is_joined)
{
    enum origin origin = _i % ORIGINS;
    run_producers(origin, producers[_i / ORIGINS]);
    assert_none_die();
    for (int i = 0; i < THREADS; i++)
        ck_assert_ptr_nonnull(GC_base(join_thread(origin, threads[i])));
    assert_nearly_all_die(THREADS);
}
END_TEST

START_TEST(result_dies_once_its_thread_is_detached)
{
    run_producers(_i, return_new_object);
    assert_none_die();
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq((_i == REGISTERED ? GC_pthread_detach : pthread_detach)(threads[i]), 0);
    assert_nearly_all_die(THREADS);
}
END_TEST

static void *return_argument(void *argument)
{
    return argument;
}

START_TEST(round_trip_through_a_thread_survives_racing_collections)
{
    GC_INIT();
    pthread_t collector = start_collecting();
    for (int i = 0; i < WATCHED; i++) {
        pthread_t thread = start_thread(_i, return_argument, new_watched(40));
        wipe_stack();
        usleep(i % 4 * 100);
        parcel[i] = join_thread(_i, thread);
    }
    stop_collecting(collector);
    assert_none_die();
    drop(parcel);
    assert_nearly_all_die(WATCHED);
}
END_TEST

/* Each thread starts the next and ends, so any one listing of the threads is soon out of date. */
static void *run_relay_leg(void *baton)
{
    pthread_t next;
    pthread_detach(pthread_self());
    if (!list_is_intact(((void **)baton)[0], RELAY_CELLS))
        AO_store(&relay_damaged, 1);
    if (AO_fetch_and_add1_full(&legs_run) < RELAY_LEGS - 1)
        while (pthread_create(&next, NULL, run_relay_leg, baton) != 0)
            usleep(500);
    return NULL;
}

static NOINLINE void start_relay(void)
{
    void **baton = new_watched(sizeof *baton);
    baton[0] = new_list(RELAY_CELLS);
    start_thread(FOREIGN, run_relay_leg, baton);
}

START_TEST(object_survives_a_relay_of_threads_that_never_call_the_collector)
{
    start_relay();
    for (;;) {
        int deaths = collect_and_count_deaths();
        if (AO_load_acquire(&legs_run) == RELAY_LEGS)
            break;
        ck_assert_int_eq(deaths, 0);
        churn(MIB / 16);
        usleep(200);
    }
    ck_assert(!AO_load(&relay_damaged));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, argument_survives_until_its_thread_runs, 0, ORIGINS);
    tcase_add_test(tests, argument_survives_until_its_c11_thread_runs);
    tcase_add_loop_test(tests, result_survives_until_it_is_joined, 0,
                        COUNT_OF(producers) * ORIGINS);
    tcase_add_loop_test(tests, result_dies_once_its_thread_is_detached, 0, ORIGINS);
    tcase_add_loop_test(tests, round_trip_through_a_thread_survives_racing_collections, 0, ORIGINS);
    tcase_add_test(tests, object_survives_a_relay_of_threads_that_never_call_the_collector);
}
