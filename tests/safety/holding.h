/* holding.h - let one thread hold watched objects while another collects.
 *
 * A test puts the only pointers to watched objects in the place under test and asserts that none
 * dies.  It then drops them and asserts that they do die, which shows that nothing else held them.
 */
#ifndef TESTS_SAFETY_HOLDING_H
#define TESTS_SAFETY_HOLDING_H

#include "tests/support/garbage.h"
#include "tests/support/suite.h"

#include <atomic_ops.h>
#include <gc.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define MIB ((size_t)1 << 20)

/* How a thread is started: by GC_pthread_create, or behind the collector's back. */
enum origin { REGISTERED, FOREIGN, ORIGINS };

static volatile AO_t holders, holders_released, collector_must_stop;

/* Carries objects to a thread that must not allocate them itself. */
static void *volatile parcel[WATCHED];

static inline pthread_t start_thread_with(enum origin origin, const pthread_attr_t *attributes,
                                          void *(*body)(void *), void *argument)
{
    pthread_t thread;
    int error = origin == REGISTERED ? GC_pthread_create(&thread, attributes, body, argument)
                                     : pthread_create(&thread, attributes, body, argument);
    ck_assert_int_eq(error, 0);
    return thread;
}

static inline pthread_t start_thread(enum origin origin, void *(*body)(void *), void *argument)
{
    return start_thread_with(origin, NULL, body, argument);
}

static inline pthread_t start_small_thread(enum origin origin, size_t stack_bytes,
                                           void *(*body)(void *), void *argument)
{
    size_t least = (size_t)sysconf(_SC_THREAD_STACK_MIN);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes < least ? least : stack_bytes);
    pthread_t thread = start_thread_with(origin, &attributes, body, argument);
    pthread_attr_destroy(&attributes);
    return thread;
}

static inline void *join_thread(enum origin origin, pthread_t thread)
{
    void *result = NULL;
    int error =
        origin == REGISTERED ? GC_pthread_join(thread, &result) : pthread_join(thread, &result);
    ck_assert_int_eq(error, 0);
    return result;
}

static inline void await_count(volatile AO_t *counter, AO_t count)
{
    while (AO_load_acquire(counter) < count)
        usleep(500);
}

static inline void announce_holding(void)
{
    AO_fetch_and_add1_full(&holders);
}

/* Does not call the collector, and is safe in a signal handler. */
static inline void hold_until_released(void)
{
    wipe_stack();
    announce_holding();
    await_count(&holders_released, 1);
}

static inline void await_holders(int count)
{
    await_count(&holders, (AO_t)count);
}

static inline void release_holders(void)
{
    AO_store_release(&holders_released, 1);
}

static inline void drop(void *volatile *slots)
{
    for (int i = 0; i < WATCHED; i++)
        slots[i] = NULL;
}

static inline void take_parcel(void *volatile *slots)
{
    for (int i = 0; i < WATCHED; i++)
        slots[i] = parcel[i];
    drop(parcel);
}

/* A thread's body: holds new watched objects on its stack until released. */
static inline void *hold_on_stack(void *unused)
{
    void *volatile held[WATCHED];
    fill_with_watched(held);
    hold_until_released();
    GC_reachable_here(held);
    return unused;
}

/* The same for the parcel's objects, with no call to the collector. */
static inline void *hold_parcel_on_stack(void *unused)
{
    void *volatile held[WATCHED];
    take_parcel(held);
    hold_until_released();
    GC_reachable_here(held);
    return unused;
}

/* Also fails if the collector saved the objects by not collecting. */
static inline void assert_none_die(void)
{
    GC_word before = GC_get_gc_no();
    int deaths = collect_and_count_deaths();
    ck_assert_msg(GC_get_gc_no() > before, "no collection took place");
    ck_assert_msg(deaths == 0, "%d held objects were collected", deaths);
}

static inline void assert_nearly_all_die(int dropped)
{
    int deaths = collect_and_count_deaths();
    ck_assert_msg(deaths >= dropped * NEARLY_ALL / WATCHED, "only %d of %d dropped objects died",
                  deaths, dropped);
}

/* The whole of a test's second half, for one thread that calls hold_until_released(). */
static inline void assert_held_until_thread_ends(enum origin origin, pthread_t thread, int count)
{
    await_holders(1);
    assert_none_die();
    release_holders();
    join_thread(origin, thread);
    assert_nearly_all_die(count);
}

static inline void *collect_until_stopped(void *unused)
{
    while (!AO_load_acquire(&collector_must_stop)) {
        GC_gcollect();
        usleep(200);
    }
    return unused;
}

static inline pthread_t start_collecting(void)
{
    return start_thread(REGISTERED, collect_until_stopped, NULL);
}

static inline void stop_collecting(pthread_t collector)
{
    AO_store_release(&collector_must_stop, 1);
    join_thread(REGISTERED, collector);
}

/* Returns the exit status, or 128 plus the fatal signal. */
static inline int await_child(pid_t child)
{
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child)
        return -1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

#endif
