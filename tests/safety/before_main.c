/* before_main.c - the collector serves a program's constructors and exit handlers. */
#include "tests/safety/holding.h"
#include "tests/safety/list.h"

#include <stdlib.h>

enum { CELLS = 10000 };

static void *volatile constructed[WATCHED];

__attribute__((constructor)) static void allocate_before_main(void)
{
    fill_with_watched(constructed);
    GC_gcollect();
}

START_TEST(objects_from_a_constructor_live_while_they_are_held)
{
    void *volatile held[WATCHED];
    fill_with_watched(held);
    assert_none_die();
    drop(held);
    drop(constructed);
    assert_nearly_all_die(2 * WATCHED);
}
END_TEST

static void allocate_at_exit(void)
{
    struct cell *list = new_list(CELLS);
    int deaths = collect_and_count_deaths();
    churn(8 * MIB);
    if (deaths > 0 || !list_is_intact(list, CELLS))
        _exit(EXIT_FAILURE);
}

START_TEST(program_may_allocate_and_exit_while_another_thread_collects)
{
    atexit(allocate_at_exit);
    start_collecting();
    exit(EXIT_SUCCESS);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, objects_from_a_constructor_live_while_they_are_held);
    tcase_add_test(tests, program_may_allocate_and_exit_while_another_thread_collects);
}
