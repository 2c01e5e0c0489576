/* waits.c - a collection does not end a wait; the program's own signals and events still do. */
#include "tests/safety/holding.h"
#include "tests/support/system.h"

#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <threads.h>
#include <time.h>

enum { SHORT_MS = 40, ENDLESS_MS = 1000 * 1000, MS = 1000 * 1000, SECOND = 1000 * MS };
enum outcome { TIMED_OUT, INTERRUPTED, WOKEN, FAILED };

typedef enum outcome wait_function(int ms);

static sem_t semaphore;
static int channel[2];
static struct timespec remaining;
static volatile AO_t waiter_id, wait_ended, cleaned_up;

static int64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (int64_t)time.tv_sec * SECOND + time.tv_nsec;
}

static struct timespec after(int64_t start, int ms)
{
    int64_t end = start + (int64_t)ms * MS;
    return (struct timespec){end / SECOND, end % SECOND};
}

static enum outcome outcome_of(int error)
{
    return error == 0 ? TIMED_OUT : error == EINTR ? INTERRUPTED : FAILED;
}

static enum outcome by_nanosleep(int ms)
{
    struct timespec delay = after(0, ms);
    return outcome_of(nanosleep(&delay, &remaining) == 0 ? 0 : errno);
}

static enum outcome by_usleep(int ms)
{
    return outcome_of(usleep((useconds_t)ms * 1000) == 0 ? 0 : errno);
}

static enum outcome by_thrd_sleep(int ms)
{
    struct timespec delay = after(0, ms);
    return thrd_sleep(&delay, NULL) == 0 ? TIMED_OUT : INTERRUPTED;
}

static enum outcome by_relative_clock_nanosleep(int ms)
{
    struct timespec delay = after(0, ms);
    return outcome_of(clock_nanosleep(CLOCK_MONOTONIC, 0, &delay, NULL));
}

static enum outcome by_monotonic_deadline(int ms)
{
    struct timespec deadline = after(now(CLOCK_MONOTONIC), ms);
    return outcome_of(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL));
}

static enum outcome by_realtime_deadline(int ms)
{
    struct timespec deadline = after(now(CLOCK_REALTIME), ms);
    return outcome_of(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &deadline, NULL));
}

static enum outcome by_poll(int ms)
{
    struct pollfd input = {.fd = channel[0], .events = POLLIN};
    int ready = poll(&input, 1, ms == ENDLESS_MS ? -1 : ms);
    if (ready > 0)
        return ready == 1 && input.revents == POLLIN ? WOKEN : FAILED;
    return outcome_of(ready == 0 ? 0 : errno);
}

static enum outcome by_sem_timedwait(int ms)
{
    struct timespec deadline = after(now(CLOCK_REALTIME), ms);
    if (sem_timedwait(&semaphore, &deadline) == 0)
        return WOKEN;
    return outcome_of(errno == ETIMEDOUT ? 0 : errno);
}

static enum outcome by_sleep(int ms)
{
    return sleep((unsigned)ms / 1000) == 0 ? TIMED_OUT : INTERRUPTED;
}

static enum outcome by_read(int ms)
{
    char byte;
    (void)ms;
    return read(channel[0], &byte, 1) == 1 ? WOKEN : outcome_of(errno);
}

/* Ordered so that each test takes a range: those that time out in milliseconds come first. */
static wait_function *const waits[] = {
    by_nanosleep,
    by_usleep,
    by_thrd_sleep,
    by_relative_clock_nanosleep,
    by_monotonic_deadline,
    by_realtime_deadline,
    by_poll,
    by_sem_timedwait,
    by_read,
    by_sleep,
};
enum { FIRST_WAKEABLE = 6, FIRST_UNTIMED = 8, END_OF_WAKEABLE = 9 };

static void do_nothing(int signal_number)
{
    (void)signal_number;
}

static void set_up(void)
{
    GC_INIT();
    sem_init(&semaphore, 0, 0);
    ck_assert_int_eq(pipe(channel), 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing}, NULL);
}

/* A wait that began its full time anew after each collection would never end. */
START_TEST(wait_lasts_its_time_and_ends_though_collections_go_on)
{
    set_up();
    pthread_t collector = start_collecting();
    for (GC_word collections = 0; collections < 3;) {
        GC_word before = GC_get_gc_no();
        int64_t start = now(CLOCK_MONOTONIC);
        ck_assert_int_eq(waits[_i](SHORT_MS), TIMED_OUT);
        ck_assert_int_ge(now(CLOCK_MONOTONIC) - start, (int64_t)SHORT_MS * MS);
        collections = GC_get_gc_no() - before;
    }
    stop_collecting(collector);
}
END_TEST

static void note_cleanup(void *unused)
{
    (void)unused;
    AO_store(&cleaned_up, 1);
}

static void *hold_during_endless_wait(void *index)
{
    void *volatile held[WATCHED];
    volatile intptr_t outcome;
    fill_with_watched(held);
    pthread_cleanup_push(note_cleanup, NULL);
    AO_store_release(&waiter_id, (AO_t)gettid());
    outcome = waits[(intptr_t)index](ENDLESS_MS);
    AO_store(&wait_ended, 1);
    pthread_cleanup_pop(0);
    GC_reachable_here(held);
    return (void *)outcome;
}

static void await_waiter_asleep(void)
{
    char path[64], line[256] = "";
    await_count(&waiter_id, 1);
    snprintf(path, sizeof path, "/proc/self/task/%lu/stat", (unsigned long)waiter_id);
    while (strstr(line, ") S ") == NULL) {
        usleep(500);
        FILE *file = fopen(path, "r");
        ck_assert_msg(file != NULL && fgets(line, sizeof line, file), "the wait was cut short");
        fclose(file);
    }
}

/* The stack is small, so that frames left behind by each stop would overflow it. */
static pthread_t start_waiter(enum origin origin, intptr_t index)
{
    set_up();
    pthread_t waiter =
        start_small_thread(origin, 64 * 1024, hold_during_endless_wait, (void *)index);
    for (int i = 0; i < 3; i++) {
        await_waiter_asleep();
        assert_none_die();
    }
    ck_assert_msg(!AO_load(&wait_ended), "the wait was cut short");
    return waiter;
}

/* In the next three, _i is origin + ORIGINS * wait. */
START_TEST(programs_signal_still_interrupts_a_wait)
{
    pthread_t waiter = start_waiter(_i % ORIGINS, _i / ORIGINS);

    /* A read that the kernel is about to restart has not begun, and no signal can interrupt it. */
    if (waits[_i / ORIGINS] == by_read)
        await_waiter_asleep();
    pthread_kill(waiter, SIGUSR1);
    ck_assert_int_eq((intptr_t)join_thread(_i % ORIGINS, waiter), INTERRUPTED);
    assert_nearly_all_die(WATCHED);
}
END_TEST

START_TEST(cancellation_still_ends_a_wait)
{
    pthread_t waiter = start_waiter(_i % ORIGINS, _i / ORIGINS);
    pthread_cancel(waiter);
    ck_assert_ptr_eq(join_thread(_i % ORIGINS, waiter), PTHREAD_CANCELED);
    ck_assert(cleaned_up);
    assert_nearly_all_die(WATCHED);
}
END_TEST

START_TEST(awaited_event_still_ends_a_wait)
{
    pthread_t waiter = start_waiter(_i % ORIGINS, _i / ORIGINS);
    sem_post(&semaphore);
    ck_assert_int_eq(write(channel[1], "", 1), 1);
    ck_assert_int_eq((intptr_t)join_thread(_i % ORIGINS, waiter), WOKEN);
    assert_nearly_all_die(WATCHED);
}
END_TEST

START_TEST(interrupted_sleep_reports_the_time_left)
{
    pthread_t waiter = start_waiter(REGISTERED, 0);
    usleep(SHORT_MS * 1000);
    pthread_kill(waiter, SIGUSR1);
    join_thread(REGISTERED, waiter);
    int64_t left_ms = remaining.tv_sec * 1000 + remaining.tv_nsec / MS;
    ck_assert_int_le(left_ms, ENDLESS_MS - SHORT_MS);
    ck_assert_int_gt(left_ms, ENDLESS_MS / 2);
}
END_TEST

START_TEST(hundreds_of_stops_in_one_wait_use_no_more_stack)
{
    pthread_t waiter = start_waiter(REGISTERED, _i);
    for (int i = 0; i < 100; i++) {
        GC_gcollect();
        GC_gcollect();
        usleep(100);
    }
    assert_none_die();
    ck_assert(!AO_load(&wait_ended));
    pthread_cancel(waiter);
    ck_assert_ptr_eq(join_thread(REGISTERED, waiter), PTHREAD_CANCELED);
}
END_TEST

static void *echo(void *unused)
{
    char byte;
    while (by_poll(ENDLESS_MS) == WOKEN && read(channel[0], &byte, 1) == 1 && byte != 0)
        sem_post(&semaphore);
    return unused;
}

/* A stop that falls just after a wait has ended must neither repeat the wait nor lose its result.
 */
START_TEST(waits_that_end_as_a_collection_starts_end_once)
{
    set_up();
    pthread_t echoer = start_thread(_i, echo, NULL);
    pthread_t collector = start_collecting();
    int failures = 0;
    for (GC_word enough = GC_get_gc_no() + 200; GC_get_gc_no() < enough;)
        failures += write(channel[1], "x", 1) != 1 || by_sem_timedwait(ENDLESS_MS) != WOKEN;
    stop_collecting(collector);
    ck_assert_int_eq(write(channel[1], "", 1), 1);
    join_thread(_i, echoer);
    ck_assert_int_eq(failures, 0);
    ck_assert_int_ne(sem_trywait(&semaphore), 0);
}
END_TEST

static bool outlasts_a_stop(wait_function *wait)
{
    if (wait == by_read)
        return true;
    if (ON_X86_64)
        return ON_GLIBC;
    return !is_emulated() && wait != by_poll && wait != by_monotonic_deadline &&
           wait != by_realtime_deadline;
}

static void add_tests_of(TCase *tests, int wait)
{
    int first = wait * ORIGINS, end = first + ORIGINS;
    if (wait < FIRST_UNTIMED)
        tcase_add_loop_test(tests, wait_lasts_its_time_and_ends_though_collections_go_on, wait,
                            wait + 1);
    tcase_add_loop_test(tests, programs_signal_still_interrupts_a_wait, first, end);
    tcase_add_loop_test(tests, cancellation_still_ends_a_wait, first, end);
    if (wait >= FIRST_WAKEABLE && wait < END_OF_WAKEABLE)
        tcase_add_loop_test(tests, awaited_event_still_ends_a_wait, first, end);
    tcase_add_loop_test(tests, hundreds_of_stops_in_one_wait_use_no_more_stack, wait, wait + 1);
}

void add_tests(TCase *tests)
{
    for (int wait = 0; wait < COUNT_OF(waits); wait++)
        if (outlasts_a_stop(waits[wait]))
            add_tests_of(tests, wait);
    if (outlasts_a_stop(by_nanosleep))
        tcase_add_test(tests, interrupted_sleep_reports_the_time_left);
    if (outlasts_a_stop(by_poll))
        tcase_add_loop_test(tests, waits_that_end_as_a_collection_starts_end_once, 0, ORIGINS);
}
