/* kept_marks.c - what a collection that keeps its marks looks at again, and what it does not. */
#include "src/base/address_map.h"
#include "tests/support/suite.h"
#include "tests/unit/fixture.h"

#include <string.h>

/* Settled entries */

enum { PAGES = 40, ENTRIES_PER_PAGE = 3, ENTRIES = PAGES * ENTRIES_PER_PAGE };

/* Far enough apart to spread over the shards, with several in each. */
#define PAGE_SPACING (32 * KIB)

static struct address_map map = {.value_bytes = sizeof(size_t)};
static bool seen[ENTRIES];

static uintptr_t address_of(size_t entry)
{
    return (1 + entry / ENTRIES_PER_PAGE) * PAGE_SPACING + entry % ENTRIES_PER_PAGE * WORD_BYTES;
}

static void obtain(size_t entry)
{
    bool is_new;
    address_lock(address_of(entry));
    *(size_t *)address_map_obtain(&map, address_of(entry), &is_new) = entry;
    address_unlock(address_of(entry));
}

static void fill_map(void)
{
    for (size_t entry = 0; entry < ENTRIES; entry++)
        obtain(entry);
}

static bool see(uintptr_t address, void *value, void *count)
{
    size_t entry = *(size_t *)value;
    expect(address == address_of(entry) && !seen[entry], "entry %zu is misplaced or repeated",
           entry);
    ++*(size_t *)count;
    return seen[entry] = true;
}

static size_t count_seen_by(void (*filter)(struct address_map *, map_filter *, void *))
{
    size_t count = 0;
    memset(seen, 0, sizeof seen);
    filter(&map, see, &count);
    return count;
}

static size_t count_unsettled(void)
{
    return count_seen_by(address_map_filter_unsettled);
}

static bool is_any(uintptr_t address, void *value, void *context)
{
    (void)address, (void)value, (void)context;
    return true;
}

static bool is_not_the_first(uintptr_t address, void *value, void *context)
{
    (void)value, (void)context;
    return address != address_of(0);
}

START_TEST(settled_entries_are_skipped_until_they_are_unsettled)
{
    fill_map();
    ck_assert_uint_eq(count_unsettled(), ENTRIES);
    address_map_settle_all(&map);
    ck_assert_uint_eq(count_unsettled(), 0);
    ck_assert_uint_eq(count_seen_by(address_map_filter), ENTRIES);
    address_map_unsettle_all(&map);
    ck_assert_uint_eq(count_unsettled(), ENTRIES);
}
END_TEST

START_TEST(adding_or_obtaining_an_entry_unsettles_its_page_and_no_other)
{
    const size_t entry = ENTRIES / 2;
    fill_map();
    if (_i)
        ck_assert(address_map_remove(&map, address_of(entry)));
    address_map_settle_all(&map);
    ck_assert_ptr_nonnull(address_map_find(&map, address_of(0)));
    obtain(entry);
    ck_assert_uint_eq(count_unsettled(), ENTRIES_PER_PAGE);
    ck_assert(seen[entry]);
}
END_TEST

START_TEST(settling_goes_no_further_than_asked)
{
    const size_t pages = 4;
    fill_map();
    for (size_t left = PAGES; left > 0; left -= pages) {
        ck_assert(address_map_settle_some(&map, is_any, pages));
        ck_assert_uint_eq(count_unsettled(), (left - pages) * ENTRIES_PER_PAGE);
    }
    ck_assert(!address_map_settle_some(&map, is_any, pages));
}
END_TEST

START_TEST(page_with_an_entry_that_fails_stays_unsettled_and_is_examined_once)
{
    fill_map();
    ck_assert(address_map_settle_some(&map, is_not_the_first, SIZE_MAX));
    ck_assert(!address_map_settle_some(&map, is_any, SIZE_MAX));
    ck_assert_uint_eq(count_unsettled(), ENTRIES_PER_PAGE);
    ck_assert(seen[0]);
    ck_assert_uint_eq(address_map_count(&map), ENTRIES);

    if (_i)
        obtain(0);
    else
        address_map_unsettle_all(&map);
    ck_assert(address_map_settle_some(&map, is_any, SIZE_MAX));
    ck_assert_uint_eq(count_unsettled(), 0);
}
END_TEST

START_TEST(filter_of_the_unsettled_drops_no_settled_entry)
{
    fill_map();
    address_map_settle_all(&map);
    address_map_filter_unsettled(&map, is_not_the_first, NULL);
    ck_assert_uint_eq(address_map_count(&map), ENTRIES);
    obtain(1);
    address_map_filter_unsettled(&map, is_not_the_first, NULL);
    ck_assert_uint_eq(address_map_count(&map), ENTRIES - 1);
    ck_assert_ptr_null(address_map_find(&map, address_of(0)));
}
END_TEST

START_TEST(pages_of_every_standing_can_be_removed)
{
    fill_map();
    address_map_settle_some(&map, is_not_the_first, PAGES / 2);
    address_map_remove_range(&map, (struct range){0, address_of(ENTRIES)});
    ck_assert_uint_eq(count_seen_by(address_map_filter), 0);
    address_map_settle_some(&map, is_any, ADDRESS_SHARDS); /* each may keep one empty page */
    ck_assert(!address_map_settle_some(&map, is_any, SIZE_MAX));
    fill_map();
    ck_assert_uint_eq(count_unsettled(), ENTRIES);
}
END_TEST

/* Resumed marking */

enum { PAGE_BYTES = 4096 };

static void *root;
static int times_asked;

static void push_root(void)
{
    times_asked++;
    mark_root(root);
}

static void resume(void)
{
    mark_resume((struct mark_plan){.push_roots = push_root});
}

static void make_old(void *object)
{
    root = object;
    mark_from(&root, 1);
}

static void rescan(const void *start, size_t bytes)
{
    struct range range = {(uintptr_t)start, (uintptr_t)start + bytes};
    expect(mark_rescan_later(range), "no memory for a rescan");
}

static void *page_of(const void *address)
{
    return (void *)align_down((uintptr_t)address, PAGE_BYTES);
}

START_TEST(resuming_keeps_old_marks_and_asks_once_for_new_roots)
{
    start_heap();
    void **old = new_words(2);
    make_old(old);
    void **young = root = new_words(2), **garbage = new_words(2);
    young[0] = new_words(2);
    resume();
    finish_marking();
    ck_assert(is_marked(old) && is_marked(young) && is_marked(young[0]));
    ck_assert(!is_marked(garbage));
    ck_assert_int_eq(times_asked, 1);
    ck_assert(marks_are_trusted());
}
END_TEST

static const size_t word_counts[] = {2, 6, 64, 250, 10000};

START_TEST(old_object_is_scanned_again_only_on_request)
{
    size_t last = word_counts[_i] - 1;
    start_heap();
    void **old = new_words(last + 1);
    make_old(old);
    void **young = old[last] = new_words(2);
    young[0] = new_words(2);
    resume();
    finish_marking();
    ck_assert(!is_marked(young));

    rescan(page_of(&old[last]), PAGE_BYTES);
    resume();
    finish_marking();
    ck_assert(is_marked(young) && is_marked(young[0]));
}
END_TEST

START_TEST(rescan_passes_over_unmarked_neighbours)
{
    enum { COUNT = 100 };
    void **objects[COUNT], *kept[COUNT] = {0};
    start_heap();
    seed_random((uint64_t)_i);
    for (size_t i = 0; i < COUNT; i++) {
        objects[i] = new_words(2);
        kept[i] = random_below(2) ? objects[i] : NULL;
    }
    mark_from(kept, COUNT);
    for (size_t i = 0; i < COUNT; i++)
        objects[i][i % 2] = new_words(8);
    rescan(page_of(objects[0]), PAGE_BYTES);
    resume();
    finish_marking();
    for (size_t i = 0; i < COUNT; i++)
        expect(is_marked(objects[i][i % 2]) == (kept[i] != NULL), "object %zu's child", i);
}
END_TEST

START_TEST(rescan_finds_an_object_that_begins_on_the_page_before)
{
    start_heap();
    void **old = new_words(6);
    for (size_t i = 0; i < PAGE_BYTES && page_of(old) == page_of(&old[5]); i++)
        old = new_words(6);
    ck_assert(page_of(old) != page_of(&old[5]));
    make_old(old);
    old[5] = new_words(2);
    rescan(page_of(&old[5]), PAGE_BYTES);
    resume();
    finish_marking();
    ck_assert(is_marked(old[5]));
}
END_TEST

START_TEST(rescan_of_a_large_object_covers_only_the_range)
{
    const size_t words = PAGE_BYTES / WORD_BYTES;
    start_heap();
    void **old = new_words(32 * words), **middle = old + 16 * words, **end = middle + words;
    make_old(old);
    middle[-1] = new_words(2);
    middle[0] = new_words(2);
    end[-1] = new_words(2);
    end[0] = new_words(2);
    rescan(middle, PAGE_BYTES);
    resume();
    finish_marking();
    ck_assert(is_marked(middle[0]) && is_marked(end[-1]));
    ck_assert(!is_marked(middle[-1]) && !is_marked(end[0]));
}
END_TEST

START_TEST(rescan_obeys_the_descriptor)
{
    const uintptr_t first_word_only = (uintptr_t)1 << (8 * WORD_BYTES - 1) | GC_DS_BITMAP;
    start_heap();
    void **old = new_object(new_kind(first_word_only), _i ? 64 * KIB : 2 * WORD_BYTES);
    make_old(old);
    old[0] = new_words(2);
    old[1] = new_words(2);
    rescan(page_of(old), PAGE_BYTES);
    resume();
    finish_marking();
    ck_assert(is_marked(old[0]) && !is_marked(old[1]));
}
END_TEST

START_TEST(rescan_reopens_marking_that_was_done)
{
    start_heap();
    void **old = root = new_words(2);
    begin_marking((struct mark_plan){.push_roots = push_root});
    mark_until_done();
    old[0] = new_words(2);
    rescan(page_of(old), PAGE_BYTES);
    ck_assert_int_ne(mark_state(), MS_NONE);
    finish_marking();
    ck_assert(is_marked(old[0]));
    ck_assert_int_eq(times_asked, 1);
}
END_TEST

START_TEST(rescan_survives_overflow)
{
    enum { WIDTH = 2000 };
    start_heap();
    void ***old = (void ***)new_words(WIDTH);
    make_old(old);
    for (size_t i = 0; i < WIDTH; i++) {
        old[i] = new_words(2);
        old[i][0] = new_words(2);
    }
    mark_limit_stacks((size_t)1 << _i);
    rescan(page_of(old), align_up(WIDTH * WORD_BYTES, PAGE_BYTES) + PAGE_BYTES);
    resume();
    finish_marking();
    ck_assert_uint_gt(mark_overflows(), 0);
    for (size_t i = 0; i < WIDTH; i++)
        expect(is_marked(old[i][0]), "grandchild %zu was lost", i);
}
END_TEST

START_TEST(new_uncollectable_object_is_a_root_when_marking_resumes)
{
    start_heap();
    make_old(new_words(2));
    void **young = new_object(KIND_UNCOLLECTABLE, 2 * WORD_BYTES);
    young[0] = new_words(2);
    resume();
    finish_marking();
    ck_assert(is_marked(young) && is_marked(young[0]));
}
END_TEST

START_TEST(abandoned_marks_are_distrusted_until_marking_begins_afresh)
{
    start_heap();
    make_old(new_words(2));
    resume();
    mark_end();
    ck_assert(!marks_are_trusted());
    resume();
    finish_marking();
    ck_assert(!marks_are_trusted());
    make_old(root);
    ck_assert(marks_are_trusted());
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, settled_entries_are_skipped_until_they_are_unsettled);
    tcase_add_loop_test(tests, adding_or_obtaining_an_entry_unsettles_its_page_and_no_other, 0, 2);
    tcase_add_test(tests, settling_goes_no_further_than_asked);
    tcase_add_loop_test(tests, page_with_an_entry_that_fails_stays_unsettled_and_is_examined_once,
                        0, 2);
    tcase_add_test(tests, filter_of_the_unsettled_drops_no_settled_entry);
    tcase_add_test(tests, pages_of_every_standing_can_be_removed);
    tcase_add_test(tests, resuming_keeps_old_marks_and_asks_once_for_new_roots);
    tcase_add_loop_test(tests, old_object_is_scanned_again_only_on_request, 0,
                        COUNT_OF(word_counts));
    tcase_add_loop_test(tests, rescan_passes_over_unmarked_neighbours, 0, 4);
    tcase_add_test(tests, rescan_finds_an_object_that_begins_on_the_page_before);
    tcase_add_test(tests, rescan_of_a_large_object_covers_only_the_range);
    tcase_add_loop_test(tests, rescan_obeys_the_descriptor, 0, 2);
    tcase_add_test(tests, rescan_reopens_marking_that_was_done);
    tcase_add_loop_test(tests, rescan_survives_overflow, 0, 4);
    tcase_add_test(tests, new_uncollectable_object_is_a_root_when_marking_resumes);
    tcase_add_test(tests, abandoned_marks_are_distrusted_until_marking_begins_afresh);
}
