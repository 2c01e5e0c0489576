/* stacks.c - a thread may run on any stack: that stack is scanned, and so is the one it left. */
#include "tests/safety/holding.h"
#include "tests/support/system.h"

#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 128 * 1024, GUARD_BYTES = 64 * 1024 };

/* From <linux/signal.h>: sigaltstack() reports no signal stack while the handler runs. */
#define AUTODISARM ((int)(1U << 31))

enum memory { MAPPED, MALLOCED, IN_HEAP, IN_POINTER_FREE_HEAP, IN_DATA, IN_OWN_STACK, MEMORIES };
enum vehicle { SIGNAL_HANDLER, DISARMED_SIGNAL_HANDLER, COROUTINE };
enum { VEHICLES = COROUTINE + HAS_MAKECONTEXT };

/* A thread leaves its own stack for another, holds objects on both, and does something there. */
static struct {
    enum memory memory;
    enum vehicle vehicle;
    void (*errand)(void);
} trip;

static char *map_between_guards(size_t bytes)
{
    char *guard =
        mmap(NULL, bytes + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(guard, MAP_FAILED);
    ck_assert_int_eq(mprotect(guard + GUARD_BYTES, bytes, PROT_READ | PROT_WRITE), 0);
    return guard + GUARD_BYTES;
}

static char *find_stack(enum memory memory, char *in_own_stack)
{
    static char in_data[STACK_BYTES];
    static char *malloced;
    switch (memory) {
    case MAPPED:
        return map_between_guards(STACK_BYTES);
    case MALLOCED:
#ifdef M_MMAP_THRESHOLD
        /* Otherwise a block of this size gets a mapping of its own. */
        mallopt(M_MMAP_THRESHOLD, 4 * STACK_BYTES);
#endif
        return malloced = malloc(STACK_BYTES);
    case IN_HEAP:
        return GC_malloc(STACK_BYTES);
    case IN_POINTER_FREE_HEAP:
        return GC_malloc_atomic(STACK_BYTES);
    case IN_DATA:
        return in_data;
    default:
        return in_own_stack;
    }
}

static void visit(void)
{
    void *volatile held[WATCHED];
    take_parcel(held);
    trip.errand();
    drop(held);
}

static void visit_in_handler(int signal_number)
{
    (void)signal_number;
    visit();
}

static void travel_by_signal(char *memory)
{
    stack_t stack = {.ss_sp = memory, .ss_size = STACK_BYTES};
    struct sigaction action = {.sa_handler = visit_in_handler, .sa_flags = SA_ONSTACK};
    ck_assert_int_eq(sigaction(SIGUSR1, &action, NULL), 0);
    stack.ss_flags = trip.vehicle == DISARMED_SIGNAL_HANDLER ? AUTODISARM : 0;
    if (sigaltstack(&stack, NULL) != 0) {
        /* Emulators lack the flag. */
        stack.ss_flags = 0;
        ck_assert_int_eq(sigaltstack(&stack, NULL), 0);
    }
    raise(SIGUSR1);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

static void travel_by_coroutine(char *memory)
{
    ucontext_t home, away;
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = memory, .ss_size = STACK_BYTES};
    away.uc_link = &home;
    makecontext(&away, visit, 0);
    ck_assert_int_eq(swapcontext(&home, &away), 0);
}

/* This frame lies deeper than a stack that is an array in the caller's. */
static NOINLINE void hold_and_leave(char *stack)
{
    void *volatile held[WATCHED];
    fill_with_watched(held);
    fill_with_watched(parcel);
    wipe_stack();
    if (trip.vehicle == COROUTINE)
        travel_by_coroutine(stack);
    else
        travel_by_signal(stack);
    drop(held);
}

static NOINLINE void *take_trip(void *unused)
{
    char in_own_stack[STACK_BYTES];
    hold_and_leave(find_stack(trip.memory, in_own_stack));
    GC_reachable_here(in_own_stack);
    return unused;
}

static void plan_trip(int number, void (*errand)(void))
{
    /* musl's default has no room for a stack inside it. */
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, MIB);
    ck_assert_int_eq(pthread_setattr_default_np(&attributes), 0);
    GC_INIT();
    trip.memory = number % MEMORIES;
    trip.vehicle = number / MEMORIES % VEHICLES;
    trip.errand = errand;
}

/* In these four, _i is memory + MEMORIES * (vehicle + VEHICLES * origin). */
START_TEST(thread_stopped_on_another_stack_keeps_both)
{
    enum origin origin = _i / (MEMORIES * VEHICLES);
    plan_trip(_i, hold_until_released);
    assert_held_until_thread_ends(origin, start_thread(origin, take_trip, NULL), 2 * WATCHED);
}
END_TEST

START_TEST(thread_collecting_from_another_stack_keeps_both)
{
    enum origin origin = _i / (MEMORIES * VEHICLES);
    plan_trip(_i, assert_none_die);
    join_thread(origin, start_thread(origin, take_trip, NULL));
    assert_nearly_all_die(2 * WATCHED);
}
END_TEST

static void *check_the_holder(void *unused)
{
    await_holders(1);
    assert_none_die();
    release_holders();
    return unused;
}

START_TEST(main_thread_stopped_on_another_stack_keeps_both)
{
    plan_trip(_i, hold_until_released);
    pthread_t checker = start_thread(REGISTERED, check_the_holder, NULL);
    take_trip(NULL);
    join_thread(REGISTERED, checker);
    assert_nearly_all_die(2 * WATCHED);
}
END_TEST

START_TEST(main_thread_collecting_from_another_stack_keeps_both)
{
    plan_trip(_i, assert_none_die);
    take_trip(NULL);
    assert_nearly_all_die(2 * WATCHED);
}
END_TEST

static void allocate_for_the_first_time(void)
{
    void *volatile held[WATCHED];
    fill_with_watched(held);
    assert_none_die();
    drop(held);
}

static void *meet_collector_on_a_coroutine(void *unused)
{
    void *volatile held[WATCHED];
    take_parcel(held);
    trip.errand = allocate_for_the_first_time;
    travel_by_coroutine(map_between_guards(STACK_BYTES));
    drop(held);
    return unused;
}

START_TEST(thread_may_first_meet_the_collector_on_a_coroutine)
{
    fill_with_watched(parcel);
    wipe_stack();
    join_thread(FOREIGN, start_thread(FOREIGN, meet_collector_on_a_coroutine, NULL));
    assert_nearly_all_die(2 * WATCHED);
}
END_TEST

static void fill_parcel(void)
{
    fill_with_watched(parcel);
}

START_TEST(collector_may_initialize_on_a_coroutine)
{
    void *volatile held[WATCHED];
    trip.errand = fill_parcel;
    travel_by_coroutine(map_between_guards(STACK_BYTES));
    take_parcel(held);
    assert_none_die();
    drop(held);
    assert_nearly_all_die(WATCHED);
}
END_TEST

START_TEST(stack_supplied_by_the_program_is_scanned_until_its_thread_ends)
{
    enum origin origin = _i % ORIGINS;
    char *stack = find_stack(_i / ORIGINS, NULL);
    pthread_attr_t attributes;
    GC_INIT();
    pthread_attr_init(&attributes);
    ck_assert_int_eq(pthread_attr_setstack(&attributes, stack, STACK_BYTES), 0);
    pthread_t thread = start_thread_with(origin, &attributes, hold_on_stack, NULL);
    await_holders(1);
    assert_none_die();
    release_holders();
    join_thread(origin, thread);
    if (_i / ORIGINS == MAPPED)
        munmap(stack, STACK_BYTES);
    assert_nearly_all_die(WATCHED);
}
END_TEST

static NOINLINE void descend(int levels)
{
    void *volatile frame[2048];
    frame[0] = new_watched(40);
    if (levels > 1)
        descend(levels - 1);
    else
        assert_none_die();
    frame[0] = NULL;
    GC_reachable_here(frame);
}

START_TEST(main_stack_is_scanned_however_far_it_grows)
{
    GC_gcollect();
    descend(WATCHED);
    assert_nearly_all_die(WATCHED);
}
END_TEST

static void *collect_while_holding(void *unused)
{
    void *volatile held[WATCHED];
    fill_with_watched(held);
    GC_gcollect();
    GC_gcollect();
    for (int i = 0; i < WATCHED; i++)
        parcel[i] = held[i];
    return unused;
}

START_TEST(thread_with_a_small_stack_can_collect)
{
    GC_INIT();
    join_thread(_i, start_small_thread(_i, 32 * 1024, collect_while_holding, NULL));
    assert_none_die();
    drop(parcel);
    assert_nearly_all_die(WATCHED);
}
END_TEST

void add_tests(TCase *tests)
{
    int trips = MEMORIES * VEHICLES;
    tcase_add_loop_test(tests, thread_stopped_on_another_stack_keeps_both, 0, trips * ORIGINS);
    tcase_add_loop_test(tests, thread_collecting_from_another_stack_keeps_both, 0, trips * ORIGINS);
    tcase_add_loop_test(tests, main_thread_stopped_on_another_stack_keeps_both, 0, trips);
    tcase_add_loop_test(tests, main_thread_collecting_from_another_stack_keeps_both, 0, trips);
    tcase_add_loop_test(tests, stack_supplied_by_the_program_is_scanned_until_its_thread_ends, 0,
                        (MALLOCED + 1) * ORIGINS);
    tcase_add_test(tests, main_stack_is_scanned_however_far_it_grows);
    tcase_add_loop_test(tests, thread_with_a_small_stack_can_collect, 0, ORIGINS);
    if (HAS_MAKECONTEXT) {
        tcase_add_test(tests, thread_may_first_meet_the_collector_on_a_coroutine);
        tcase_add_test(tests, collector_may_initialize_on_a_coroutine);
    }
}
