/* sweep.c - which cells a sweep frees, and which span is used next. */
#include "platform/memory.h"
#include "src/heap/trim.h"
#include "tests/support/suite.h"
#include "tests/support/system.h"
#include "tests/unit/fixture.h"

#include <string.h>

enum { CELL_BYTES = 64, CELLS = HBLK_BYTES / CELL_BYTES, DIRT = 0x5a, MAX_OBJECTS = 4096 };

static void *roots[MAX_OBJECTS];
static size_t root_count;

static char *keep(char *object)
{
    roots[root_count++] = object;
    return object;
}

/* Fills a span, and makes roots of its first objects.  Returns the first. */
static char *fill_span(unsigned kind, size_t kept)
{
    char *first = NULL;
    for (size_t i = 0; i < CELLS; i++) {
        char *object = memset(new_object(kind, CELL_BYTES), DIRT, CELL_BYTES);
        first = first ? first : object;
        if (i < kept)
            keep(object);
    }
    return first;
}

static struct span *next_span(enum pool_reach reach)
{
    return sweep_find_span(KIND_NORMAL, size_class_of(CELL_BYTES), reach);
}

/* _i is the size class. */
START_TEST(sweep_frees_and_counts_the_unmarked_and_touches_no_object)
{
    static char *objects[MAX_OBJECTS];
    struct size_class shape = size_classes.shapes[_i];
    size_t count = 2 * (size_t)shape.cells, bytes = shape.cell_bytes;
    for (size_t i = 0; i < count; i++) {
        objects[i] = memset(new_object(KIND_POINTER_FREE, bytes), DIRT, bytes);
        if (i < shape.cells || i % 3 == 0)
            keep(objects[i]);
    }
    collect_from(roots, root_count);
    for (size_t i = 0; i < count; i++) {
        expect(is_live(objects[i]) == (i < shape.cells || i % 3 == 0), "object %zu", i);
        expect(is_filled(objects[i], DIRT, bytes), "object %zu was written to", i);
    }
    ck_assert_uint_eq(occupancy.pointer_free, root_count * bytes);
    ck_assert_uint_eq(occupancy.with_pointers, 0);
    ck_assert_uint_eq(sweep_reclaimed_bytes(), (count - root_count) * bytes);
}
END_TEST

START_TEST(dead_object_counts_as_dead_before_its_span_is_swept)
{
    char *kept = fill_span(KIND_NORMAL, 1), *dead = kept + CELL_BYTES;
    mark_from(roots, root_count);
    begin_sweep();
    ck_assert_int_ne(*cell_at(dead).state, CELL_FREE);
    ck_assert(is_live(kept) && !is_live(dead));
    sweep_span(span_at(kept));
    ck_assert_int_eq(*cell_at(dead).state, CELL_FREE);
    ck_assert(is_live(kept) && !is_live(dead));
}
END_TEST

START_TEST(sweep_does_no_more_spans_than_it_is_asked_to)
{
    for (int i = 0; i < 5; i++)
        fill_span(KIND_NORMAL, 0);
    mark_from(NULL, 0);
    begin_sweep();
    ck_assert(!sweep_some(2));
    ck_assert_uint_eq(pool_usage.in_use, 3 * HBLK_BYTES);
    ck_assert(sweep_some(4));
    ck_assert_uint_eq(pool_usage.in_use, 0);
}
END_TEST

/* There are only two colours, so old marks must never pass for new ones. */
START_TEST(object_dies_however_many_collections_it_has_survived)
{
    void *pair[] = {new_words(2), new_words(2)};
    for (int i = 0; i < _i; i++)
        collect_from(pair, 2);
    ck_assert(is_live(pair[1]));
    for (int i = 0; i < 3; i++) {
        collect_from(pair, 1);
        ck_assert(is_live(pair[0]) && !is_live(pair[1]));
    }
}
END_TEST

START_TEST(densest_span_is_used_first_and_a_full_one_never)
{
    static const size_t eighths_kept[] = {3, 7, 8, 1, 5};
    static const int order[] = {1, 4, 0, 3};
    char *first[COUNT_OF(eighths_kept)];
    for (int i = 0; i < COUNT_OF(first); i++)
        first[i] = fill_span(KIND_NORMAL, CELLS * eighths_kept[i] / 8);
    collect_from(roots, root_count);
    for (int i = 0; i < COUNT_OF(order); i++) {
        struct span *span = next_span(POOL_RESIDENT_ONLY);
        ck_assert_ptr_eq(span, span_at(first[order[i]]));
        span_own(span);
    }
    ck_assert_ptr_null(next_span(POOL_RESIDENT_ONLY));
}
END_TEST

START_TEST(span_serves_only_its_own_kind_and_class)
{
    struct span *span = span_at(fill_span(KIND_NORMAL, CELLS / 2));
    unsigned size_class = size_class_of(CELL_BYTES);
    collect_from(roots, root_count);
    ck_assert_ptr_eq(span_densest(KIND_NORMAL, size_class), span);
    ck_assert_ptr_null(span_densest(KIND_NORMAL, size_class + 1));
    ck_assert_ptr_null(span_densest(KIND_POINTER_FREE, size_class));
}
END_TEST

START_TEST(listed_span_is_swept_before_it_is_handed_out)
{
    struct span *span = span_at(fill_span(KIND_NORMAL, CELLS / 2));
    collect_from(roots, root_count);
    mark_from(roots, 1);
    begin_sweep();
    ck_assert_ptr_eq(next_span(POOL_MAY_GROW), span);
    ck_assert(!span_is_in(SPANS_UNSWEPT, span));
    ck_assert_uint_eq(span->used, 1);
}
END_TEST

START_TEST(dead_span_is_used_again_once_the_sweep_reaches_it)
{
    for (int i = 0; i < 100; i++)
        fill_span(KIND_UNCOLLECTABLE, 0);
    struct span *dead = span_at(fill_span(KIND_POINTER_FREE, 0));
    mark_from(NULL, 0);
    begin_sweep();
    ck_assert_ptr_null(next_span(POOL_RESIDENT_ONLY));
    ck_assert(sweep_some(SIZE_MAX));
    ck_assert_ptr_eq(next_span(POOL_RESIDENT_ONLY), dead);
    ck_assert_ptr_nonnull(next_span(POOL_MAY_GROW));
    ck_assert_uint_eq(pool_usage.in_use, 102 * HBLK_BYTES);
}
END_TEST

START_TEST(dead_large_object_returns_its_blocks)
{
    char *kept = keep(new_object(KIND_NORMAL, MIB)), *dead = new_object(KIND_NORMAL, 2 * MIB);
    collect_from(roots, root_count);
    ck_assert(is_live(kept) && !is_live(dead));
    ck_assert_uint_eq(occupancy.with_pointers, MIB);
    ck_assert_uint_eq(pool_usage.resident_free, 2 * MIB);
}
END_TEST

START_TEST(uncollectable_object_lives_until_it_is_freed)
{
    char *freed = fill_span(_i, 0), *kept = freed + CELL_BYTES;
    collect_from(NULL, 0);
    ck_assert(is_live(freed));
    sweep_free_cell(cell_at(freed));
    collect_from(NULL, 0);
    ck_assert(is_live(kept) && !is_live(freed));
    ck_assert_uint_eq(occupied_bytes(), (CELLS - 1) * CELL_BYTES);
}
END_TEST

START_TEST(cells_freed_by_hand_come_back_without_a_collection)
{
    enum { SPANS = 64 };
    for (int i = 0; i < SPANS; i++)
        fill_span(KIND_NORMAL, CELLS / 4);
    collect_from(roots, root_count);
    for (size_t i = 1; i < root_count; i++)
        sweep_free_cell(cell_at(roots[i]));
    sweep_note_freed((root_count - 1) * CELL_BYTES);
    sweep_gather_freed();
    ck_assert(is_live(roots[0]));
    ck_assert_uint_eq(occupied_bytes(), CELL_BYTES);
    ck_assert_uint_eq(pool_usage.in_use, HBLK_BYTES);
}
END_TEST

START_TEST(sparse_span_gives_back_the_pages_that_no_object_touches)
{
    size_t page = os_page_bytes(), bytes = 48;
    char *first = new_object(KIND_NORMAL, bytes), *astride = first + page / bytes * bytes;
    for (size_t i = 1; i < HBLK_BYTES / bytes; i++)
        memset(new_object(KIND_NORMAL, bytes), DIRT, bytes);
    keep(astride);
    collect_from(roots, root_count);
    if (_i == TRIM_IDLE) { /* spares a span that was just allocated from, once */
        trim_begin(TRIM_IDLE);
        trim_some(SIZE_MAX);
    }
    ck_assert_uint_eq(resident_bytes((uintptr_t)first, HBLK_BYTES), HBLK_BYTES);
    trim_begin((enum trimming)_i);
    ck_assert(!trim_some(SIZE_MAX));
    ck_assert_uint_eq(resident_bytes((uintptr_t)first, HBLK_BYTES), 2 * page);
    ck_assert(is_filled(astride, DIRT, bytes));
}
END_TEST

START_TEST(survival_is_judged_by_new_spans_alone)
{
    fill_span(KIND_NORMAL, CELLS);
    collect_from(roots, root_count);
    ck_assert_uint_eq(sweep_estimate_survivors(HBLK_BYTES), HBLK_BYTES);
    fill_span(KIND_NORMAL, CELLS / 4);
    collect_from(roots, root_count);
    ck_assert_uint_eq(sweep_estimate_survivors(HBLK_BYTES), HBLK_BYTES / 4);
    ck_assert_uint_eq(sweep_estimate_survivors(100 * HBLK_BYTES), 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start_heap, NULL);
    tcase_add_loop_test(tests, sweep_frees_and_counts_the_unmarked_and_touches_no_object, 1,
                        CLASS_COUNT);
    tcase_add_test(tests, dead_object_counts_as_dead_before_its_span_is_swept);
    tcase_add_test(tests, sweep_does_no_more_spans_than_it_is_asked_to);
    tcase_add_loop_test(tests, object_dies_however_many_collections_it_has_survived, 0, 4);
    tcase_add_test(tests, densest_span_is_used_first_and_a_full_one_never);
    tcase_add_test(tests, span_serves_only_its_own_kind_and_class);
    tcase_add_test(tests, listed_span_is_swept_before_it_is_handed_out);
    tcase_add_test(tests, dead_span_is_used_again_once_the_sweep_reaches_it);
    tcase_add_test(tests, dead_large_object_returns_its_blocks);
    tcase_add_loop_test(tests, uncollectable_object_lives_until_it_is_freed, KIND_UNCOLLECTABLE,
                        KIND_POINTER_FREE_UNCOLLECTABLE + 1);
    tcase_add_test(tests, cells_freed_by_hand_come_back_without_a_collection);
    if (os_page_bytes() < HBLK_BYTES)
        tcase_add_loop_test(tests, sparse_span_gives_back_the_pages_that_no_object_touches,
                            TRIM_IDLE, TRIM_ALL + 1);
    tcase_add_test(tests, survival_is_judged_by_new_spans_alone);
}
