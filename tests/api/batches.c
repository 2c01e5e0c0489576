/* batches.c - lists of fresh objects, and the inline allocation macros built on them. */
#include "tests/api/support.h"

#include <gc/gc_inline.h>

static const size_t sizes[] = {16, 32, 48, 256, 384, 2048, 8192};

static void *volatile list;

static size_t length_of(void *cells)
{
    size_t length = 0;
    for (; cells != NULL; cells = GC_NEXT(cells))
        length++;
    return length;
}

/* Nix clears word 0 alone. */
START_TEST(cells_are_zero_but_for_the_link_even_when_reused)
{
    size_t bytes = sizes[_i];
    for (int round = 0; round < 60; round++) {
        void *cell = GC_malloc_many(bytes);
        ck_assert_ptr_nonnull(cell);
        while (cell != NULL) {
            void *next = GC_NEXT(cell);
            if (!is_filled((char *)cell + WORD, 0, bytes - WORD))
                ck_abort_msg("a cell of round %d is dirty", round);
            memset(cell, 0xdd, bytes);
            cell = next;
        }
        if (round % 10 == 0)
            collect();
    }
}
END_TEST

START_TEST(cells_are_like_objects_from_malloc)
{
    for (char *cell = GC_malloc_many(sizes[_i]); cell != NULL; cell = GC_NEXT(cell)) {
        ck_assert_ptr_eq(GC_base(cell + sizes[_i]), cell);
        ck_assert_int_eq(kind_of(cell), GC_I_NORMAL);
    }
    ck_assert_ptr_nonnull(GC_malloc_many(0));
    ck_assert_uint_gt(length_of(GC_malloc_many(24)), 1);
}
END_TEST

/* Loop test: _i is the kind. */
START_TEST(generic_cells_have_the_kind_and_no_added_byte)
{
    GC_init();
    for (size_t bytes = GC_GRANULE_BYTES; bytes <= 256; bytes += GC_GRANULE_BYTES) {
        void *cells = NULL;
        GC_generic_malloc_many(bytes, _i, &cells);
        ck_assert_ptr_nonnull(cells);
        for (; cells != NULL; cells = GC_NEXT(cells)) {
            ck_assert_uint_eq(GC_size(cells), bytes);
            ck_assert_int_eq(kind_of(cells), _i);
        }
    }
}
END_TEST

/* Nix keeps the head in an uncollectable object. */
START_TEST(head_alone_keeps_the_whole_list)
{
    void *volatile *head = GC_malloc_uncollectable(WORD);
    *head = GC_malloc_many(sizes[_i]);
    size_t length = length_of(*head);
    collect();
    for (int i = 0; i < 1000; i++)
        GC_reachable_here(memset(GC_malloc(sizes[_i]), 0xdd, sizes[_i]));

    ck_assert_uint_eq(length_of(*head), length);
    for (char *cell = *head; cell != NULL; cell = GC_NEXT(cell))
        ck_assert(is_filled(cell + WORD, 0, sizes[_i] - WORD));
}
END_TEST

static void *pop(void)
{
    if (list == NULL)
        list = GC_malloc_many(3 * WORD);
    void *cell = list;
    list = GC_NEXT(cell);
    GC_NEXT(cell) = NULL;
    return cell;
}

START_TEST(popped_cells_are_traced_and_die_one_by_one)
{
    ck_assert(word_is_traced(pop, 2));

    void **links = new_unscanned(WATCHED * WORD);
    for (int i = 0; i < WATCHED; i++)
        link_weakly(&links[i], pop());
    collect();
    ck_assert_int_le(count_set(links), FEW);
}
END_TEST

START_TEST(popped_cells_can_be_freed_and_resized)
{
    for (int i = 0; i < WATCHED; i++) {
        GC_free(pop());
        ck_assert(is_filled(GC_realloc(pop(), 100), 0, 100));
    }
}
END_TEST

START_TEST(batches_are_counted_and_start_collections)
{
    GC_init();
    size_t total = GC_get_total_bytes();
    size_t taken = 0;
    while (taken < 64 * MIB)
        taken += 256 * length_of(GC_malloc_many(255));
    ck_assert_uint_ge(GC_get_total_bytes() - total, taken - MIB);
    ck_assert_uint_le(GC_get_total_bytes() - total, taken + MIB);
    ck_assert_uint_lt(GC_get_heap_size(), 32 * MIB);
}
END_TEST

START_TEST(exhausted_heap_gives_an_empty_list)
{
    GC_init();
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_set_max_heap_size(8 * MIB);
    GC_disable();

    void *cells = &cells;
    for (int i = 0; i < 100000 && cells != NULL; i++)
        GC_generic_malloc_many(256, GC_I_NORMAL, &cells);
    ck_assert_ptr_null(cells);
}
END_TEST

static void *free_lists[GC_TINY_FREELISTS];

START_TEST(inline_allocation_gives_zeroed_words)
{
    GC_set_all_interior_pointers(0);
    GC_init();
    for (int round = 0; round < 20; round++) {
        for (size_t words = 1; words < 2 * GC_TINY_FREELISTS + 8; words++) {
            void *object;
            GC_MALLOC_WORDS(object, words, free_lists);
            ck_assert(is_filled(object, 0, words * WORD));
            memset(object, 0xdd, words * WORD);
        }
        collect();
    }
}
END_TEST

START_TEST(inline_pointer_free_allocation_has_that_kind)
{
    GC_set_all_interior_pointers(0);
    GC_init();
    void *object;
    GC_MALLOC_ATOMIC_WORDS(object, 3, free_lists);
    ck_assert_int_eq(kind_of(object), GC_I_PTRFREE);
    ck_assert_uint_eq(GC_size(object), 4 * WORD);
}
END_TEST

START_TEST(inline_pairs_hold_both_their_words)
{
    GC_set_all_interior_pointers(0);
    GC_init();
    for (int i = 0; i < WATCHED; i++) {
        void *pair;
        GC_CONS(pair, new_watched(40), list, free_lists);
        list = pair;
    }
    assert_watched_live();
    for (void **pair = list; pair != NULL; pair = pair[1])
        pair[0] = NULL;
    assert_watched_die();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, cells_are_zero_but_for_the_link_even_when_reused, 0,
                        COUNT_OF(sizes));
    tcase_add_loop_test(tests, cells_are_like_objects_from_malloc, 0, COUNT_OF(sizes));
    tcase_add_loop_test(tests, generic_cells_have_the_kind_and_no_added_byte, 0, 2);
    tcase_add_loop_test(tests, head_alone_keeps_the_whole_list, 0, COUNT_OF(sizes));
    tcase_add_test(tests, popped_cells_are_traced_and_die_one_by_one);
    tcase_add_test(tests, popped_cells_can_be_freed_and_resized);
    tcase_add_test(tests, batches_are_counted_and_start_collections);
    tcase_add_test(tests, exhausted_heap_gives_an_empty_list);
    tcase_add_test(tests, inline_allocation_gives_zeroed_words);
    tcase_add_test(tests, inline_pointer_free_allocation_has_that_kind);
    tcase_add_test(tests, inline_pairs_hold_both_their_words);
}
