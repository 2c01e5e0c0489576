/* roots.c - static data, registered and excluded ranges, and roots that the client pushes. */
#include "tests/api/support.h"
#include "tests/support/system.h"

#include <gc/gc_mark.h>

static void *volatile statics[WATCHED];

static void exclude_statics(void)
{
    GC_exclude_static_roots((void *)statics, (void *)(statics + WATCHED));
}

/* A writable word in the C library's own data, which nothing here uses. */
static void **library_word(void)
{
    void **word = dlsym(GC_dlopen("libc.so.6", RTLD_NOW), "optarg");
    ck_assert_ptr_nonnull(word);
    return word;
}

START_TEST(unregistered_memory_is_not_a_root)
{
    new_unscanned_watched();
    assert_watched_die();
}
END_TEST

START_TEST(added_range_is_a_root_until_removed)
{
    void **slots = new_unscanned_watched();
    GC_add_roots(slots, slots + WATCHED);
    assert_watched_live();
    GC_remove_roots(slots, slots + WATCHED);
    assert_watched_die();
}
END_TEST

START_TEST(added_range_ends_where_it_says)
{
    void **slots = new_unscanned_watched();
    GC_add_roots(slots, slots);
    GC_add_roots(slots, slots + WATCHED / 2);
    int deaths = collect_and_count_deaths();
    ck_assert_int_le(deaths, WATCHED / 2);
    ck_assert_int_ge(deaths, WATCHED / 2 - FEW);
}
END_TEST

START_TEST(unaligned_range_covers_the_whole_words_inside)
{
    void **slots = new_unscanned((WATCHED + 2) * WORD);
    GC_add_roots((char *)slots + 3, (char *)(slots + WATCHED + 1) + 3);
    fill_with_watched(slots + 1);
    assert_watched_live();
}
END_TEST

START_TEST(removal_takes_only_ranges_that_lie_wholly_inside)
{
    void **slots = new_unscanned_watched();
    GC_add_roots(slots, slots + WATCHED);
    GC_remove_roots(slots + 1, slots + WATCHED);
    GC_remove_roots(slots, slots + WATCHED - 1);
    assert_watched_live();
    GC_remove_roots(slots - 1, slots + WATCHED + 1);
    assert_watched_die();
}
END_TEST

START_TEST(repeated_and_overlapping_ranges_go_with_one_removal)
{
    void **slots = new_unscanned_watched();
    GC_add_roots(slots, slots + 10);
    GC_add_roots(slots, slots + WATCHED / 2);
    GC_add_roots(slots, slots + 10);
    GC_add_roots(slots + 20, slots + WATCHED);
    assert_watched_live();
    GC_remove_roots(slots, slots + WATCHED);
    assert_watched_die();
}
END_TEST

/* Guile adds a range for each compiled file that it loads. */
START_TEST(many_ranges_are_all_roots)
{
    enum { STRIDE = 10 };
    void **words = new_unscanned(WATCHED * STRIDE * WORD);
    for (int i = 0; i < WATCHED * STRIDE; i += 2)
        GC_add_roots(words + i, words + i + 1);
    for (int i = 0; i < WATCHED; i++)
        words[i * STRIDE] = new_watched(40);
    assert_watched_live();
    GC_remove_roots(words, words + WATCHED * STRIDE);
    assert_watched_die();
}
END_TEST

START_TEST(clearing_drops_added_ranges)
{
    void **slots = new_unscanned_watched();
    GC_add_roots(slots, slots + WATCHED);
    GC_clear_roots();
    assert_watched_die();
}
END_TEST

START_TEST(static_data_is_found_again_after_clearing)
{
    fill_with_watched(statics);
    GC_clear_roots();
    assert_watched_live();
}
END_TEST

START_TEST(excluded_static_data_is_not_a_root)
{
    fill_with_watched(statics);
    assert_watched_live();
    exclude_statics();
    assert_watched_die();
}
END_TEST

START_TEST(exclusion_cuts_a_hole_in_an_added_range)
{
    void **slots = new_unscanned_watched();
    GC_add_roots(slots, slots + WATCHED);
    GC_exclude_static_roots(slots + WATCHED / 4, slots + WATCHED * 3 / 4);
    int deaths = collect_and_count_deaths();
    ck_assert_int_le(deaths, WATCHED / 2);
    ck_assert_int_ge(deaths, WATCHED / 2 - FEW);
}
END_TEST

START_TEST(clearing_the_exclusions_restores_the_roots)
{
    exclude_statics();
    GC_clear_exclusion_table();
    fill_with_watched(statics);
    assert_watched_live();
}
END_TEST

START_TEST(library_data_is_a_root_unless_turned_off)
{
    GC_init();
    hold_watched_in(library_word());
    assert_watched_live();
    GC_set_no_dls(1);
    assert_watched_die();
}
END_TEST

static void *rejected_word;
static bool rejected_by_name;

static int reject_one_section(const char *name, void *start, size_t bytes)
{
    if ((uintptr_t)rejected_word - (uintptr_t)start >= bytes)
        return 1;
    rejected_by_name = strstr(name, ON_GLIBC ? "libc.so" : "musl") != NULL;
    return 0;
}

START_TEST(filter_chooses_the_library_data_to_scan)
{
    GC_init();
    void **word = library_word();
    hold_watched_in(word);
    GC_register_has_static_roots_callback(reject_one_section);
    assert_watched_live();
    rejected_word = word;
    assert_watched_die();
    ck_assert(rejected_by_name);
}
END_TEST

START_TEST(only_discovered_roots_are_temporary)
{
    void **slots = new_unscanned(WORD);
    GC_init();
    GC_add_roots(slots, slots + 1);
    GC_gcollect();
    ck_assert(GC_is_tmp_root(library_word()));
    ck_assert(!GC_is_tmp_root(slots));
    ck_assert(!GC_is_tmp_root(GC_malloc(8)));
}
END_TEST

START_TEST(dlopen_reports_failure_and_leaves_collection_enabled)
{
    GC_init();
    ck_assert_ptr_null(GC_dlopen("/nonexistent/library.so", RTLD_NOW));
    ck_assert_ptr_nonnull(dlerror());
    ck_assert(!GC_is_disabled());
}
END_TEST

static void push_unconditionally(void *start, void *end)
{
    GC_push_conditional(start, end, 1);
}

static void push_unaligned(void *start, void *end)
{
    GC_push_all((char *)start - 3, (char *)end + 3);
}

static void push_word_by_word(void *start, void *end)
{
    for (void **word = start; word < (void **)end; word++)
        GC_push_all(word, word + 1);
}

static void push_a_passing_copy(void *start, void *end)
{
    void *copy[WATCHED];
    size_t bytes = (size_t)((char *)end - (char *)start);
    memcpy(copy, start, bytes);
    GC_push_all_eager(copy, (char *)copy + bytes);
    explicit_bzero(copy, bytes);
}

static void (*const pushers[])(void *, void *) = {
    GC_push_all,    GC_push_all_eager, push_unconditionally,
    push_unaligned, push_word_by_word, push_a_passing_copy,
};

static void (*push)(void *, void *);
static void **pushed;
static int pushed_words;
static GC_push_other_roots_proc previous_hook;

static void push_slots(void)
{
    push(pushed, pushed + pushed_words);
    GC_push_finalizer_structures();
    previous_hook();
}

START_TEST(pushed_range_is_a_root_for_that_collection)
{
    GC_init();
    push = pushers[_i];
    pushed = (void **)new_unscanned((WATCHED + 2) * WORD) + 1;
    pushed_words = WATCHED;
    previous_hook = GC_get_push_other_roots();
    GC_set_push_other_roots(push_slots);

    fill_with_watched(pushed);
    assert_watched_live();
    pushed_words = 0;
    assert_watched_die();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, unregistered_memory_is_not_a_root);
    tcase_add_test(tests, added_range_is_a_root_until_removed);
    tcase_add_test(tests, added_range_ends_where_it_says);
    tcase_add_test(tests, unaligned_range_covers_the_whole_words_inside);
    tcase_add_test(tests, removal_takes_only_ranges_that_lie_wholly_inside);
    tcase_add_test(tests, repeated_and_overlapping_ranges_go_with_one_removal);
    tcase_add_test(tests, many_ranges_are_all_roots);
    tcase_add_test(tests, clearing_drops_added_ranges);
    tcase_add_test(tests, static_data_is_found_again_after_clearing);
    tcase_add_test(tests, excluded_static_data_is_not_a_root);
    tcase_add_test(tests, exclusion_cuts_a_hole_in_an_added_range);
    tcase_add_test(tests, clearing_the_exclusions_restores_the_roots);
    tcase_add_test(tests, dlopen_reports_failure_and_leaves_collection_enabled);
    tcase_add_loop_test(tests, pushed_range_is_a_root_for_that_collection, 0, COUNT_OF(pushers));
    if (!is_linked_statically()) {
        tcase_add_test(tests, only_discovered_roots_are_temporary);
        tcase_add_test(tests, library_data_is_a_root_unless_turned_off);
        tcase_add_test(tests, filter_chooses_the_library_data_to_scan);
    }
}
