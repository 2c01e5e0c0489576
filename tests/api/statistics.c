/* statistics.c - the counters, which may lag by one allocation cache for each size in use. */
#include "tests/api/support.h"

#include <stddef.h>

#define SLACK (64 * KIB)
#define assert_near(actual, expected)                                                              \
    do {                                                                                           \
        ck_assert_uint_le(actual, (expected) + SLACK);                                             \
        ck_assert_uint_ge((actual) + SLACK, expected);                                             \
    } while (0)

enum { CELL = 128, CELLS = 2 * MIB / CELL };

static void *volatile cells[CELLS];

static void allocate_two_mib(void *(*allocate)(size_t))
{
    for (int i = 0; i < CELLS; i++)
        cells[i] = allocate(CELL - 1);
}

static void release_cells(bool explicitly)
{
    for (int i = 0; i < CELLS; i++) {
        if (explicitly)
            GC_free(cells[i]);
        cells[i] = NULL;
    }
}

static struct GC_prof_stats_s profile(void)
{
    struct GC_prof_stats_s stats;
    ck_assert_uint_eq(GC_get_prof_stats(&stats, sizeof stats), sizeof stats);
    return stats;
}

START_TEST(allocated_bytes_are_counted_in_total_and_since_the_collection)
{
    GC_gcollect();
    GC_disable();
    size_t total = GC_get_total_bytes();
    allocate_two_mib(GC_malloc);
    GC_reachable_here(GC_malloc_atomic(MIB - 1));
    assert_near(GC_get_bytes_since_gc(), 3 * MIB);
    assert_near(GC_get_total_bytes(), total + 3 * MIB);

    total = GC_get_total_bytes();
    GC_enable();
    GC_gcollect();
    assert_near(GC_get_bytes_since_gc(), 0);
    ck_assert_uint_ge(GC_get_total_bytes(), total);
    assert_near(GC_get_total_bytes(), total);
}
END_TEST

static void *allocate_and_leave(void *unused)
{
    allocate_two_mib(GC_malloc);
    return unused;
}

START_TEST(total_includes_threads_that_have_ended)
{
    pthread_t thread;
    GC_init();
    size_t total = GC_get_total_bytes();
    ck_assert_int_eq(GC_pthread_create(&thread, NULL, allocate_and_leave, NULL), 0);
    ck_assert_int_eq(GC_pthread_join(thread, NULL), 0);
    assert_near(GC_get_total_bytes(), total + 2 * MIB);
}
END_TEST

START_TEST(freed_bytes_are_counted_until_the_next_collection)
{
    allocate_two_mib(GC_malloc);
    GC_gcollect();
    release_cells(true);
    assert_near(GC_get_expl_freed_bytes_since_gc(), 2 * MIB);
    GC_gcollect();
    assert_near(GC_get_expl_freed_bytes_since_gc(), 0);
}
END_TEST

START_TEST(uncollectable_bytes_follow_allocation_and_free)
{
    GC_init();
    GC_set_non_gc_bytes(MIB);
    allocate_two_mib(GC_malloc_uncollectable);
    ck_assert_uint_gt(GC_get_non_gc_bytes(), 2 * MIB + MIB / 2);
    ck_assert_uint_le(GC_get_non_gc_bytes(), 3 * MIB + SLACK);

    GC_word held = GC_get_non_gc_bytes();
    release_cells(true);
    assert_near(GC_get_non_gc_bytes(), held - 2 * MIB);
}
END_TEST

START_TEST(use_and_free_space_follow_the_live_data)
{
    allocate_two_mib(GC_malloc);
    collect();
    size_t use = GC_get_memory_use();
    size_t spare = GC_get_free_bytes() + GC_get_unmapped_bytes();
    ck_assert_uint_ge(use, 2 * MIB);
    ck_assert_uint_le(use, GC_get_heap_size());
    ck_assert_uint_ge(GC_get_heap_size() - GC_get_free_bytes(), 2 * MIB);
    ck_assert_uint_ge(GC_get_obtained_from_os_bytes(),
                      GC_get_heap_size() + GC_get_unmapped_bytes());

    release_cells(false);
    collect();
    ck_assert_uint_le(GC_get_memory_use(), use - MIB);
    ck_assert_uint_ge(GC_get_free_bytes() + GC_get_unmapped_bytes(), spare + MIB);
}
END_TEST

START_TEST(reclaimed_bytes_are_counted)
{
    allocate_two_mib(GC_malloc);
    collect();
    ck_assert_uint_lt(profile().bytes_reclaimed_since_gc, MIB);
    release_cells(false);
    collect();
    ck_assert_uint_ge(profile().bytes_reclaimed_since_gc, MIB);
    collect();
    ck_assert_uint_ge(profile().reclaimed_bytes_before_gc, MIB);
}
END_TEST

static void make_every_counter_move(void)
{
    allocate_two_mib(GC_malloc);
    release_cells(false);
    GC_gcollect_and_unmap();
    GC_gcollect_and_unmap();
    GC_reachable_here(GC_malloc_uncollectable(100 * KIB));
    GC_free(GC_malloc(200 * KIB));
}

START_TEST(heap_usage_agrees_with_the_getters)
{
    GC_word heap, spare, unmapped, recent, total;
    make_every_counter_move();
    GC_get_heap_usage_safe(NULL, NULL, NULL, NULL, NULL);
    GC_get_heap_usage_safe(&heap, &spare, &unmapped, &recent, &total);
    ck_assert_uint_eq(heap, GC_get_heap_size());
    ck_assert_uint_eq(spare, GC_get_free_bytes());
    ck_assert_uint_eq(unmapped, GC_get_unmapped_bytes());
    ck_assert_uint_eq(recent, GC_get_bytes_since_gc());
    ck_assert_uint_eq(total, GC_get_total_bytes());
}
END_TEST

START_TEST(profile_agrees_with_the_getters)
{
    make_every_counter_move();
    struct GC_prof_stats_s stats = profile();
    ck_assert_uint_eq(stats.heapsize_full, GC_get_heap_size() + GC_get_unmapped_bytes());
    ck_assert_uint_eq(stats.free_bytes_full, GC_get_free_bytes() + GC_get_unmapped_bytes());
    ck_assert_uint_eq(stats.unmapped_bytes, GC_get_unmapped_bytes());
    ck_assert_uint_eq(stats.bytes_allocd_since_gc, GC_get_bytes_since_gc());
    ck_assert_uint_eq(stats.allocd_bytes_before_gc, GC_get_total_bytes() - GC_get_bytes_since_gc());
    ck_assert_uint_eq(stats.non_gc_bytes, GC_get_non_gc_bytes());
    ck_assert_uint_eq(stats.gc_no, GC_get_gc_no());
    ck_assert_uint_eq(stats.markers_m1, GC_get_parallel());
    ck_assert_uint_eq(stats.expl_freed_bytes_since_gc, GC_get_expl_freed_bytes_since_gc());
    ck_assert_uint_eq(stats.obtained_from_os_bytes, GC_get_obtained_from_os_bytes());

    struct GC_prof_stats_s unlocked;
    GC_alloc_lock();
    size_t filled = GC_get_prof_stats_unsafe(&unlocked, sizeof unlocked);
    GC_alloc_unlock();
    ck_assert_uint_eq(filled, sizeof unlocked);
    ck_assert_mem_eq(&unlocked, &stats, sizeof stats);
}
END_TEST

START_TEST(profile_fits_the_struct_of_an_older_or_newer_client)
{
    struct {
        struct GC_prof_stats_s known;
        GC_word future[2];
    } buffer;
    GC_gcollect();

    size_t old_bytes = offsetof(struct GC_prof_stats_s, expl_freed_bytes_since_gc);
    memset(&buffer, 0xdd, sizeof buffer);
    ck_assert_uint_eq(GC_get_prof_stats(&buffer.known, old_bytes), old_bytes);
    ck_assert_uint_eq(buffer.known.gc_no, GC_get_gc_no());
    ck_assert(is_filled((char *)&buffer + old_bytes, 0xdd, sizeof buffer - old_bytes));

    ck_assert_uint_eq(GC_get_prof_stats(&buffer.known, sizeof buffer), sizeof buffer.known);
    ck_assert(is_filled(buffer.future, 0xff, sizeof buffer.future));
}
END_TEST

static size_t sum_under_lock;

static void read_counters(GC_EventType event)
{
    (void)event;
    sum_under_lock = GC_get_heap_size() + GC_get_free_bytes() + GC_get_unmapped_bytes() +
                     GC_get_bytes_since_gc() + GC_get_total_bytes() + GC_get_gc_no() +
                     GC_get_expl_freed_bytes_since_gc() + GC_get_obtained_from_os_bytes() +
                     GC_get_non_gc_bytes() + GC_get_size_map_at(0);
}

START_TEST(getters_work_inside_a_collection)
{
    start_bystanders();
    GC_set_on_collection_event(read_counters);
    GC_gcollect();
    ck_assert_uint_gt(sum_under_lock, 0);
}
END_TEST

START_TEST(size_map_predicts_object_sizes)
{
    for (int bytes = 0; bytes <= 1000; bytes += 7) {
        size_t actual = GC_size(GC_malloc(bytes));
        ck_assert_uint_eq(GC_get_size_map_at(bytes), actual);
    }
    ck_assert_uint_eq(GC_get_size_map_at(-1), SIZE_MAX);
    ck_assert_uint_eq(GC_get_size_map_at(1 << 30), SIZE_MAX);
}
END_TEST

START_TEST(collection_time_accumulates_once_measurement_starts)
{
    allocate_two_mib(GC_malloc);
    for (int i = 0; i < 20; i++)
        GC_gcollect();
    ck_assert_uint_eq(GC_get_full_gc_total_time(), 0);

    GC_start_performance_measurement();
    for (int i = 0; i < 10000 && GC_get_full_gc_total_time() == 0; i++)
        GC_gcollect();
    ck_assert_uint_gt(GC_get_full_gc_total_time(), 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, allocated_bytes_are_counted_in_total_and_since_the_collection);
    tcase_add_test(tests, total_includes_threads_that_have_ended);
    tcase_add_test(tests, freed_bytes_are_counted_until_the_next_collection);
    tcase_add_test(tests, uncollectable_bytes_follow_allocation_and_free);
    tcase_add_test(tests, use_and_free_space_follow_the_live_data);
    tcase_add_test(tests, reclaimed_bytes_are_counted);
    tcase_add_test(tests, heap_usage_agrees_with_the_getters);
    tcase_add_test(tests, profile_agrees_with_the_getters);
    tcase_add_test(tests, profile_fits_the_struct_of_an_older_or_newer_client);
    tcase_add_test(tests, getters_work_inside_a_collection);
    tcase_add_test(tests, size_map_predicts_object_sizes);
    tcase_add_test(tests, collection_time_accumulates_once_measurement_starts);
}
