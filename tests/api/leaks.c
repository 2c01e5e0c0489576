/* leaks.c - find-leak mode. */
#include "tests/api/support.h"

#include <gc/gc_inline.h>
#include <gc/gc_mark.h>

static void *volatile slots[WATCHED];

static OWN_FRAME void allocate_in(const char *file)
{
    for (int i = 0; i < WATCHED; i++)
        slots[i] = GC_debug_malloc(40, file, 7);
}

static void leak_in(const char *file)
{
    allocate_in(file);
    clear_slots(slots);
    wipe_stack();
}

static void start_finding_leaks(void)
{
    GC_set_find_leak(1);
    GC_init();
    capture(STDERR_FILENO);
}

static bool reports_leak_in(const char *report, const char *file)
{
    return strcasestr(report, "leak") != NULL && strstr(report, file) != NULL;
}

START_TEST(garbage_is_not_reported_by_default)
{
    capture(STDERR_FILENO);
    leak_in("lost.c");
    collect();
    ck_assert_str_eq(captured(STDERR_FILENO), "");
}
END_TEST

START_TEST(lost_objects_are_reported_and_reachable_ones_are_not)
{
    start_finding_leaks();
    leak_in("lost.c");
    allocate_in("held.c");
    collect();
    ck_assert(reports_leak_in(captured(STDERR_FILENO), "lost.c"));
    ck_assert(!reports_leak_in(captured(STDERR_FILENO), "held.c"));
}
END_TEST

START_TEST(freed_objects_are_not_reported)
{
    start_finding_leaks();
    allocate_in("freed.c");
    for (int i = 0; i < WATCHED; i++) {
        GC_debug_free(slots[i]);
        GC_free(GC_malloc(8 * i));
    }
    clear_slots(slots);
    collect();
    ck_assert_str_eq(captured(STDERR_FILENO), "");
}
END_TEST

START_TEST(objects_without_a_debug_header_are_reported_too)
{
    start_finding_leaks();
    for (int i = 0; i < FEW; i++)
        GC_reachable_here(GC_malloc_atomic(40));
    collect();
    ck_assert_ptr_nonnull(strcasestr(captured(STDERR_FILENO), "leak"));
}
END_TEST

START_TEST(leak_is_reported_once)
{
    start_finding_leaks();
    leak_in("lost.c");
    for (int i = 0; i < 10; i++)
        collect();
    capture(STDERR_FILENO);
    collect();
    ck_assert_str_eq(captured(STDERR_FILENO), "");
}
END_TEST

static void describe(void *object, char *description)
{
    (void)object;
    (void)snprintf(description, GC_TYPE_DESCR_LEN, "a widget");
}

START_TEST(report_uses_the_description_of_the_kind)
{
    start_finding_leaks();
    GC_register_describe_type_fn(GC_I_NORMAL, describe);
    leak_in("lost.c");
    collect();
    ck_assert_ptr_nonnull(strstr(captured(STDERR_FILENO), "a widget"));
}
END_TEST

START_TEST(finalizers_and_links_are_off)
{
    start_finding_leaks();
    void **link = new_unscanned(WORD);
    ck_assert_int_eq(GC_general_register_disappearing_link(link, GC_malloc(8)), GC_UNIMPLEMENTED);
    new_unscanned_watched();
    ck_assert_int_eq(collect_and_count_deaths(), 0);
}
END_TEST

static void leak_and_exit(void)
{
    GC_init();
    leak_in("lost.c");
}

/* Loop test: the mode comes from the call, then from the environment. */
START_TEST(exit_looks_for_leaks)
{
    if (_i == 0)
        GC_set_find_leak(1);
    else
        setenv("GC_FIND_LEAK", "1", 1);
    struct outcome outcome = run_in_child(leak_and_exit);
    ck_assert_int_eq(outcome.exit_code, 0);
    ck_assert(reports_leak_in(outcome.err, "lost.c"));
}
END_TEST

static void overrun_and_collect(void)
{
    allocate_in("overrun.c");
    ((volatile char *)slots[0])[40] ^= 1;
    collect();
}

START_TEST(abort_on_leak_stops_at_a_leak_or_an_overwrite_only)
{
    setenv("GC_ABORT_ON_LEAK", "1", 1);
    ck_assert_int_eq(run_in_child(leak_and_exit).exit_code, 0);
    ck_assert_int_eq(run_in_child(overrun_and_collect).signal, SIGABRT);

    setenv("GC_FIND_LEAK", "1", 1);
    ck_assert_int_eq(run_in_child(GC_gcollect).exit_code, 0);
    struct outcome outcome = run_in_child(leak_and_exit);
    ck_assert_int_eq(outcome.signal, SIGABRT);
    ck_assert(reports_leak_in(outcome.err, "lost.c"));
}
END_TEST

/* Loop test: the freed objects are left alone, then written to. */
START_TEST(delayed_free_catches_a_write_after_free)
{
    setenv("GC_FINDLEAK_DELAY_FREE", "1", 1);
    start_finding_leaks();
    allocate_in("freed.c");
    for (int i = 0; i < WATCHED; i++) {
        GC_debug_free(slots[i]);
        if (_i)
            *(volatile char *)slots[i] ^= 1;
    }
    clear_slots(slots);
    collect();
    if (_i)
        ck_assert_ptr_nonnull(strcasestr(captured(STDERR_FILENO), "smash"));
    else
        ck_assert_str_eq(captured(STDERR_FILENO), "");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, garbage_is_not_reported_by_default);
    tcase_add_test(tests, lost_objects_are_reported_and_reachable_ones_are_not);
    tcase_add_test(tests, freed_objects_are_not_reported);
    tcase_add_test(tests, objects_without_a_debug_header_are_reported_too);
    tcase_add_test(tests, leak_is_reported_once);
    tcase_add_test(tests, report_uses_the_description_of_the_kind);
    tcase_add_test(tests, finalizers_and_links_are_off);
    tcase_add_loop_test(tests, exit_looks_for_leaks, 0, 2);
    tcase_add_test(tests, abort_on_leak_stops_at_a_leak_or_an_overwrite_only);
    tcase_add_loop_test(tests, delayed_free_catches_a_write_after_free, 0, 2);
}
