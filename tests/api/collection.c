/* collection.c - when collections happen, and what they do to the heap's size. */
#include "tests/api/support.h"

static void *volatile slots[WATCHED];

/* Allocates pointer-free garbage without touching it. */
static void drop_bytes(size_t bytes)
{
    for (size_t done = 0; done < bytes; done += KIB)
        GC_reachable_here(GC_malloc_atomic(KIB - 1));
}

START_TEST(collection_keeps_the_reachable_and_reclaims_the_rest)
{
    fill_with_watched(slots);
    assert_watched_live();
    clear_slots(slots);
    assert_watched_die();
}
END_TEST

START_TEST(each_collection_is_counted_once)
{
    GC_gcollect();
    GC_word before = GC_get_gc_no();
    GC_gcollect();
    ck_assert_uint_eq(GC_get_gc_no(), before + 1);
    ck_assert_uint_eq(GC_gc_no, before + 1);
}
END_TEST

START_TEST(garbage_alone_does_not_grow_the_heap)
{
    GC_init();
    GC_word before = GC_get_gc_no();
    drop_bytes(128 * MIB);
    ck_assert_uint_gt(GC_get_gc_no(), before);
    ck_assert_uint_lt(GC_get_heap_size(), 32 * MIB);
}
END_TEST

START_TEST(disabling_nests_and_stops_every_collection)
{
    GC_init();
    GC_word before = GC_get_gc_no();
    ck_assert(!GC_is_disabled());
    GC_disable();
    GC_disable();
    ck_assert_int_eq(GC_dont_gc, 2);
    GC_enable();
    ck_assert(GC_is_disabled());

    GC_gcollect();
    GC_gcollect_and_unmap();
    ck_assert_int_eq(GC_try_to_collect(GC_get_stop_func()), 0);
    drop_bytes(16 * MIB);
    ck_assert_uint_eq(GC_get_gc_no(), before);

    GC_enable();
    ck_assert(!GC_is_disabled());
    GC_gcollect();
    ck_assert_uint_gt(GC_get_gc_no(), before);
}
END_TEST

START_TEST(writing_the_variable_disables_collection)
{
    GC_init();
    GC_word before = GC_get_gc_no();
    GC_dont_gc = 1;
    ck_assert(GC_is_disabled());
    GC_gcollect();
    ck_assert_uint_eq(GC_get_gc_no(), before);
}
END_TEST

START_TEST(automatic_collection_can_be_turned_off_alone)
{
    GC_init();
    ck_assert(!GC_get_disable_automatic_collection());
    GC_set_disable_automatic_collection(1);
    ck_assert(GC_get_disable_automatic_collection());

    GC_word before = GC_get_gc_no();
    drop_bytes(16 * MIB);
    ck_assert_uint_eq(GC_get_gc_no(), before);
    GC_gcollect();
    ck_assert_uint_eq(GC_get_gc_no(), before + 1);

    GC_set_disable_automatic_collection(0);
    drop_bytes(64 * MIB);
    ck_assert_uint_gt(GC_get_gc_no(), before + 1);
}
END_TEST

START_TEST(minimum_allocation_spaces_collections_out)
{
    GC_set_min_bytes_allocd(32 * MIB);
    GC_gcollect();
    GC_word before = GC_get_gc_no();
    drop_bytes(12 * MIB);
    ck_assert_uint_eq(GC_get_gc_no(), before);
    drop_bytes(100 * MIB);
    ck_assert_uint_gt(GC_get_gc_no(), before);
}
END_TEST

static void count_collections(void)
{
    GC_init();
    for (int i = 0; i < 32; i++)
        slots[i] = GC_malloc(MIB);
    GC_gcollect();
    GC_word before = GC_get_gc_no();
    drop_bytes(128 * MIB);
    printf("%lu", (unsigned long)(GC_get_gc_no() - before));
}

static long collections_with_divisor(GC_word divisor)
{
    GC_set_free_space_divisor(divisor);
    return strtol(run_in_child(count_collections).out, NULL, 10);
}

START_TEST(larger_divisor_collects_more_often)
{
    long seldom = collections_with_divisor(1);
    long often = collections_with_divisor(20);
    ck_assert_int_gt(often, seldom);
}
END_TEST

static int polls, polls_before_stopping;

static int stop_after_some_polls(void)
{
    return polls++ >= polls_before_stopping;
}

static int never_stop(void)
{
    polls++;
    return 0;
}

START_TEST(try_to_collect_completes_unless_stopped)
{
    GC_init();
    GC_word before = GC_get_gc_no();
    ck_assert_int_eq(GC_try_to_collect(stop_after_some_polls), 0);
    ck_assert_uint_eq(GC_get_gc_no(), before);

    polls = 0;
    ck_assert_int_eq(GC_try_to_collect(never_stop), 1);
    ck_assert_uint_eq(GC_get_gc_no(), before + 1);
    ck_assert_int_gt(polls, 0);
}
END_TEST

START_TEST(collection_stopped_at_any_point_loses_nothing)
{
    fill_with_watched(slots);
    for (int i = 0; i < WATCHED; i++)
        memset(slots[i], i, 40);

    for (polls_before_stopping = 0; polls_before_stopping < 40; polls_before_stopping++) {
        polls = 0;
        int completed = GC_try_to_collect(stop_after_some_polls);
        ck_assert_int_eq(completed, polls <= polls_before_stopping);
        churn(64 * KIB);
    }
    for (int i = 0; i < WATCHED; i++)
        ck_assert(is_filled(slots[i], i, 40));
    assert_watched_live();
    clear_slots(slots);
    assert_watched_die();
}
END_TEST

START_TEST(default_stop_function_binds_gcollect_but_not_unmapping)
{
    GC_init();
    ck_assert_int_eq(GC_get_stop_func()(), 0);
    GC_set_stop_func(stop_after_some_polls);
    ck_assert(GC_get_stop_func() == stop_after_some_polls);

    GC_word before = GC_get_gc_no();
    GC_gcollect();
    ck_assert_uint_eq(GC_get_gc_no(), before);
    GC_gcollect_and_unmap();
    ck_assert_uint_gt(GC_get_gc_no(), before);
}
END_TEST

START_TEST(expanding_adds_free_heap)
{
    GC_init();
    size_t heap = GC_get_heap_size();
    ck_assert_int_eq(GC_expand_hp(32 * MIB), 1);
    ck_assert_uint_ge(GC_get_heap_size(), heap + 32 * MIB);
    ck_assert_uint_ge(GC_get_free_bytes(), 32 * MIB);

    GC_set_warn_proc(GC_ignore_warn_proc);
    ck_assert_int_eq(GC_expand_hp(SIZE_MAX), 0);
}
END_TEST

START_TEST(maximum_heap_size_holds_until_it_is_lifted)
{
    GC_init();
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_set_max_heap_size(16 * MIB);
    ck_assert_int_eq(GC_expand_hp(32 * MIB), 0);

    int held = 0;
    while (held < WATCHED && (slots[held] = GC_malloc_atomic(MIB / 4)) != NULL)
        held++;
    ck_assert_int_ge(held, 32);
    ck_assert_int_le(held, 64);
    ck_assert_uint_le(GC_get_heap_size(), 16 * MIB);

    GC_set_max_heap_size(0);
    ck_assert_ptr_nonnull(GC_malloc_atomic(32 * MIB));
}
END_TEST

START_TEST(dont_expand_collects_rather_than_grows)
{
    GC_init();
    GC_set_min_bytes_allocd(64 * MIB);
    GC_expand_hp(8 * MIB);
    GC_gcollect();
    GC_set_dont_expand(1);

    size_t heap = GC_get_heap_size() + GC_get_unmapped_bytes();
    drop_bytes(48 * MIB);
    ck_assert_uint_le(GC_get_heap_size(), heap);
    ck_assert_msg(GC_malloc_atomic(32 * MIB) != NULL, "the heap must still grow when forced to");
}
END_TEST

/* Loop test: by GC_gcollect_and_unmap, and by GC_gcollect with forced unmapping. */
START_TEST(unmapping_returns_free_memory_which_stays_usable)
{
    for (int i = 0; i < WATCHED; i++)
        slots[i] = memset(GC_malloc(100 * KIB), 0xdd, 100 * KIB);
    size_t heap = GC_get_heap_size();
    clear_slots(slots);

    GC_set_force_unmap_on_gcollect(_i);
    for (int i = 0; i < 3; i++) {
        wipe_stack();
        (_i ? GC_gcollect : GC_gcollect_and_unmap)();
    }
    ck_assert_uint_ge(GC_get_unmapped_bytes(), 12 * MIB);
    ck_assert_uint_le(GC_get_heap_size(), heap - 12 * MIB);

    for (int i = 0; i < WATCHED; i++) {
        slots[i] = GC_malloc(100 * KIB);
        ck_assert(is_filled(slots[i], 0, 100 * KIB));
    }
}
END_TEST

/* Loop test: without and with a request for incremental mode, which need not be granted. */
START_TEST(collecting_a_little_ends_and_loses_nothing)
{
    if (_i)
        GC_enable_incremental();
    void **holder = GC_malloc(WATCHED * WORD);
    GC_start_incremental_collection();
    for (int i = 0; i < WATCHED; i++) {
        holder[i] = new_watched(40);
        GC_collect_a_little();
        churn(32 * KIB);
    }
    while (GC_collect_a_little())
        continue;
    assert_watched_live();
    clear_slots(holder);
    assert_watched_die();
}
END_TEST

START_TEST(incremental_mode_is_off_until_requested)
{
    GC_init();
    GC_word before = GC_get_gc_no();
    GC_start_incremental_collection();
    ck_assert_int_eq(GC_collect_a_little(), 0);
    ck_assert(!GC_is_incremental_mode());
    ck_assert_uint_eq(GC_get_gc_no(), before);
    ck_assert_int_eq(
        GC_incremental_protection_needs() & (GC_PROTECTS_STATIC_DATA | GC_PROTECTS_STACK), 0);
}
END_TEST

START_TEST(manually_reported_stores_are_traced)
{
    GC_set_manual_vdb_allowed(1);
    GC_enable_incremental();
    ck_assert(GC_is_init_called());
    void **holder = GC_malloc(WATCHED * WORD);
    GC_gcollect();

    for (int i = 0; i < WATCHED; i += 2) {
        GC_ptr_store_and_dirty(&holder[i], new_watched(40));
        GC_change_stubborn(holder);
        holder[i + 1] = new_watched(40);
        GC_end_stubborn_change(holder);
        churn(64 * KIB);
    }
    ck_assert_int_eq(count_set(holder), WATCHED);
    assert_watched_live();
    clear_slots(holder);
    assert_watched_die();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, collection_keeps_the_reachable_and_reclaims_the_rest);
    tcase_add_test(tests, each_collection_is_counted_once);
    tcase_add_test(tests, garbage_alone_does_not_grow_the_heap);
    tcase_add_test(tests, disabling_nests_and_stops_every_collection);
    tcase_add_test(tests, writing_the_variable_disables_collection);
    tcase_add_test(tests, automatic_collection_can_be_turned_off_alone);
    tcase_add_test(tests, minimum_allocation_spaces_collections_out);
    tcase_add_test(tests, larger_divisor_collects_more_often);
    tcase_add_test(tests, try_to_collect_completes_unless_stopped);
    tcase_add_test(tests, collection_stopped_at_any_point_loses_nothing);
    tcase_add_test(tests, default_stop_function_binds_gcollect_but_not_unmapping);
    tcase_add_test(tests, expanding_adds_free_heap);
    tcase_add_test(tests, maximum_heap_size_holds_until_it_is_lifted);
    tcase_add_test(tests, dont_expand_collects_rather_than_grows);
    tcase_add_loop_test(tests, unmapping_returns_free_memory_which_stays_usable, 0, 2);
    tcase_add_loop_test(tests, collecting_a_little_ends_and_loses_nothing, 0, 2);
    tcase_add_test(tests, incremental_mode_is_off_until_requested);
    tcase_add_test(tests, manually_reported_stores_are_traced);
}
