/* fragmentation.c - though objects never move, free memory is reused or given back. */
#include "tests/safety/holding.h"
#include "tests/safety/usage.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum { SPIKE = 64 * MIB, BYTES = 120, OBJECTS = SPIKE / BYTES };

/* One root for each object, so that a stale pointer keeps one object and no more. */
static unsigned char **slots;
static size_t resident_at_start;

static void set_up(void)
{
    slots = malloc(OBJECTS * sizeof *slots);
    explicit_bzero(slots, OBJECTS * sizeof *slots);
    GC_INIT();
    GC_add_roots(slots, slots + OBJECTS);
    resident_at_start = usage_of(RESIDENT_BYTES);
}

static size_t resident_growth(void)
{
    size_t resident = usage_of(RESIDENT_BYTES);
    return resident > resident_at_start ? resident - resident_at_start : 0;
}

static NOINLINE void fill_empty_slots(size_t count, size_t bytes)
{
    for (size_t i = 0; i < count; i++)
        if (slots[i] == NULL)
            slots[i] = memset(GC_malloc(bytes), 1 + (int)(i % 200), bytes);
}

static void keep_one_in(size_t period)
{
    for (size_t i = 0; i < OBJECTS; i++)
        if (i % period != period - 1)
            slots[i] = NULL;
}

static void drop_all(void)
{
    keep_one_in(SIZE_MAX);
}

static void assert_survivors_intact(void)
{
    size_t damaged = 0;
    for (size_t i = 0; i < OBJECTS; i++)
        damaged += slots[i] && (slots[i][0] != 1 + i % 200 || slots[i][BYTES - 1] != 1 + i % 200);
    ck_assert_uint_eq(damaged, 0);
}

static const size_t sizes[] = {BYTES, 5000, MIB};

START_TEST(memory_goes_back_after_a_spike)
{
    set_up();
    fill_empty_slots(SPIKE / sizes[_i], sizes[_i]);
    ck_assert_uint_gt(resident_growth(), SPIKE * 9 / 10);
    drop_all();
    GC_gcollect();
    GC_gcollect();
    ck_assert_uint_lt(resident_growth(), SPIKE / 4);
}
END_TEST

START_TEST(memory_goes_back_without_an_explicit_collection)
{
    set_up();
    fill_empty_slots(OBJECTS, BYTES);
    drop_all();
    for (int i = 0; i < 64 && resident_growth() >= SPIKE / 2; i++)
        churn(SPIKE / 8);
    ck_assert_uint_lt(resident_growth(), SPIKE / 2);
}
END_TEST

/* A survivor every 32 KiB leaves most blocks in use, but few of their pages. */
START_TEST(sparse_survivors_hold_only_their_own_pages)
{
    set_up();
    fill_empty_slots(OBJECTS, BYTES);
    keep_one_in(8 * (size_t)sysconf(_SC_PAGESIZE) / BYTES);
    for (int i = 0; i < 3; i++)
        GC_gcollect_and_unmap();
    ck_assert_uint_lt(resident_growth(), SPIKE / 3);
    assert_survivors_intact();

    fill_empty_slots(OBJECTS, BYTES);
    assert_survivors_intact();
}
END_TEST

START_TEST(holes_between_survivors_are_reused)
{
    set_up();
    fill_empty_slots(OBJECTS, BYTES);
    size_t full = resident_growth();
    keep_one_in(2);
    GC_gcollect();
    fill_empty_slots(OBJECTS, BYTES);
    ck_assert_uint_lt(resident_growth(), full + SPIKE / 8);
    assert_survivors_intact();
}
END_TEST

START_TEST(memory_freed_in_one_size_serves_another)
{
    set_up();
    for (int round = 0; round < 2 * COUNT_OF(sizes); round++) {
        size_t bytes = sizes[round % COUNT_OF(sizes)];
        fill_empty_slots(SPIKE / 2 / bytes, bytes);
        ck_assert_uint_lt(resident_growth(), SPIKE * 7 / 8);
        drop_all();
        GC_gcollect();
    }
}
END_TEST

static void fail_on_warning(char *format, GC_word argument)
{
    ck_abort_msg(format, argument);
}

START_TEST(replacing_a_growing_buffer_is_quiet_and_bounded)
{
    set_up();
    GC_set_warn_proc(fail_on_warning);
    for (size_t bytes = 4 * MIB; bytes < 8 * MIB; bytes += MIB / 16) {
        slots[0] = memset(GC_malloc_atomic(bytes), 1, bytes);
        ck_assert_uint_lt(resident_growth(), SPIKE);
    }
}
END_TEST

/* Stripes of addresses, far wider than a block, are left dense and sparse in turn. */
static bool is_in_dense_stripe(const void *object)
{
    return (uintptr_t)object / MIB % 2;
}

START_TEST(dense_blocks_fill_before_sparse_ones)
{
    enum { COUNT = OBJECTS / 2, NEW = COUNT / 8 };
    set_up();
    fill_empty_slots(COUNT, BYTES);
    for (size_t i = 0; i < COUNT; i++)
        if (i % (is_in_dense_stripe(slots[i]) ? 2 : 32) != 0)
            slots[i] = NULL;
    GC_gcollect();

    size_t in_dense = 0;
    for (size_t i = COUNT; i < COUNT + NEW; i++) {
        slots[i] = GC_malloc(BYTES);
        in_dense += is_in_dense_stripe(slots[i]);
    }
    ck_assert_uint_gt(in_dense, NEW * 3 / 4);
}
END_TEST

START_TEST(room_of_a_dead_buffer_is_kept_for_the_next_one)
{
    set_up();
    struct rusage before = {0}, after;
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); /* so that faults count pages */
    for (int round = 0; round < 24; round++) {
        if (round == 8)
            getrusage(RUSAGE_SELF, &before);
        slots[0] = memset(GC_malloc_atomic(SPIKE), 1, SPIKE);
    }
    getrusage(RUSAGE_SELF, &after);
    ck_assert_int_lt(after.ru_minflt - before.ru_minflt, 4 * (long)SPIKE / 4096);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, memory_goes_back_after_a_spike, 0, COUNT_OF(sizes));
    tcase_add_test(tests, memory_goes_back_without_an_explicit_collection);
    tcase_add_test(tests, sparse_survivors_hold_only_their_own_pages);
    tcase_add_test(tests, holes_between_survivors_are_reused);
    tcase_add_test(tests, memory_freed_in_one_size_serves_another);
    tcase_add_test(tests, replacing_a_growing_buffer_is_quiet_and_bounded);
    tcase_add_test(tests, dense_blocks_fill_before_sparse_ones);
    tcase_add_test(tests, room_of_a_dead_buffer_is_kept_for_the_next_one);
}
