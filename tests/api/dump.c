/* dump.c - the calls that describe the collector's state on standard output. */
#include "tests/api/support.h"

#include <gc/gc_inline.h>

static void *volatile slots[WATCHED];

static void dump_unnamed(void)
{
    GC_dump_named(NULL);
}

static void (*const dumps[])(void) = {GC_dump, dump_unnamed, GC_dump_regions};

static const char *output_of(void (*dump)(void))
{
    capture(STDOUT_FILENO);
    dump();
    return captured(STDOUT_FILENO);
}

static bool mentions(const char *text, const void *address)
{
    char digits[32];
    (void)snprintf(digits, sizeof digits, "%p", address);
    return strstr(text, digits) != NULL;
}

START_TEST(dump_follows_the_heap_and_leaves_it_unharmed)
{
    GC_init();
    const char *before = output_of(dumps[_i]);
    fill_with_watched(slots);
    GC_reachable_here(GC_malloc(MIB));
    const char *after = output_of(dumps[_i]);
    ck_assert_str_ne(after, "");
    ck_assert(strcmp(before, after) != 0);
    assert_watched_live();
}
END_TEST

static void dump_under_lock(void)
{
    GC_alloc_lock();
    GC_dump_named("landmark");
    GC_alloc_unlock();
}

START_TEST(named_dump_shows_its_name_and_takes_no_lock)
{
    start_bystanders();
    ck_assert_ptr_nonnull(strstr(output_of(dump_under_lock), "landmark"));
}
END_TEST

START_TEST(dump_shows_added_roots)
{
    void **range = new_unscanned(WORD);
    GC_init();
    GC_add_roots(range, range + 1);
    ck_assert(mentions(output_of(GC_dump), range));
}
END_TEST

START_TEST(finalization_dump_shows_finalizable_objects_and_links_alone)
{
    void **links = new_unscanned(2 * WORD);
    slots[0] = new_watched(40);
    slots[1] = link_weakly(&links[0], GC_malloc(40));
    GC_register_long_link(&links[1], slots[1]);
    slots[2] = GC_malloc(40);

    const char *text = output_of(GC_dump_finalization);
    ck_assert(mentions(text, slots[0]) && mentions(text, slots[1]));
    ck_assert(mentions(text, &links[0]) && mentions(text, &links[1]));
    ck_assert(!mentions(text, slots[2]));
}
END_TEST

static void print_free_cells(void)
{
    GC_print_free_list(GC_I_NORMAL, 3);
}

START_TEST(free_list_shows_a_freed_cell_and_no_live_one)
{
    void *live = GC_malloc(3 * GC_GRANULE_BYTES - 1);
    void *freed = GC_malloc(3 * GC_GRANULE_BYTES - 1);
    GC_free(freed);

    const char *text = output_of(print_free_cells);
    ck_assert(mentions(text, freed));
    ck_assert(!mentions(text, live));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, dump_follows_the_heap_and_leaves_it_unharmed, 0, COUNT_OF(dumps));
    tcase_add_test(tests, named_dump_shows_its_name_and_takes_no_lock);
    tcase_add_test(tests, dump_shows_added_roots);
    tcase_add_test(tests, finalization_dump_shows_finalizable_objects_and_links_alone);
    tcase_add_test(tests, free_list_shows_a_freed_cell_and_no_live_one);
}
