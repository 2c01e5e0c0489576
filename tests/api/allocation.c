/* allocation.c - the everyday allocators, GC_realloc, GC_free, GC_base and GC_size. */
#include "tests/api/support.h"

#include <errno.h>
#include <gc/gc_inline.h>

static const size_t sizes[] = {0, 1, 15, 16, 17, 255, 256, 1000, 2048, 5000, 40000, 300000};

static const struct {
    void *(*allocate)(size_t);
    bool scanned;
    bool collectable;
} allocators[] = {
    {GC_malloc, true, true},
    {GC_malloc_stubborn, true, true},
    {GC_malloc_ignore_off_page, true, true},
    {GC_malloc_atomic, false, true},
    {GC_malloc_atomic_ignore_off_page, false, true},
    {GC_malloc_uncollectable, true, false},
    {GC_malloc_atomic_uncollectable, false, false},
};

static void *(*allocate)(size_t);

static void *make_four_words(void)
{
    return allocate(4 * WORD);
}

START_TEST(first_allocation_initializes)
{
    ck_assert(!GC_is_init_called());
    ck_assert_ptr_nonnull(allocators[_i].allocate(24));
    ck_assert(GC_is_init_called());
}
END_TEST

START_TEST(objects_are_aligned_separate_and_large_enough)
{
    char *objects[3 * COUNT_OF(sizes)];
    for (int i = 0; i < COUNT_OF(objects); i++) {
        objects[i] = allocators[_i].allocate(sizes[i / 3]);
        ck_assert_uint_eq((uintptr_t)objects[i] % 16, 0);
        ck_assert_ptr_eq(GC_base(objects[i]), objects[i]);
        ck_assert_uint_ge(GC_size(objects[i]), sizes[i / 3]);
        memset(objects[i], i, GC_size(objects[i]));
    }
    collect();
    churn(MIB);
    for (int i = 0; i < COUNT_OF(objects); i++)
        ck_assert(is_filled(objects[i], i, GC_size(objects[i])));
}
END_TEST

START_TEST(only_scanned_objects_keep_their_targets)
{
    allocate = allocators[_i].allocate;
    ck_assert_int_eq(word_is_traced(make_four_words, 0), allocators[_i].scanned);
    ck_assert_int_eq(word_is_traced(make_four_words, 3), allocators[_i].scanned);
}
END_TEST

START_TEST(only_collectable_objects_die)
{
    void **links = new_unscanned(WATCHED * WORD);
    for (int i = 0; i < WATCHED; i++)
        link_weakly(&links[i], allocators[_i].allocate(sizes[i % (COUNT_OF(sizes) - 1)]));
    collect();
    if (allocators[_i].collectable)
        ck_assert_int_le(count_set(links), FEW);
    else
        ck_assert_int_eq(count_set(links), WATCHED);
}
END_TEST

START_TEST(reused_memory_comes_back_zeroed)
{
    for (int i = 0; i < 300; i++) {
        char *object = i % 3 ? GC_malloc(sizes[_i]) : GC_malloc_uncollectable(sizes[_i]);
        ck_assert(is_filled(object, 0, sizes[_i]));
        memset(object, 0xdd, sizes[_i]);
        if (i % 3 != 1)
            GC_free(object);
        if (i % 50 == 0)
            collect();
    }
}
END_TEST

START_TEST(small_sizes_gain_a_byte_and_round_to_granules)
{
    for (size_t bytes = 0; bytes < 256; bytes++) {
        ck_assert_uint_eq(GC_size(GC_malloc(bytes)), bytes / 16 * 16 + 16);
        ck_assert_uint_eq(GC_size(GC_malloc_atomic(bytes)), bytes / 16 * 16 + 16);
    }
}
END_TEST

START_TEST(base_finds_the_object_from_any_address_inside)
{
    char *object = GC_malloc(sizes[_i]);
    for (size_t offset = 0; offset < sizes[_i]; offset += 1 + offset / 8) {
        ck_assert_ptr_eq(GC_base(object + offset), object);
        ck_assert(GC_is_heap_ptr(object + offset));
    }
    ck_assert_ptr_eq(GC_base(object + sizes[_i]), object);
    ck_assert_ptr_ne(GC_base(object + GC_size(object)), object);
}
END_TEST

START_TEST(other_addresses_are_not_in_the_heap)
{
    int local = 0;
    void *others[] = {NULL, &local, &allocate, new_unscanned(1), (void *)1, (void *)UINTPTR_MAX};
    GC_init();
    for (int i = 0; i < COUNT_OF(others); i++) {
        ck_assert_ptr_null(GC_base(others[i]));
        ck_assert(!GC_is_heap_ptr(others[i]));
    }
}
END_TEST

START_TEST(freed_memory_is_reused_without_a_collection)
{
    GC_init();
    GC_disable();
    GC_free(NULL);
    for (int i = 0; i < 200000; i++)
        GC_free(allocators[_i].allocate(i % 1000 ? 200 : 200000));
    ck_assert_uint_lt(GC_get_heap_size(), 16 * MIB);
}
END_TEST

START_TEST(freed_uncollectable_object_stops_being_a_root)
{
    void **holder = GC_malloc_uncollectable(WATCHED * WORD);
    fill_with_watched(holder);
    assert_watched_live();
    GC_free(holder);
    assert_watched_die();
}
END_TEST

START_TEST(realloc_keeps_content_and_kind)
{
    char *object = allocators[_i].allocate(1);
    int kind = kind_of(object);
    size_t filled = 0;
    for (int step = 1; step < 2 * COUNT_OF(sizes) - 1; step++) {
        size_t bytes = sizes[step < COUNT_OF(sizes) ? step : 2 * COUNT_OF(sizes) - 1 - step];
        object = GC_realloc(object, bytes);
        ck_assert_uint_ge(GC_size(object), bytes);
        ck_assert_int_eq(kind_of(object), kind);
        ck_assert(is_filled(object, step - 1, filled < bytes ? filled : bytes));
        memset(object, step, bytes);
        filled = bytes;
    }
}
END_TEST

START_TEST(realloc_zeroes_what_it_adds)
{
    size_t full = sizes[_i] + 8;
    size_t kept = full * 3 / 4;
    char *object = memset(GC_malloc(full), 0xdd, full);

    object = GC_realloc(GC_realloc(object, kept), full);
    ck_assert(is_filled(object + kept, 0, full - kept));
    object = GC_realloc(object, 3 * full);
    ck_assert(is_filled(object, 0xdd, kept));
    ck_assert(is_filled(object + kept, 0, 3 * full - kept));
}
END_TEST

START_TEST(realloc_of_null_allocates_and_to_zero_frees)
{
    ck_assert_ptr_nonnull(GC_realloc(NULL, 0));
    ck_assert_int_eq(kind_of(GC_realloc(NULL, 40)), GC_I_NORMAL);

    void **holder = GC_malloc_uncollectable(WATCHED * WORD);
    fill_with_watched(holder);
    ck_assert_ptr_null(GC_realloc(holder, 0));
    assert_watched_die();
}
END_TEST

START_TEST(string_copies_are_terminated_and_pointer_free)
{
    churn(MIB);
    collect();
    ck_assert_str_eq(GC_strdup("gleaner"), "gleaner");
    ck_assert_str_eq(GC_strndup("gleaner", 5), "glean");
    ck_assert_str_eq(GC_strndup("gleaner", 0), "");
    ck_assert_str_eq(GC_strndup("gleaner", SIZE_MAX), "gleaner");
    ck_assert_int_eq(kind_of(GC_strdup("")), GC_I_PTRFREE);
    ck_assert_int_eq(kind_of(GC_strndup("", 1)), GC_I_PTRFREE);
    ck_assert_ptr_null(GC_strdup(NULL));
}
END_TEST

/* Loop test: alignments from 8 to 4096. */
START_TEST(aligned_objects_are_aligned_zeroed_and_kept)
{
    size_t alignment = WORD << _i;
    void *objects[2 * COUNT_OF(sizes)];
    for (int i = 0; i < COUNT_OF(objects); i++) {
        if (i % 2)
            objects[i] = GC_memalign(alignment, sizes[i / 2]);
        else
            ck_assert_int_eq(GC_posix_memalign(&objects[i], alignment, sizes[i / 2]), 0);
        ck_assert_ptr_nonnull(objects[i]);
        ck_assert_uint_eq((uintptr_t)objects[i] % alignment, 0);
        ck_assert(is_filled(objects[i], 0, sizes[i / 2]));
        memset(objects[i], i, sizes[i / 2]);
    }
    collect();
    churn(MIB);
    for (int i = 0; i < COUNT_OF(objects); i++)
        ck_assert(is_filled(objects[i], i, sizes[i / 2]));
}
END_TEST

START_TEST(posix_memalign_rejects_bad_alignments)
{
    static const size_t alignments[] = {0, 1, 3, WORD / 2, 24, 100};
    void *result = &result;
    for (int i = 0; i < COUNT_OF(alignments); i++)
        ck_assert_int_eq(GC_posix_memalign(&result, alignments[i], 8), EINVAL);
    ck_assert_ptr_eq(result, &result);
}
END_TEST

#ifndef PEER_LIBGC
/* Loop test: alignments from 1 to 4 MiB. */
START_TEST(memalign_serves_any_power_of_two_with_a_base_address)
{
    size_t alignment = (size_t)1 << _i;
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        char *object = GC_memalign(alignment, sizes[i]);
        ck_assert_ptr_nonnull(object);
        ck_assert_uint_eq((uintptr_t)object % alignment, 0);
        ck_assert_ptr_eq(GC_base(object), object);
        ck_assert_uint_ge(GC_size(object), sizes[i]);
        if (i % 2)
            GC_free(object);
    }
}
END_TEST
#endif

START_TEST(macros_allocate_the_kind_that_they_name)
{
    ck_assert_int_eq(kind_of(GC_MALLOC(8)), GC_I_NORMAL);
    ck_assert_int_eq(kind_of(GC_NEW(long)), GC_I_NORMAL);
    ck_assert_int_eq(kind_of(GC_MALLOC_ATOMIC(8)), GC_I_PTRFREE);
    ck_assert_int_eq(kind_of(GC_NEW_ATOMIC(long)), GC_I_PTRFREE);
    ck_assert_int_eq(kind_of(GC_NEW_UNCOLLECTABLE(long)), kind_of(GC_malloc_uncollectable(8)));
    ck_assert_str_eq(GC_REALLOC(GC_STRDUP("text"), 100), "text");
    ck_assert_ptr_eq(GC_REVEAL_POINTER(GC_HIDE_POINTER(&allocate)), &allocate);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, first_allocation_initializes, 0, COUNT_OF(allocators));
    tcase_add_loop_test(tests, objects_are_aligned_separate_and_large_enough, 0,
                        COUNT_OF(allocators));
    tcase_add_loop_test(tests, only_scanned_objects_keep_their_targets, 0, COUNT_OF(allocators));
    tcase_add_loop_test(tests, only_collectable_objects_die, 0, COUNT_OF(allocators));
    tcase_add_loop_test(tests, reused_memory_comes_back_zeroed, 0, COUNT_OF(sizes));
    tcase_add_test(tests, small_sizes_gain_a_byte_and_round_to_granules);
    tcase_add_loop_test(tests, base_finds_the_object_from_any_address_inside, 0, COUNT_OF(sizes));
    tcase_add_test(tests, other_addresses_are_not_in_the_heap);
    tcase_add_loop_test(tests, freed_memory_is_reused_without_a_collection, 0,
                        COUNT_OF(allocators));
    tcase_add_test(tests, freed_uncollectable_object_stops_being_a_root);
    tcase_add_loop_test(tests, realloc_keeps_content_and_kind, 0, COUNT_OF(allocators));
    tcase_add_loop_test(tests, realloc_zeroes_what_it_adds, 0, COUNT_OF(sizes));
    tcase_add_test(tests, realloc_of_null_allocates_and_to_zero_frees);
    tcase_add_test(tests, string_copies_are_terminated_and_pointer_free);
    tcase_add_loop_test(tests, aligned_objects_are_aligned_zeroed_and_kept, 0, 10);
    tcase_add_test(tests, posix_memalign_rejects_bad_alignments);
#ifndef PEER_LIBGC
    tcase_add_loop_test(tests, memalign_serves_any_power_of_two_with_a_base_address, 0, 23);
#endif
    tcase_add_test(tests, macros_allocate_the_kind_that_they_name);
}
