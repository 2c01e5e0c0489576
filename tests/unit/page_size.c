/* page_size.c - the choice of page size, on simulated machines. */
#include "src/heap/page_size.h"
#include "tests/support/suite.h"

#define QUICK_HUGE (100 * MICROSECOND)
#define QUICK_ORDINARY MILLISECOND
#define SLOW (7 * MILLISECOND)

enum { SAMPLES = 100 };

static struct page_costs costs = USUAL_PAGE_COSTS;

/* How many of the samples are taken with huge pages. */
static int huge_samples(struct page_costs machine)
{
    int count = 0;
    for (int i = 0; i < SAMPLES; i++) {
        bool huge = page_costs_favour_huge(costs);
        costs = page_costs_after(costs, huge ? machine.huge : machine.ordinary);
        count += huge;
    }
    return count;
}

START_TEST(quick_huge_pages_are_always_used)
{
    ck_assert_int_eq(huge_samples((struct page_costs){QUICK_HUGE, QUICK_ORDINARY}), SAMPLES);
}
END_TEST

START_TEST(slow_huge_pages_are_rarely_tried)
{
    ck_assert_int_le(huge_samples((struct page_costs){SLOW, QUICK_ORDINARY}), SAMPLES / 20);
}
END_TEST

START_TEST(huge_pages_are_mostly_used_where_all_memory_is_slow)
{
    ck_assert_int_ge(huge_samples((struct page_costs){SLOW, SLOW}), SAMPLES * 3 / 4);
}
END_TEST

START_TEST(huge_pages_return_once_they_are_quick_again)
{
    huge_samples((struct page_costs){SLOW, QUICK_ORDINARY});
    ck_assert_int_ge(huge_samples((struct page_costs){QUICK_HUGE, QUICK_ORDINARY}), SAMPLES / 3);
    ck_assert(page_costs_favour_huge(costs));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, quick_huge_pages_are_always_used);
    tcase_add_test(tests, slow_huge_pages_are_rarely_tried);
    tcase_add_test(tests, huge_pages_are_mostly_used_where_all_memory_is_slow);
    tcase_add_test(tests, huge_pages_return_once_they_are_quick_again);
}
