/* fibers.c - gleaner_add_stack() makes the used part of a parked stack a root. */
#include "tests/safety/holding.h"
#include "tests/support/system.h"

#include <gc/gleaner.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 128 * 1024, STACK_WORDS = STACK_BYTES / sizeof(void *) };

static void *saved_sp;
static ucontext_t scheduler, fiber;

static void **map_stack(void)
{
    void **stack =
        mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(stack, MAP_FAILED);
    return stack;
}

static void **add_stack(void *const *sp)
{
    void **stack = map_stack();
    ck_assert_int_eq(gleaner_add_stack(stack, STACK_BYTES, sp), GC_SUCCESS);
    return stack;
}

START_TEST(stack_is_scanned_from_the_saved_pointer_to_its_top)
{
    void **stack = add_stack(&saved_sp);
    void **used = stack + STACK_WORDS - WATCHED;
    saved_sp = used;
    fill_with_watched(used);
    assert_none_die();

    fill_with_watched(stack);
    assert_nearly_all_die(WATCHED);
    ck_assert_int_le(collect_and_count_deaths(), WATCHED);
}
END_TEST

START_TEST(saved_pointer_is_read_at_each_collection)
{
    void **stack = add_stack(&saved_sp);
    saved_sp = stack + 100;
    fill_with_watched(stack + 100);
    assert_none_die();
    saved_sp = stack + STACK_WORDS / 2;
    assert_nearly_all_die(WATCHED);
}
END_TEST

START_TEST(whole_stack_is_scanned_without_a_saved_pointer_inside_it)
{
    void **stack = add_stack(_i == 0 ? NULL : &saved_sp);
    void *outside[] = {NULL, NULL, stack - 1, stack + STACK_WORDS + 1};
    saved_sp = outside[_i];
    fill_with_watched(stack);
    fill_with_watched(stack + STACK_WORDS - WATCHED);
    assert_none_die();
    ck_assert_int_eq(gleaner_remove_stack(stack), GC_SUCCESS);
    assert_nearly_all_die(2 * WATCHED);
}
END_TEST

START_TEST(unused_part_of_a_stack_is_never_read)
{
    void **stack = add_stack(&saved_sp);
    saved_sp = stack + STACK_WORDS - WATCHED;
    ck_assert_int_eq(mprotect(stack, STACK_BYTES / 2, PROT_NONE), 0);
    fill_with_watched(saved_sp);
    assert_none_die();
}
END_TEST

START_TEST(removed_stack_may_be_unmapped)
{
    void **stack = add_stack(NULL);
    fill_with_watched(stack);
    assert_none_die();
    ck_assert_int_eq(gleaner_remove_stack(stack), GC_SUCCESS);
    ck_assert_int_eq(mprotect(stack, STACK_BYTES, PROT_NONE), 0);
    assert_nearly_all_die(WATCHED);
}
END_TEST

START_TEST(stack_is_added_once_and_removed_once)
{
    void **stack = map_stack();
    ck_assert_int_eq(gleaner_remove_stack(stack), GC_NOT_FOUND);
    ck_assert_int_eq(gleaner_add_stack(stack, STACK_BYTES, NULL), GC_SUCCESS);
    ck_assert_int_eq(gleaner_add_stack(stack, STACK_BYTES, NULL), GC_DUPLICATE);
    ck_assert_int_eq(gleaner_remove_stack(stack + 1), GC_NOT_FOUND);
    ck_assert_int_eq(gleaner_remove_stack(stack), GC_SUCCESS);
    ck_assert_int_eq(gleaner_remove_stack(stack), GC_NOT_FOUND);
    ck_assert_int_eq(gleaner_add_stack(stack, STACK_BYTES, NULL), GC_SUCCESS);
}
END_TEST

START_TEST(tens_of_thousands_of_stacks_come_and_go)
{
    enum { STACKS = 40000, WORDS = 32 };
    static void *(*stacks)[WORDS];
    int refused = 0;
    stacks = calloc(STACKS, sizeof *stacks);
    for (int i = 0; i < STACKS; i++) {
        refused += gleaner_add_stack(stacks[i], sizeof *stacks, NULL) != GC_SUCCESS;
        stacks[i][i % WORDS] = new_watched(16);
    }
    assert_none_die();
    for (int i = 0; i < STACKS; i += 2)
        refused += gleaner_remove_stack(stacks[i]) != GC_SUCCESS;
    ck_assert_int_eq(refused, 0);
    assert_nearly_all_die(STACKS / 2);
    ck_assert_int_le(collect_and_count_deaths(), STACKS / 2);
}
END_TEST

static void run_fiber(void **stack, void (*body)(void))
{
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    fiber.uc_link = &scheduler;
    makecontext(&fiber, body, 0);
    ck_assert_int_eq(swapcontext(&scheduler, &fiber), 0);
}

static NOINLINE void park(void)
{
    saved_sp = __builtin_frame_address(0);
    swapcontext(&fiber, &scheduler);
    saved_sp = NULL;
}

static void hold_while_parked(void)
{
    void *volatile held[WATCHED];
    fill_with_watched(held);
    park();
    assert_none_die();
    drop(held);
}

static void *resume_fiber(void *unused)
{
    swapcontext(&scheduler, &fiber);
    return unused;
}

START_TEST(parked_fiber_keeps_its_objects_and_may_resume_on_another_thread)
{
    run_fiber(add_stack(&saved_sp), hold_while_parked);
    assert_none_die();
    join_thread(_i, start_thread(_i, resume_fiber, NULL));
    assert_nearly_all_die(WATCHED);
}
END_TEST

static void hold_while_running(void)
{
    void *volatile held[WATCHED];
    fill_with_watched(held);
    hold_until_released();
    drop(held);
}

static void *run_with_stale_saved_pointer(void *unused)
{
    void **stack = add_stack(&saved_sp);
    saved_sp = stack + STACK_WORDS - 1;
    run_fiber(stack, hold_while_running);
    return unused;
}

START_TEST(running_fiber_is_scanned_below_its_stale_saved_pointer)
{
    GC_INIT();
    pthread_t thread = start_thread(_i, run_with_stale_saved_pointer, NULL);
    assert_held_until_thread_ends(_i, thread, WATCHED);
}
END_TEST

static void hold_in_handler(int signal_number)
{
    (void)signal_number;
    hold_parcel_on_stack(NULL);
}

static void hold_and_take_signal(void)
{
    void *volatile held[WATCHED];
    fill_with_watched(held);
    fill_with_watched(parcel);
    raise(SIGUSR1);
    drop(held);
}

static void *hold_on_three_stacks(void *unused)
{
    void *volatile held[WATCHED];
    struct sigaction action = {.sa_handler = hold_in_handler, .sa_flags = SA_ONSTACK};
    sigaction(SIGUSR1, &action, NULL);
    sigaltstack(&(stack_t){.ss_sp = map_stack(), .ss_size = STACK_BYTES}, NULL);
    fill_with_watched(held);
    run_fiber(add_stack(&saved_sp), hold_and_take_signal);
    drop(held);
    return unused;
}

START_TEST(signal_stack_over_a_fiber_keeps_all_three_stacks)
{
    GC_INIT();
    assert_held_until_thread_ends(_i, start_thread(_i, hold_on_three_stacks, NULL), 3 * WATCHED);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, stack_is_scanned_from_the_saved_pointer_to_its_top);
    tcase_add_test(tests, saved_pointer_is_read_at_each_collection);
    tcase_add_loop_test(tests, whole_stack_is_scanned_without_a_saved_pointer_inside_it, 0, 4);
    tcase_add_test(tests, unused_part_of_a_stack_is_never_read);
    tcase_add_test(tests, removed_stack_may_be_unmapped);
    tcase_add_test(tests, stack_is_added_once_and_removed_once);
    tcase_add_test(tests, tens_of_thousands_of_stacks_come_and_go);
    if (HAS_MAKECONTEXT) {
        tcase_add_loop_test(tests, parked_fiber_keeps_its_objects_and_may_resume_on_another_thread,
                            0, ORIGINS);
        tcase_add_loop_test(tests, running_fiber_is_scanned_below_its_stale_saved_pointer, 0,
                            ORIGINS);
        tcase_add_loop_test(tests, signal_stack_over_a_fiber_keeps_all_three_stacks, 0, ORIGINS);
    }
}
