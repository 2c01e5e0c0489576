/* threads.c - threads that are stopped at any instruction lose no block, and fork hangs nobody. */
#include "tests/preload/frame.h"

#include <atomic_ops.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <threads.h>
#include <time.h>
#include <ucontext.h>

enum { THREADS = 4, SLOTS = 512, ROUNDS = 12000 };

/* Each block starts with its size, and the rest is filled with that number's low byte. */
static volatile AO_t slots[SLOTS];
static volatile unsigned finished;
static sem_t done;

static size_t *label(size_t *block, size_t bytes)
{
    REQUIRE(block != NULL);
    memset(block, (int)bytes, bytes);
    *block = bytes;
    return block;
}

static size_t *exchange(size_t slot, size_t *block)
{
    AO_t old;
    do
        old = AO_load(&slots[slot]);
    while (!AO_compare_and_swap_full(&slots[slot], old, (AO_t)block));
    size_t *taken = (size_t *)old;
    REQUIRE(taken == NULL || is_filled(taken + 1, *taken - sizeof *taken, (int)*taken));
    return taken;
}

static void trade(unsigned seed, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        size_t dice = (size_t)rand_r(&seed), bytes = 16 + dice % (round % 256 ? 700 : 200 * KIB);
        size_t *block = exchange(dice % SLOTS, label(malloc(bytes), bytes));
        if (dice % 5 == 0)
            block = exchange(dice / 7 % SLOTS, label(realloc(block, 2 * bytes), 2 * bytes));
        if (dice % 3 != 0)
            free(block);
    }
}

static void *trade_in_thread(void *seed)
{
    trade((unsigned)(uintptr_t)seed, ROUNDS);
    return NULL;
}

static void start(pthread_t *thread, void *(*function)(void *), uintptr_t argument)
{
    REQUIRE(pthread_create(thread, NULL, function, (void *)argument) == 0);
}

START_TEST(blocks_pass_between_threads_intact)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        start(&threads[i], trade_in_thread, (uintptr_t)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_ge(count_scans(), 10);
}
END_TEST

static int trade_in_c11_thread(void *unused)
{
    (void)unused;
    trade(1, ROUNDS / 2);
    return sem_post(&done);
}

static void trade_in_callback(union sigval unused)
{
    trade_in_c11_thread(unused.sival_ptr);
}

START_TEST(threads_that_libc_starts_are_found)
{
    thrd_t thread;
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD};
    event.sigev_notify_function = trade_in_callback;
    sem_init(&done, false, 0);
    REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    REQUIRE(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    REQUIRE(thrd_create(&thread, trade_in_c11_thread, NULL) == thrd_success);
    trade(2, ROUNDS / 2);
    for (int i = 0; i < 2; i++)
        REQUIRE(TEMP_FAILURE_RETRY(sem_wait(&done)) == 0);
    ck_assert_int_ge(count_scans(), 5);
}
END_TEST

static void hold_a_block_on_this_stack(void)
{
    void *volatile held = new_filled(200, 1);
    churn(4 * MIB, 200);
    REQUIRE(is_filled(held, 200, 1));
}

START_TEST(stack_that_came_from_malloc_is_searched)
{
    static ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = malloc(64 * KIB), .ss_size = 64 * KIB};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, hold_a_block_on_this_stack, 0);
    swapcontext(&caller, &coroutine);
    ck_assert_int_ge(count_scans(), 3);
}
END_TEST

static void *trade_until_finished(void *seed)
{
    for (unsigned round = 0; !AO_int_load(&finished); round++)
        trade((unsigned)(uintptr_t)seed + round * THREADS, 100);
    return NULL;
}

static void trade_and_scan(void)
{
    trade(9, 2000);
}

START_TEST(child_of_a_busy_program_has_a_sound_heap)
{
    pthread_t threads[2];
    for (int i = 0; i < COUNT_OF(threads); i++)
        start(&threads[i], trade_until_finished, (uintptr_t)i);
    for (int i = 0; i < 8; i++)
        REQUIRE(status_of(trade_and_scan) == 0);
    AO_int_store(&finished, true);
    for (int i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_ge(count_scans(), 8);
}
END_TEST

static void *flush_all_streams(void *unused)
{
    (void)fflush(NULL);
    return unused;
}

static void open_a_stream(void)
{
    pthread_t thread;
    start(&thread, flush_all_streams, 0);
    pthread_join(thread, NULL);
    FILE *file = tmpfile();
    REQUIRE(file != NULL && fclose(file) == 0);
}

/* As getline() does.  The pauses give the other threads time to wait for their locks. */
static void *allocate_with_a_stream_locked(void *unused)
{
    pthread_t flusher;
    flockfile(stdout);
    start(&flusher, flush_all_streams, 0);
    usleep(30000);
    sem_post(&done);
    usleep(30000);
    free(new_filled(100 * KIB, 1));
    funlockfile(stdout);
    pthread_join(flusher, NULL);
    return unused;
}

START_TEST(fork_waits_for_streams_before_it_locks_the_heap)
{
    pthread_t thread;
    ck_assert_int_eq(status_of(open_a_stream), 0);
    sem_init(&done, false, 0);
    start(&thread, allocate_with_a_stream_locked, 0);
    REQUIRE(TEMP_FAILURE_RETRY(sem_wait(&done)) == 0);
    ck_assert_int_eq(status_of(open_a_stream), 0);
    pthread_join(thread, NULL);
    open_a_stream();
}
END_TEST

void add_tests(TCase *tests)
{
    run_in_modes(tests, ALL_MODES, "512K");
    tcase_add_test(tests, blocks_pass_between_threads_intact);
    tcase_add_test(tests, threads_that_libc_starts_are_found);
    tcase_add_test(tests, stack_that_came_from_malloc_is_searched);
    tcase_add_test(tests, child_of_a_busy_program_has_a_sound_heap);
    tcase_add_test(tests, fork_waits_for_streams_before_it_locks_the_heap);
}
