/* modes.c - what sets each mode apart.  Every test runs in all three, and only one may show it. */
#include "tests/preload/frame.h"

#include <dirent.h>

enum { BYTES = 256, HELD = 64 };

static uintptr_t held[HELD];

/* The blocks come from the same call of malloc as the leaks do, but by another caller. */
__attribute__((noinline)) static void hold_in_disguise(void)
{
    for (int i = 0; i < HELD; i++)
        held[i] = disguise(new_filled(BYTES, i));
}

static int count_damaged(void)
{
    int damaged = 0;
    for (int i = 0; i < HELD; i++)
        damaged += !is_filled(reveal(held[i]), BYTES, i);
    return damaged;
}

__attribute__((noinline)) static void leak(size_t total)
{
    for (size_t done = 0; done < total; done += BYTES)
        new_filled(BYTES, 0xee);
}

START_TEST(only_careful_mode_bounds_a_leak_and_keeps_disguised_blocks)
{
    leak(30 * MIB);
    hold_in_disguise();
    leak(150 * MIB);
    ck_assert_int_eq(peak_bytes() < 128 * MIB, !mode_is(GUARD));
    ck_assert_int_eq(count_damaged() == 0, !mode_is(EAGER));
}
END_TEST

START_TEST(only_eager_mode_reuses_a_leak_that_is_not_repeated)
{
    hold_in_disguise();
    leak(2 * MIB);
    wipe_stack();
    void *volatile *list = NULL;
    for (size_t done = 0; done < 40 * MIB; done += BYTES) {
        void *volatile *node = new_filled(BYTES, 0xee);
        *node = (void *)list;
        list = node;
    }
    ck_assert_int_eq(count_damaged() > 0, mode_is(EAGER));
    opaque((void *)list);
}
END_TEST

START_TEST(only_guard_mode_keeps_a_dangling_pointer_from_other_blocks)
{
    size_t bytes = _i ? 200 * KIB : BYTES;
    leak(100 * BYTES);
    void *volatile dangling = new_filled(bytes, 1);
    free(dangling);
    bool reused = false;
    for (size_t done = 0; done < 100 * MIB; done += bytes) {
        void *block = new_filled(bytes, 2);
        reused |= block == dangling;
        free(block);
    }
    ck_assert_int_eq(!reused, mode_is(GUARD));
    ck_assert_uint_lt(peak_bytes(), 48 * MIB);
}
END_TEST

static int count_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    REQUIRE(tasks != NULL);
    int count = 0;
    for (const struct dirent *task; (task = readdir(tasks)) != NULL;)
        count += task->d_name[0] != '.';
    closedir(tasks);
    return count;
}

START_TEST(program_that_frees_sees_almost_no_scan_and_no_thread)
{
    static void *blocks[4096];
    for (size_t i = 0; i < 100 * KIB; i++) {
        void **slot = &blocks[i * 7919 % COUNT_OF(blocks)];
        free(*slot);
        *slot = opaque(malloc(i * 31 % (16 * KIB) + 1));
    }
    if (!mode_is(GUARD))
        ck_assert_int_le(count_logged("gleaner: scan"), 2);
    ck_assert_int_eq(count_threads(), 1);
}
END_TEST

void add_tests(TCase *tests)
{
    run_in_modes(tests, ALL_MODES, NULL);
    tcase_add_test(tests, only_careful_mode_bounds_a_leak_and_keeps_disguised_blocks);
    tcase_add_test(tests, only_eager_mode_reuses_a_leak_that_is_not_repeated);
    tcase_add_loop_test(tests, only_guard_mode_keeps_a_dangling_pointer_from_other_blocks, 0, 2);
    tcase_add_test(tests, program_that_frees_sees_almost_no_scan_and_no_thread);
}
