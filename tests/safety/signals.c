/* signals.c - collections finish, unseen, whatever the program does with signals. */
#include "tests/safety/holding.h"
#include "tests/safety/list.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

static volatile AO_t signals_seen;

static void count_signal(int signal_number)
{
    (void)signal_number;
    AO_fetch_and_add1(&signals_seen);
}

static sigset_t block_all_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    return all;
}

static void *hold_with_signals_blocked(void *unused)
{
    block_all_signals();
    return hold_on_stack(unused);
}

START_TEST(thread_that_blocks_every_signal_is_scanned)
{
    GC_INIT();
    assert_held_until_thread_ends(_i, start_thread(_i, hold_with_signals_blocked, NULL), WATCHED);
}
END_TEST

START_TEST(signals_may_be_blocked_before_the_collector_starts)
{
    block_all_signals();
    fill_with_watched(parcel);
    assert_held_until_thread_ends(_i, start_thread(_i, hold_parcel_on_stack, NULL), WATCHED);
}
END_TEST

static int take_by_sigwait(const sigset_t *set)
{
    int signal_number = 0;
    sigwait(set, &signal_number);
    return signal_number;
}

static int take_by_signalfd(const sigset_t *set)
{
    struct signalfd_siginfo info = {0};
    int descriptor = signalfd(-1, set, 0);
    ssize_t bytes = read(descriptor, &info, sizeof info);
    close(descriptor);
    return bytes == sizeof info ? (int)info.ssi_signo : -1;
}

static void *hold_until_any_signal(void *uses_signalfd)
{
    void *volatile held[WATCHED];
    sigset_t all = block_all_signals();
    fill_with_watched(held);
    announce_holding();
    intptr_t taken = uses_signalfd ? take_by_signalfd(&all) : take_by_sigwait(&all);
    GC_reachable_here(held);
    return (void *)taken;
}

START_TEST(thread_that_waits_for_any_signal_gets_only_the_programs)
{
    enum origin origin = _i % ORIGINS;
    GC_INIT();
    pthread_t thread =
        start_thread(origin, hold_until_any_signal, (void *)(intptr_t)(_i / ORIGINS));
    await_holders(1);
    usleep(10000);
    assert_none_die();
    pthread_kill(thread, SIGUSR2);
    ck_assert_int_eq((intptr_t)join_thread(origin, thread), SIGUSR2);
    assert_nearly_all_die(WATCHED);
}
END_TEST

static void hold_in_handler(int signal_number)
{
    (void)signal_number;
    hold_parcel_on_stack(NULL);
}

static void *raise_with_full_mask(void *unused)
{
    struct sigaction action = {.sa_handler = hold_in_handler};
    sigfillset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    raise(SIGUSR1);
    return unused;
}

START_TEST(thread_in_a_handler_that_blocks_every_signal_is_scanned)
{
    fill_with_watched(parcel);
    assert_held_until_thread_ends(_i, start_thread(_i, raise_with_full_mask, NULL), WATCHED);
}
END_TEST

enum takeover { HANDLES, IGNORES, RESTORES_DEFAULT, CHANGES_FLAGS, TAKEOVERS };

static void take_over_every_signal(enum takeover takeover)
{
    void (*const handlers[])(int) = {count_signal, SIG_IGN, SIG_DFL};
    for (int signal_number = 1; signal_number <= SIGRTMAX; signal_number++) {
        struct sigaction action = {0};
        if (takeover == CHANGES_FLAGS) {
            sigaction(signal_number, NULL, &action);
            action.sa_flags = (action.sa_flags & SA_SIGINFO) | SA_ONSTACK | SA_NODEFER;
        } else {
            action.sa_handler = handlers[takeover];
        }
        sigaction(signal_number, &action, NULL);
    }
}

START_TEST(program_may_take_over_every_signal)
{
    GC_INIT();
    pthread_t thread = start_thread(REGISTERED, hold_on_stack, NULL);
    await_holders(1);
    assert_none_die();
    take_over_every_signal(_i);
    assert_held_until_thread_ends(REGISTERED, thread, WATCHED);
    ck_assert_uint_eq(signals_seen, 0);
}
END_TEST

/* glibc installs the handlers of its reserved signals when the first thread is created. */
START_TEST(first_thread_may_start_after_collections)
{
    fill_with_watched(parcel);
    assert_none_die();
    pthread_t thread = start_thread(_i, hold_parcel_on_stack, NULL);
    await_holders(1);
    ck_assert_int_eq(setuid(getuid()), 0);
    assert_held_until_thread_ends(_i, thread, WATCHED);
}
END_TEST

START_TEST(threads_stop_though_no_signal_can_be_queued)
{
    ck_assert_int_eq(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0}), 0);
    GC_INIT();
    assert_held_until_thread_ends(_i, start_thread(_i, hold_on_stack, NULL), WATCHED);
}
END_TEST

/* The C library makes every thread change its identity, by signal. */
START_TEST(setuid_works_beside_collections)
{
    int failures = 0;
    GC_INIT();
    pthread_t holder = start_thread(_i, hold_on_stack, NULL);
    pthread_t collector = start_collecting();
    GC_word enough = GC_get_gc_no() + 100;
    for (int i = 0; i < 200 || GC_get_gc_no() < enough; i++)
        failures += setuid(getuid()) != 0;
    stop_collecting(collector);
    ck_assert_int_eq(failures, 0);
    assert_held_until_thread_ends(_i, holder, WATCHED);
}
END_TEST

static void *watch_errno(void *unused)
{
    volatile int *error = &errno;
    (void)unused;
    *error = EDOM;
    announce_holding();
    while (!AO_load(&holders_released) && *error == EDOM)
        continue;
    return (void *)(intptr_t)*error;
}

START_TEST(stopped_thread_keeps_its_errno)
{
    GC_INIT();
    pthread_t thread = start_thread(_i, watch_errno, NULL);
    await_holders(1);
    for (int i = 0; i < 10; i++)
        assert_none_die();
    release_holders();
    ck_assert_int_eq((intptr_t)join_thread(_i, thread), EDOM);
}
END_TEST

START_TEST(collecting_thread_keeps_its_errno)
{
    GC_INIT();
    pthread_t thread = start_thread(REGISTERED, hold_on_stack, NULL);
    await_holders(1);
    errno = EDOM;
    churn(16 * MIB);
    GC_gcollect();
    int error = errno;
    ck_assert_int_eq(error, EDOM);
    assert_held_until_thread_ends(REGISTERED, thread, WATCHED);
}
END_TEST

START_TEST(collection_keeps_the_signal_mask_and_pending_signals)
{
    sigset_t one, now;
    sigemptyset(&one);
    sigaddset(&one, SIGUSR1);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL);
    pthread_sigmask(SIG_SETMASK, &one, NULL);
    kill(getpid(), SIGUSR1);

    /* Enough live data to start marker threads, which must not take the signal either. */
    struct cell *list = new_list(1000000);
    pthread_t collector = start_collecting();
    for (int i = 0; i < 2; i++)
        assert_none_die();
    stop_collecting(collector);
    ck_assert_uint_eq(signals_seen, 0);

    pthread_sigmask(SIG_UNBLOCK, &one, &now);
    for (int signal_number = 1; signal_number < SIGRTMIN; signal_number++)
        ck_assert_int_eq(sigismember(&now, signal_number) == 1, signal_number == SIGUSR1);
    ck_assert_uint_eq(signals_seen, 1);
    ck_assert(list_is_intact(list, 1000000));
}
END_TEST

static volatile AO_t world_stopped, ran_while_stopped;

static void note_stop(GC_EventType event)
{
    if (event == GC_EVENT_POST_STOP_WORLD) {
        AO_store(&world_stopped, 1);
        kill(getpid(), SIGUSR1);
        usleep(2000);
        AO_store(&world_stopped, 0);
    }
}

static void note_handler(int signal_number)
{
    if (AO_load(&world_stopped))
        AO_store(&ran_while_stopped, 1);
    count_signal(signal_number);
}

/* A handler that ran in a stopped thread could move a pointer behind the marker. */
START_TEST(handlers_wait_until_a_stopped_thread_resumes)
{
    GC_INIT();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_handler}, NULL);
    pthread_t thread = start_thread(_i, hold_on_stack, NULL);
    await_holders(1);
    block_all_signals();
    GC_set_on_collection_event(note_stop);
    for (AO_t i = 1; i <= 10; i++) {
        GC_gcollect();
        await_count(&signals_seen, i);
    }
    GC_set_on_collection_event(NULL);
    ck_assert(!ran_while_stopped);
    assert_held_until_thread_ends(_i, thread, WATCHED);
}
END_TEST

static volatile AO_t deaf_thread_id, may_listen;
static bool deaf_thread_named;

static void look_for_thread_id(char *format, GC_word argument)
{
    char warning[512], id[32];
    snprintf(warning, sizeof warning, format, argument);
    snprintf(id, sizeof id, "%lu", (unsigned long)deaf_thread_id);
    deaf_thread_named |= argument == deaf_thread_id && strstr(warning, id) != NULL;
}

/* The C library would leave its reserved signals unblocked. */
static void *hold_while_deaf(void *unused)
{
    void *volatile held[WATCHED];
    uint64_t all = UINT64_MAX, before;
    fill_with_watched(held);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    AO_store_release(&deaf_thread_id, (AO_t)gettid());
    await_count(&may_listen, 1);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
    hold_until_released();
    GC_reachable_here(held);
    return unused;
}

START_TEST(thread_that_cannot_be_stopped_is_named_and_the_heap_grows)
{
    GC_INIT();
    GC_set_warn_proc(look_for_thread_id);
    pthread_t thread = start_thread(FOREIGN, hold_while_deaf, NULL);
    await_count(&deaf_thread_id, 1);

    GC_word before = GC_get_gc_no();
    GC_gcollect();
    ck_assert(deaf_thread_named);
    struct cell *list = new_list(300000);
    ck_assert_uint_eq(GC_get_gc_no(), before);

    AO_store_release(&may_listen, 1);
    assert_held_until_thread_ends(FOREIGN, thread, WATCHED);
    ck_assert(list_is_intact(list, 300000));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, thread_that_blocks_every_signal_is_scanned, 0, ORIGINS);
    tcase_add_loop_test(tests, signals_may_be_blocked_before_the_collector_starts, 0, ORIGINS);
    tcase_add_loop_test(tests, thread_that_waits_for_any_signal_gets_only_the_programs, 0,
                        2 * ORIGINS);
    tcase_add_loop_test(tests, thread_in_a_handler_that_blocks_every_signal_is_scanned, 0, ORIGINS);
    tcase_add_loop_test(tests, program_may_take_over_every_signal, 0, TAKEOVERS);
    tcase_add_loop_test(tests, first_thread_may_start_after_collections, 0, ORIGINS);
    tcase_add_loop_test(tests, threads_stop_though_no_signal_can_be_queued, 0, ORIGINS);
    tcase_add_loop_test(tests, setuid_works_beside_collections, 0, ORIGINS);
    tcase_add_loop_test(tests, stopped_thread_keeps_its_errno, 0, ORIGINS);
    tcase_add_test(tests, collecting_thread_keeps_its_errno);
    tcase_add_test(tests, collection_keeps_the_signal_mask_and_pending_signals);
    tcase_add_loop_test(tests, handlers_wait_until_a_stopped_thread_resumes, 0, ORIGINS);
    tcase_add_test(tests, thread_that_cannot_be_stopped_is_named_and_the_heap_grows);
}
