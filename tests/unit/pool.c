/* pool.c - free blocks, and the heap's dealings with the system. */
#include "platform/memory.h"
#include "tests/support/suite.h"
#include "tests/support/system.h"
#include "tests/unit/fixture.h"

#include <string.h>

enum { DIRT = 0x5a };

static size_t bytes_of(const struct span *run)
{
    return (size_t)run->blocks * HBLK_BYTES;
}

static struct span *take(size_t blocks)
{
    struct span *run = pool_take(blocks, 1, POOL_MAY_GROW);
    expect(run != NULL && run->blocks == blocks, "no run of %zu blocks", blocks);
    return run;
}

static struct span *take_and_soil(size_t blocks)
{
    struct span *run = take(blocks);
    memset((void *)span_start(run), DIRT, bytes_of(run));
    return run;
}

START_TEST(neighbours_join_in_whatever_order_they_are_given)
{
    static const int orders[6][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                     {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    struct span *runs[3];
    for (int i = 0; i < 3; i++)
        runs[i] = take(2 * (size_t)i + 1);
    for (int i = 0; i < 3; i++) {
        ck_assert_ptr_null(pool_take(9, 1, POOL_RESIDENT_ONLY));
        pool_give(runs[orders[_i][i]]);
    }
    ck_assert_ptr_eq(pool_take(9, 1, POOL_RESIDENT_ONLY), runs[0]);
    ck_assert_ptr_null(pool_take(1, 1, POOL_RESIDENT_ONLY));
}
END_TEST

START_TEST(request_gets_the_shortest_run_that_fits)
{
    static const size_t lengths[] = {9, 3, 5, 40};
    struct span *runs[COUNT_OF(lengths)];
    for (int i = 0; i < COUNT_OF(runs); i++) {
        runs[i] = take(lengths[i]);
        take(1);
    }
    for (int i = 0; i < COUNT_OF(runs); i++)
        pool_give(runs[i]);
    ck_assert_ptr_null(pool_take(41, 1, POOL_RESIDENT_ONLY));
    ck_assert_ptr_eq(take(4), runs[2]);
    ck_assert_ptr_eq(take(10), runs[3]);
    ck_assert_ptr_eq(take(3), runs[1]);
}
END_TEST

START_TEST(used_memory_comes_first_and_is_not_called_zeroed)
{
    ck_assert_ptr_null(pool_take(1, 1, POOL_RESIDENT_ONLY));
    struct span *run = take_and_soil(4);
    ck_assert(run->zeroed);
    pool_give(run);
    ck_assert_ptr_eq(take(4), run);
    ck_assert(!run->zeroed);
}
END_TEST

START_TEST(aligned_run_costs_only_its_own_blocks)
{
    size_t alignment = (size_t)1 << _i;
    struct span *first = take(2), *aligned = pool_take(3, alignment, POOL_MAY_GROW);
    ck_assert_uint_eq(span_start(aligned) % (alignment * HBLK_BYTES), 0);
    ck_assert_uint_eq(pool_usage.in_use, 5 * HBLK_BYTES);
    if (aligned > first + 2)
        ck_assert(pool_extend(first, (size_t)(aligned - first), POOL_MAY_GROW));
}
END_TEST

START_TEST(run_extends_only_over_free_blocks_within_reach)
{
    struct span *run = take(2), *next = take(4), *last = take(1);
    ck_assert(!pool_extend(run, 3, POOL_MAY_GROW));
    pool_give(next);
    ck_assert(!pool_extend(run, 7, POOL_MAY_GROW));
    ck_assert(pool_extend(run, 6, POOL_RESIDENT_ONLY) && !run->zeroed);
    ck_assert(!pool_extend(last, 2, POOL_RESIDENT_ONLY));
    ck_assert(pool_extend(last, 2, POOL_MAY_GROW) && last->zeroed);
    ck_assert_uint_eq(pool_usage.in_use, 8 * HBLK_BYTES);
}
END_TEST

START_TEST(run_extends_over_resident_and_discarded_blocks_together)
{
    struct span *run = take(2);
    pool_give(take_and_soil(4));
    ck_assert(!pool_extend(run, 8, POOL_RESIDENT_ONLY));
    ck_assert(pool_extend(run, 8, POOL_MAY_GROW) && !run->zeroed);
    ck_assert_uint_eq(pool_usage.in_use, 8 * HBLK_BYTES);
    ck_assert_uint_eq(pool_usage.resident_free, 0);
}
END_TEST

START_TEST(few_soiled_blocks_leave_a_long_extension_zeroed)
{
    struct span *run = take(2);
    pool_give(take_and_soil(4));
    ck_assert(pool_extend(run, 100, POOL_MAY_GROW) && run->zeroed);
    ck_assert(is_filled((void *)span_start(run + 2), 0, 98 * HBLK_BYTES));
}
END_TEST

START_TEST(long_run_is_used_again_after_its_end_was_trimmed)
{
    struct span *run = take_and_soil(400);
    take(1);
    pool_give(run);
    pool_trim(380 * HBLK_BYTES);
    ck_assert_ptr_eq(take(400), run);
    ck_assert(run->blocks == 400 && !run->zeroed);
    ck_assert_uint_eq(pool_footprint(), 401 * HBLK_BYTES);
}
END_TEST

START_TEST(trimming_gives_back_the_surplus_and_no_more)
{
    struct span *given = take_and_soil(40), *kept = take_and_soil(4);
    pool_give(given);
    pool_trim(10 * HBLK_BYTES);
    ck_assert_uint_eq(pool_usage.resident_free, 10 * HBLK_BYTES);
    ck_assert_uint_eq(resident_bytes(span_start(given), 40 * HBLK_BYTES),
                      align_up(10 * HBLK_BYTES, os_page_bytes()));
    ck_assert(is_filled((void *)span_start(kept), DIRT, bytes_of(kept)));

    pool_trim(0);
    ck_assert_ptr_eq(take(40), given);
    ck_assert(given->zeroed && is_filled((void *)span_start(given), 0, bytes_of(given)));
}
END_TEST

START_TEST(unmapped_runs_are_mapped_again_before_the_heap_grows)
{
    struct span *given = take_and_soil(400), *kept = take_and_soil(1);
    size_t blocks = heap_blocks();
    pool_give(given);
    pool_trim(0);
    pool_unmap_unused();
    ck_assert(!os_is_mapped(span_start(given + 200)));
    ck_assert(is_filled((void *)span_start(kept), DIRT, HBLK_BYTES));
    take_and_soil(300);
    ck_assert_uint_eq(heap_blocks(), blocks);
}
END_TEST

static void assert_pool_avoids_a_mapping_at(uintptr_t hole)
{
    const size_t bytes = 5 * HBLK_BYTES;
    hole = align_up(hole, os_page_bytes());
    ck_assert_int_eq(os_map_at(hole, bytes, false), OS_MAPPED);
    memset((void *)hole, ~DIRT, bytes);
    struct span *runs[40];
    for (int i = 0; i < COUNT_OF(runs); i++)
        runs[i] = take_and_soil(20);
    ck_assert(heap_covers(hole) && !is_live((void *)hole));

    for (int i = 0; i < COUNT_OF(runs); i++)
        pool_give(runs[i]);
    pool_trim(0);
    pool_unmap_unused();
    ck_assert(os_is_mapped(hole) && is_filled((void *)hole, ~DIRT, bytes));
}

START_TEST(heap_grows_past_another_mapping)
{
    take(1);
    assert_pool_avoids_a_mapping_at(heap.base + heap.extent + (size_t)_i * HBLK_BYTES);
}
END_TEST

START_TEST(mapping_that_moves_into_an_unmapped_run_is_left_alone)
{
    struct span *run = take(400);
    pool_give(run);
    pool_trim(0);
    pool_unmap_unused();
    assert_pool_avoids_a_mapping_at(span_start(run + 200 * (size_t)_i));
}
END_TEST

START_TEST(limit_is_reached_exactly_and_never_passed)
{
    pool_set_limit(20 * HBLK_BYTES);
    struct span *first = take(12);
    ck_assert_ptr_null(pool_take(9, 1, POOL_MAY_GROW));
    struct span *last = take(8);
    ck_assert(!pool_extend(last, 9, POOL_MAY_GROW));
    pool_give(first);
    ck_assert(pool_extend(last, 15, POOL_MAY_GROW));
    ck_assert_uint_le(pool_usage.in_use + pool_usage.resident_free, 20 * HBLK_BYTES);

    pool_set_limit(HBLK_BYTES);
    ck_assert_ptr_null(pool_take(1, 1, POOL_MAY_GROW));
    pool_set_limit(SIZE_MAX);
    take(100);
}
END_TEST

START_TEST(refused_request_leaves_the_pool_usable)
{
    struct span *kept = take_and_soil(4);
    ck_assert_ptr_null(pool_take(MAX_BLOCKS, 1, POOL_MAY_GROW));
    refuse_mappings(true);
    struct span *refused = pool_take(1000, 1, POOL_MAY_GROW);
    refuse_mappings(false);
    ck_assert_ptr_null(refused);
    ck_assert_uint_eq(pool_usage.in_use, bytes_of(kept));
    take_and_soil(1000);
    ck_assert(is_filled((void *)span_start(kept), DIRT, bytes_of(kept)));
}
END_TEST

START_TEST(reserved_memory_needs_no_further_mapping)
{
    ck_assert(!pool_reserve(SIZE_MAX));
    ck_assert(pool_reserve(16 * MIB));
    refuse_mappings(true);
    struct span *run = pool_take(16 * MIB / HBLK_BYTES, 1, POOL_MAY_GROW);
    refuse_mappings(false);
    ck_assert_ptr_nonnull(run);
}
END_TEST

/* Replaces the first word of each block, which must be as expected unless that is UINTPTR_MAX. */
static void restamp(const struct span *run, uintptr_t expected, uintptr_t stamp)
{
    for (size_t block = 0; block < run->blocks; block++) {
        uintptr_t *word = (uintptr_t *)span_start(run + block);
        expect(expected == UINTPTR_MAX || *word == expected, "%zu is now %zu", expected, *word);
        *word = stamp;
    }
}

/* _i is the seed. */
START_TEST(runs_never_overlap_and_zeroed_ones_hold_zeros)
{
    struct span *runs[64] = {0};
    size_t in_use = 0;
    seed_random(_i);
    for (int step = 0; step < 2000; step++) {
        size_t i = random_below(COUNT_OF(runs)), stamp = i + 1;
        struct span *old = runs[i];
        if (old != NULL) {
            restamp(old, stamp, stamp);
            in_use -= bytes_of(old);
            pool_give(old);
        }
        size_t blocks = 1 + random_below(64 >> random_below(6));
        runs[i] = pool_take(blocks, (size_t)1 << random_below(3), POOL_MAY_GROW);
        in_use += blocks * HBLK_BYTES;
        expect(runs[i] != NULL && pool_usage.in_use == in_use, "step %d: wrong usage", step);
        restamp(runs[i], runs[i]->zeroed ? 0 : UINTPTR_MAX, stamp);
        if (random_below(50) == 0)
            pool_trim(random_below(MIB));
        if (random_below(200) == 0)
            pool_unmap_unused();
    }
}
END_TEST

START_TEST(soiled_blocks_between_long_runs_do_not_make_the_heap_grow)
{
    struct span *first = take(800), *between = take_and_soil(4), *last = take(800);
    take(1);
    pool_give(first);
    pool_give(last);
    pool_trim(0);
    pool_give(between);
    size_t top = heap_blocks();
    ck_assert(take(801)->zeroed);
    ck_assert_uint_eq(heap_blocks(), top);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start_heap, NULL);
    tcase_add_loop_test(tests, neighbours_join_in_whatever_order_they_are_given, 0, 6);
    tcase_add_test(tests, request_gets_the_shortest_run_that_fits);
    tcase_add_test(tests, used_memory_comes_first_and_is_not_called_zeroed);
    tcase_add_loop_test(tests, aligned_run_costs_only_its_own_blocks, 0, 11);
    tcase_add_test(tests, run_extends_only_over_free_blocks_within_reach);
    tcase_add_test(tests, run_extends_over_resident_and_discarded_blocks_together);
    tcase_add_test(tests, few_soiled_blocks_leave_a_long_extension_zeroed);
    tcase_add_test(tests, long_run_is_used_again_after_its_end_was_trimmed);
    tcase_add_test(tests, trimming_gives_back_the_surplus_and_no_more);
    tcase_add_test(tests, unmapped_runs_are_mapped_again_before_the_heap_grows);
    tcase_add_loop_test(tests, heap_grows_past_another_mapping, 0, 2);
    tcase_add_loop_test(tests, mapping_that_moves_into_an_unmapped_run_is_left_alone, 0, 2);
    tcase_add_test(tests, limit_is_reached_exactly_and_never_passed);
    tcase_add_test(tests, reserved_memory_needs_no_further_mapping);
    tcase_add_loop_test(tests, runs_never_overlap_and_zeroed_ones_hold_zeros, 0, 3);
    if (!is_emulated())
        tcase_add_test(tests, refused_request_leaves_the_pool_usable);
    tcase_add_test(tests, soiled_blocks_between_long_runs_do_not_make_the_heap_grow);
}
