/* pacer.c - the pacer on simulated programs, with no heap.  The bounds leave room for tuning. */
#include "src/collect/pacer.h"
#include "tests/support/suite.h"
#include "tests/unit/fixture.h"

#define GIB (KIB * MIB)

struct program {
    struct pacer_input input;
    size_t collections, marked, peak;
};

static struct pacer_input with_live(size_t bytes)
{
    return (struct pacer_input){.live_with_pointers = bytes, .divisor = 3, .limit = SIZE_MAX};
}

/* Allocates this much, and keeps this percentage of it. */
static void allocate(struct program *program, size_t bytes, size_t percent_kept)
{
    struct pacer_input *input = &program->input;
    while (bytes > 0) {
        struct pacer_plan plan = pacer_plan(*input);
        size_t spent = min_size(plan.budget, bytes);
        expect(spent > 0, "the budget is zero");
        bytes -= spent;
        program->peak = max_size(program->peak, input->live_with_pointers + spent);
        input->live_with_pointers += spent * percent_kept / 100;
        input->previous_goal = plan.goal;
        program->marked += input->live_with_pointers;
        program->collections++;
    }
}

START_TEST(small_program_collects_seldom_and_stays_small)
{
    struct program program = {.input = with_live(10 * KIB)};
    allocate(&program, GIB, 0);
    ck_assert_uint_le(program.collections, GIB / PACER_LEAST_BUDGET);
    ck_assert_uint_le(program.peak, 3 * PACER_LEAST_BUDGET);
}
END_TEST

/* _i takes the live data from 16 MiB to 1 TiB. */
START_TEST(steady_program_pays_a_bounded_price_in_time_and_memory)
{
    size_t live = 16 * MIB << 4 * _i, allocated = 100 * live;
    struct program program = {.input = with_live(live)};
    allocate(&program, allocated, 0);
    ck_assert_uint_le(program.marked, 3 * allocated);
    ck_assert_uint_le(program.peak, live * 5 / 2);
}
END_TEST

START_TEST(growing_program_is_marked_only_a_few_times_over)
{
    struct program program = {.input = with_live(0)};
    allocate(&program, 64 * GIB, 100);
    ck_assert_uint_le(program.marked, 5 * (64 * GIB));
    ck_assert_uint_ge(program.collections, 8);
}
END_TEST

START_TEST(memory_of_a_spike_is_used_for_a_while_and_then_let_go)
{
    struct program program = {.input = with_live(0)};
    allocate(&program, GIB, 100);
    program.input.live_with_pointers = 20 * MIB;
    size_t usual = pacer_plan(with_live(20 * MIB)).goal, first = pacer_plan(program.input).goal;
    ck_assert_uint_gt(first, usual);
    ck_assert_uint_le(first, 3 * usual);
    allocate(&program, 2 * GIB, 0);
    ck_assert_uint_le(pacer_plan(program.input).goal, usual + usual / 16);
}
END_TEST

START_TEST(collections_come_closer_together_as_the_limit_nears)
{
    size_t limit = GIB, collections = 0;
    for (size_t percent = 65; percent <= 95; percent += 10) {
        struct program program = {.input = with_live(limit / 100 * percent)};
        program.input.limit = limit;
        allocate(&program, 20 * GIB, 0);
        ck_assert_uint_le(program.peak, limit);
        ck_assert_uint_gt(program.peak, (program.input.live_with_pointers + limit) / 2);
        ck_assert_uint_gt(program.collections, collections);
        collections = program.collections;
    }
}
END_TEST

START_TEST(program_that_outgrows_its_limit_does_not_thrash)
{
    struct program program = {.input = with_live(0)};
    program.input.limit = 64 * MIB;
    allocate(&program, GIB, 100);
    ck_assert_uint_le(program.marked, 64 * GIB);
}
END_TEST

START_TEST(budget_follows_the_work_of_a_collection)
{
    struct pacer_input usual = with_live(GIB), pointer_free = with_live(0);
    struct pacer_input with_roots = usual, thrifty = usual;
    pointer_free.live_pointer_free = GIB;
    with_roots.roots = GIB;
    thrifty.divisor *= 4;
    size_t budget = pacer_plan(usual).budget;
    ck_assert_uint_lt(pacer_plan(pointer_free).budget, budget);
    ck_assert_uint_gt(pacer_plan(pointer_free).budget, pacer_plan(with_live(0)).budget);
    ck_assert_uint_gt(pacer_plan(with_roots).budget, budget);
    ck_assert_uint_lt(pacer_plan(thrifty).budget, budget / 2);
}
END_TEST

START_TEST(wishes_of_the_client_yield_only_to_the_limit)
{
    struct pacer_input promised = with_live(MIB), patient = with_live(MIB);
    promised.promised_heap = patient.least_budget = GIB;
    ck_assert_uint_eq(pacer_plan(promised).goal, GIB);
    ck_assert_uint_eq(pacer_plan(patient).budget, GIB);
    promised.limit = patient.limit = 100 * MIB;
    ck_assert_uint_le(pacer_plan(promised).goal, 100 * MIB);
    ck_assert_uint_le(pacer_plan(patient).goal, 100 * MIB);
}
END_TEST

static size_t random_size(void)
{
    return random_below((size_t)1 << random_below(44));
}

START_TEST(only_many_busy_cpus_raise_the_budget)
{
    struct pacer_input input = with_live(0);
    input.busy_cpus = 4;
    ck_assert_uint_eq(pacer_plan(input).budget, PACER_LEAST_BUDGET);
    input.busy_cpus = 64;
    ck_assert_uint_eq(pacer_plan(input).budget, 64 * MIB);
    input.limit = 32 * MIB;
    ck_assert_uint_le(pacer_plan(input).goal, input.limit);
}
END_TEST

START_TEST(higher_goal_is_reached_in_a_few_steps)
{
    struct pacer_input input = with_live(100 * MIB);
    size_t whole = pacer_plan(input).goal;
    input.previous_goal = 100 * MIB;
    ck_assert_uint_lt(pacer_plan(input).goal, whole - 10 * MIB);
    for (int i = 0; i < 6; i++)
        input.previous_goal = pacer_plan(input).goal;
    ck_assert_uint_gt(input.previous_goal, whole - MIB);
}
END_TEST

START_TEST(any_input_gives_a_budget_and_a_goal_that_add_up)
{
    seed_random(1);
    for (int i = 0; i < 100000; i++) {
        struct pacer_input input = with_live(random_size());
        input.live_pointer_free = random_size();
        input.roots = random_size();
        input.divisor = random_size();
        input.least_budget = random_below(8) ? random_size() : SIZE_MAX;
        input.promised_heap = random_size();
        input.previous_goal = random_size();
        input.limit = random_below(2) ? random_size() : SIZE_MAX;
        struct pacer_plan plan = pacer_plan(input);
        size_t live = input.live_with_pointers + input.live_pointer_free;
        expect(plan.budget > 0 && plan.goal > live && plan.goal - live == plan.budget, "case %d",
               i);
        expect(input.limit < SIZE_MAX || plan.budget >= PACER_LEAST_BUDGET, "case %d is tight", i);
    }
}
END_TEST

START_TEST(only_much_stranded_memory_lowers_the_budget_and_by_half_at_most)
{
    struct pacer_input input = with_live(100 * MIB);
    size_t whole = pacer_plan(input).budget;
    input.stranded = whole;
    ck_assert_uint_eq(pacer_plan(input).budget, whole);
    input.stranded = GIB;
    ck_assert_uint_eq(pacer_plan(input).budget, whole - whole / 2);
}
END_TEST

START_TEST(objects_that_await_finalizers_lower_the_floor_to_a_megabyte)
{
    struct pacer_input input = with_live(0);
    input.awaiting_finalizers = MIB;
    ck_assert_uint_eq(pacer_plan(input).budget, PACER_LEAST_BUDGET - MIB);
    input.awaiting_finalizers = GIB;
    ck_assert_uint_eq(pacer_plan(input).budget, MIB);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, small_program_collects_seldom_and_stays_small);
    tcase_add_loop_test(tests, steady_program_pays_a_bounded_price_in_time_and_memory, 0, 5);
    tcase_add_test(tests, growing_program_is_marked_only_a_few_times_over);
    tcase_add_test(tests, memory_of_a_spike_is_used_for_a_while_and_then_let_go);
    tcase_add_test(tests, collections_come_closer_together_as_the_limit_nears);
    tcase_add_test(tests, program_that_outgrows_its_limit_does_not_thrash);
    tcase_add_test(tests, budget_follows_the_work_of_a_collection);
    tcase_add_test(tests, wishes_of_the_client_yield_only_to_the_limit);
    tcase_add_test(tests, only_many_busy_cpus_raise_the_budget);
    tcase_add_test(tests, higher_goal_is_reached_in_a_few_steps);
    tcase_add_test(tests, any_input_gives_a_budget_and_a_goal_that_add_up);
    tcase_add_test(tests, only_much_stranded_memory_lowers_the_budget_and_by_half_at_most);
    tcase_add_test(tests, objects_that_await_finalizers_lower_the_floor_to_a_megabyte);
}
