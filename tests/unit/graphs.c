/* graphs.c - on random graphs the marker marks what the reference marker reaches, and no more.
 * Throughout, _i is the seed. */
#include "platform/process.h"
#include "tests/support/suite.h"
#include "tests/unit/random_graph.h"

enum { SEEDS = 6, ROUNDS = 5 };

static void compare_on_random_graphs(int seed, unsigned markers, bool overflowing)
{
    static const size_t small_stacks[] = {1, 2, 7, 16};
    graph_start(seed + SEEDS * (2 * markers + overflowing));
    GC_all_interior_pointers = seed % 3 != 2;
    start_helpers(markers - 1, FOREVER);

    size_t overflows = 0;
    for (int round = 0; round < ROUNDS; round++) {
        if (overflowing)
            mark_limit_stacks(small_stacks[random_below(COUNT_OF(small_stacks))]);
        graph_change(MAX_NODES * (size_t)(round + 1) / ROUNDS);
        if (random_below(4) == 0)
            graph_give_up_marking(random_below(200));
        size_t nodes = graph.count;
        struct verdict verdict = graph_collect();
        ck_assert_msg(verdict.lost == 0 && verdict.retained == 0,
                      "round %d lost %zu objects and retained %zu", round, verdict.lost,
                      verdict.retained);
        ck_assert_msg(verdict.kept > 0 && verdict.dropped > 0, "round %d proves nothing", round);
        ck_assert_uint_eq(verdict.kept + verdict.dropped, nodes);
        ck_assert_uint_eq(graph.count, verdict.kept);
        overflows += verdict.overflows;
    }
    ck_assert_int_eq(overflows > 0, overflowing);
}

START_TEST(one_marker_agrees_with_the_reference)
{
    compare_on_random_graphs(_i, 1, false);
}
END_TEST

START_TEST(one_marker_agrees_despite_overflow)
{
    compare_on_random_graphs(_i, 1, true);
}
END_TEST

START_TEST(three_markers_agree_with_the_reference)
{
    compare_on_random_graphs(_i, 3, false);
}
END_TEST

START_TEST(three_markers_agree_despite_overflow)
{
    compare_on_random_graphs(_i, 3, true);
}
END_TEST

START_TEST(eight_markers_agree_with_the_reference)
{
    compare_on_random_graphs(_i, 8, false);
}
END_TEST

START_TEST(eight_markers_agree_despite_overflow)
{
    compare_on_random_graphs(_i, 8, true);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, one_marker_agrees_with_the_reference, 0, SEEDS);
    tcase_add_loop_test(tests, one_marker_agrees_despite_overflow, 0, SEEDS);
    tcase_add_loop_test(tests, three_markers_agree_with_the_reference, 0, SEEDS);
    tcase_add_loop_test(tests, three_markers_agree_despite_overflow, 0, SEEDS);
    tcase_add_loop_test(tests, eight_markers_agree_with_the_reference, 0, SEEDS);
    tcase_add_loop_test(tests, eight_markers_agree_despite_overflow, 0, SEEDS);
}
