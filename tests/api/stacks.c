/* stacks.c - stack bottoms, blocking regions and alternate signal stacks. */
#include "tests/api/support.h"

#include <atomic_ops.h>
#include <gc/gc_mark.h>
#include <poll.h>

/* The headers declare this only for compilers without inline assembly. */
void GC_noop1(GC_word word); /* NOLINT(readability-redundant-declaration) */

/* One other thread, which waits at each step for the main thread to let it go on. */
static AO_t steps_reached, steps_allowed;

static void wait_at_step(void)
{
    AO_t step = AO_fetch_and_add1_full(&steps_reached) + 1;
    while (AO_load_acquire(&steps_allowed) < step)
        poll(NULL, 0, 1);
}

static void await_step(AO_t step)
{
    AO_store_release(&steps_allowed, step - 1);
    while (AO_load_acquire(&steps_reached) < step)
        poll(NULL, 0, 1);
}

static void spawn(void *(*function)(void *))
{
    pthread_t thread;
    GC_init();
    ck_assert_int_eq(GC_pthread_create(&thread, NULL, function, NULL), 0);
}

static void assert_is_bottom_of_this_stack(const void *bottom)
{
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    ck_assert_uint_gt((uintptr_t)bottom, frame);
    ck_assert_uint_lt((uintptr_t)bottom, frame + MIB);
}

static void *check_given_base(struct GC_stack_base *base, void *result)
{
    assert_is_bottom_of_this_stack(base->mem_base);
    return result;
}

static void *check_stack_bottoms(void *unused)
{
    struct GC_stack_base base = {0};
    ck_assert_int_eq(GC_get_stack_base(&base), GC_SUCCESS);
    assert_is_bottom_of_this_stack(base.mem_base);

    base.mem_base = NULL;
    ck_assert_ptr_nonnull(GC_get_my_stackbottom(&base));
    assert_is_bottom_of_this_stack(base.mem_base);
    ck_assert_ptr_eq(GC_call_with_stack_base(check_given_base, &base), &base);
    return unused;
}

START_TEST(each_thread_learns_the_bottom_of_its_own_stack)
{
    pthread_t thread;
    GC_init();
    assert_is_bottom_of_this_stack(GC_stackbottom);
    check_stack_bottoms(NULL);
    ck_assert_int_eq(GC_pthread_create(&thread, NULL, check_stack_bottoms, NULL), 0);
    ck_assert_int_eq(GC_pthread_join(thread, NULL), 0);
}
END_TEST

static void *set_own_bottom(void *base)
{
    GC_set_stackbottom(NULL, base);
    return NULL;
}

static void *collect_above(struct GC_stack_base *base, void *unused)
{
    GC_call_with_alloc_lock(set_own_bottom, base);
    struct GC_stack_base stored;
    GC_get_my_stackbottom(&stored);
    ck_assert_ptr_eq(stored.mem_base, base->mem_base);
#ifdef PEER_LIBGC
    assert_watched_die();
#else
    assert_watched_live(); /* a bottom that is declared too near loses nothing */
#endif
    return unused;
}

static void *hold_then_move_the_bottom(void *unused)
{
    void *volatile slots[WATCHED];
    struct GC_stack_base original;
    fill_with_watched(slots);
    assert_watched_live();
    GC_get_my_stackbottom(&original);
    GC_call_with_stack_base(collect_above, NULL);
    GC_call_with_alloc_lock(set_own_bottom, &original);
    GC_reachable_here(slots);
    return unused;
}

/* Loop test: on the main thread, then on another. */
START_TEST(a_stack_bottom_can_be_moved_within_the_stack)
{
    GC_init();
    if (_i == 0) {
        hold_then_move_the_bottom(NULL);
    } else {
        pthread_t thread;
        ck_assert_int_eq(GC_pthread_create(&thread, NULL, hold_then_move_the_bottom, NULL), 0);
        ck_assert_int_eq(GC_pthread_join(thread, NULL), 0);
    }
}
END_TEST

/* Loop test: by the variable, then by the call. */
START_TEST(stack_bottom_set_before_initialization_is_kept)
{
    struct GC_stack_base base = {__builtin_frame_address(0)};
    if (_i == 0)
        GC_stackbottom = base.mem_base;
    else
        GC_set_stackbottom(NULL, &base);
    GC_init();

    struct GC_stack_base stored;
    GC_get_my_stackbottom(&stored);
    ck_assert_ptr_eq(stored.mem_base, base.mem_base);
    ck_assert_ptr_eq(GC_stackbottom, base.mem_base);
}
END_TEST

static void *identity(void *argument)
{
    return argument;
}

static void *reactivate(void *argument)
{
    return GC_call_with_gc_active(identity, argument);
}

START_TEST(wrappers_pass_the_argument_and_the_result)
{
    int value;
    GC_init();
    ck_assert_ptr_eq(GC_do_blocking(identity, &value), &value);
    ck_assert_ptr_eq(GC_do_blocking(reactivate, &value), &value);
    ck_assert_ptr_eq(GC_call_with_gc_active(identity, &value), &value);
    ck_assert_ptr_eq(GC_clear_stack(&value), &value);
    ck_assert_ptr_null(GC_clear_stack(NULL));
}
END_TEST

static void *wait_inactive(void *unused)
{
    wait_at_step();
    return unused;
}

static void *hold_then_block(void *unused)
{
    void *volatile slots[WATCHED];
    fill_with_watched(slots);
    GC_do_blocking(wait_inactive, NULL);
    clear_slots(slots);
    wipe_stack();
    wait_at_step();
    return unused;
}

START_TEST(blocked_thread_holds_what_its_active_frames_hold)
{
    spawn(hold_then_block);
    await_step(1);
    assert_watched_live();
    await_step(2);
    assert_watched_die();
}
END_TEST

static void **handed_over;

static void *hold_handed_over(void *unused)
{
    void *volatile slots[WATCHED];
    for (int i = 0; i < WATCHED; i++)
        slots[i] = handed_over[i];
    wait_at_step();
    GC_reachable_here(slots);
    return unused;
}

static void *block_then_hold(void *unused)
{
    return GC_do_blocking(hold_handed_over, unused);
}

START_TEST(inactive_frames_are_not_roots)
{
    handed_over = new_unscanned_watched();
    spawn(block_then_hold);
    await_step(1);
    assert_watched_die();
}
END_TEST

static int sleep_result;

static void *sleep_inactive(void *pipe_end)
{
    AO_fetch_and_add1_full(&steps_reached);
    sleep_result = poll(&(struct pollfd){.fd = *(int *)pipe_end, .events = POLLIN}, 1, -1);
    return NULL;
}

static void *block_in_poll(void *pipe_end)
{
    return GC_do_blocking(sleep_inactive, pipe_end);
}

START_TEST(blocked_thread_is_not_interrupted)
{
    int ends[2];
    pthread_t thread;
    GC_init();
    ck_assert_int_eq(pipe(ends), 0);
    ck_assert_int_eq(GC_pthread_create(&thread, NULL, block_in_poll, &ends[0]), 0);
    await_step(1);
    for (int i = 0; i < 10; i++) {
        usleep(1000);
        GC_gcollect();
    }
    close(ends[1]);
    ck_assert_int_eq(GC_pthread_join(thread, NULL), 0);
    ck_assert_int_eq(sleep_result, 1);
}
END_TEST

enum { LEVELS = 4 };

static void *hold_a_share(void *levels_left);

static void *become_active(void *levels_left)
{
    if (levels_left == NULL)
        return wait_inactive(NULL);
    return GC_call_with_gc_active(hold_a_share, levels_left);
}

static void *hold_a_share(void *levels_left)
{
    void *volatile slots[WATCHED / LEVELS];
    for (int i = 0; i < COUNT_OF(slots); i++)
        slots[i] = new_watched(40);
    collect();
    GC_do_blocking(become_active, (void *)((intptr_t)levels_left - 1));
    GC_reachable_here(slots);
    return NULL;
}

static void *nest(void *unused)
{
    GC_do_blocking(become_active, (void *)LEVELS);
    wipe_stack();
    wait_at_step();
    return unused;
}

/* Guile nests the two calls like this. */
START_TEST(every_active_level_of_a_nest_is_a_root)
{
    spawn(nest);
    await_step(1);
    assert_watched_live();
    await_step(2);
    assert_watched_die();
}
END_TEST

static void hold_in_handler(int signal)
{
    (void)signal;
    hold_handed_over(NULL);
}

static void *run_on_alternate_stack(void *unused)
{
    pthread_attr_t attributes;
    void *stack;
    size_t stack_bytes;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &stack, &stack_bytes);
    pthread_attr_destroy(&attributes);

    stack_t alternate = {.ss_sp = new_unscanned(256 * KIB), .ss_size = 256 * KIB};
    sigaltstack(&alternate, NULL);
    GC_register_altstack(stack, stack_bytes, alternate.ss_sp, alternate.ss_size);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = hold_in_handler, .sa_flags = SA_ONSTACK},
              NULL);
    pthread_kill(pthread_self(), SIGUSR1);
    wait_at_step();
    return unused;
}

START_TEST(registered_alternate_stack_is_a_root_while_in_use)
{
    handed_over = new_unscanned_watched();
    spawn(run_on_alternate_stack);
    await_step(1);
    assert_watched_live();
    await_step(2);
    assert_watched_die();
}
END_TEST

static OWN_FRAME void hold_until_the_end(int depth, bool by_call)
{
    void *object = new_watched(40);
    if (depth > 1)
        hold_until_the_end(depth - 1, by_call);
    else
        assert_watched_live();

    if (by_call)
        GC_noop1((GC_word)object);
    else
        GC_reachable_here(object);
}

/* Loop test: by GC_reachable_here, then by GC_noop1. */
START_TEST(object_lives_up_to_the_point_where_it_is_declared_reachable)
{
    hold_until_the_end(WATCHED, _i);
    assert_watched_die();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, each_thread_learns_the_bottom_of_its_own_stack);
    tcase_add_loop_test(tests, a_stack_bottom_can_be_moved_within_the_stack, 0, 2);
    tcase_add_loop_test(tests, stack_bottom_set_before_initialization_is_kept, 0, 2);
    tcase_add_test(tests, wrappers_pass_the_argument_and_the_result);
    tcase_add_test(tests, blocked_thread_holds_what_its_active_frames_hold);
    tcase_add_test(tests, inactive_frames_are_not_roots);
    tcase_add_test(tests, blocked_thread_is_not_interrupted);
    tcase_add_test(tests, every_active_level_of_a_nest_is_a_root);
    tcase_add_test(tests, registered_alternate_stack_is_a_root_while_in_use);
    tcase_add_loop_test(tests, object_lives_up_to_the_point_where_it_is_declared_reachable, 0, 2);
}
