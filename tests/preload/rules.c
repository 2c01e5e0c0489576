/* rules.c - which stacks are condemned, and which bytes count as a pointer. */
#include "src/preload/verdict.h"
#include "src/preload/wide.h"
#include "tests/support/suite.h"

struct hblk_map heap;

/* Each scan finds new dead blocks from every suspect that has any. */
static void hold_scans(struct suspect *suspects, int count, int scans)
{
    for (; scans > 0; scans--) {
        for (int i = 0; i < count; i++)
            suspects[i].leaked_now = suspects[i].dead_bytes > 0;
        verdict_reach(suspects, (size_t)count);
    }
}

START_TEST(heavy_leak_is_condemned_only_after_enough_scans)
{
    struct suspect suspect = {.dead_bytes = 100 * TOLERATED_BYTES};
    hold_scans(&suspect, 1, SCANS_OF_EVIDENCE - 1);
    ck_assert(!suspect.condemned);
    hold_scans(&suspect, 1, 1);
    ck_assert(suspect.condemned);
}
END_TEST

START_TEST(leak_is_tolerated_up_to_the_limit)
{
    struct suspect suspect = {.dead_bytes = TOLERATED_BYTES};
    hold_scans(&suspect, 1, 100);
    ck_assert(!suspect.condemned);
    suspect.dead_bytes++;
    hold_scans(&suspect, 1, 1);
    ck_assert(suspect.condemned);
}
END_TEST

START_TEST(stack_that_has_stopped_leaking_is_spared)
{
    struct suspect suspect = {.dead_bytes = 100 * TOLERATED_BYTES, .leaky_scans = 100};
    verdict_reach(&suspect, 1);
    ck_assert(!suspect.condemned);
}
END_TEST

START_TEST(light_leak_is_spared_beside_a_heavy_one)
{
    struct suspect suspects[] = {{.dead_bytes = 4 * TOLERATED_BYTES}, {.dead_bytes = MIB}, {0}};
    hold_scans(suspects, COUNT_OF(suspects), 100);
    ck_assert(suspects[0].condemned && !suspects[1].condemned && !suspects[2].condemned);
}
END_TEST

START_TEST(many_light_leaks_are_condemned_together)
{
    struct suspect suspects[500];
    for (int i = 0; i < COUNT_OF(suspects); i++)
        suspects[i] = (struct suspect){.dead_bytes = TOLERATED_BYTES / 400};
    hold_scans(suspects, COUNT_OF(suspects), SCANS_OF_EVIDENCE);
    for (int i = 0; i < COUNT_OF(suspects); i++)
        ck_assert(suspects[i].condemned);
}
END_TEST

START_TEST(small_blocks_answer_for_what_they_hold)
{
    struct suspect suspect = {.dead_bytes = KIB, .held_bytes = 2 * TOLERATED_BYTES};
    hold_scans(&suspect, 1, SCANS_OF_EVIDENCE);
    ck_assert(suspect.condemned);
}
END_TEST

START_TEST(trusted_stack_is_pardoned_and_weighs_on_no_other)
{
    struct suspect suspects[] = {
        {.dead_bytes = 2 * TOLERATED_BYTES, .trusted = true, .condemned = true},
        {.dead_bytes = TOLERATED_BYTES}};
    hold_scans(suspects, COUNT_OF(suspects), 100);
    ck_assert(!suspects[0].condemned && !suspects[1].condemned);
}
END_TEST

struct found {
    uintptr_t word;
    int count;
};

static void note_found(uintptr_t word, void *context)
{
    struct found *found = context;
    found->count += word == found->word;
    ck_assert(heap_covers(word));
}

/* How often a search of 64 bytes finds the address, when the value lies at this offset. */
static int times_found(uintptr_t address, uintptr_t value, int offset)
{
    char bytes[3 * 64] = {0}, *start = bytes + 64;
    struct found found = {address, 0};
    memcpy(start + offset, &value, sizeof value);
    wide_search((struct range){(uintptr_t)start, (uintptr_t)start + 64}, note_found, &found);
    return found.count;
}

/* The sixth byte of its addresses has three values. */
static void set_up_heap(void)
{
    heap.base = 0x31ff12340000;
    heap.extent = (size_t)3 << 39;
}

START_TEST(address_is_found_at_any_offset_inside_the_range)
{
    const uintptr_t addresses[] = {heap.base, heap.base + ((size_t)1 << 39) + 5,
                                   heap.base + heap.extent - 1};
    for (int offset = -8; offset <= 64; offset++)
        ck_assert_int_eq(times_found(addresses[_i], addresses[_i], offset),
                         offset >= 0 && offset + ADDRESS_BYTES <= 64);
}
END_TEST

START_TEST(tags_are_dropped)
{
    for (int bit = ADDRESS_BITS; bit < 64; bit++)
        ck_assert_int_eq(times_found(heap.base + 48, (heap.base + 48) | (uintptr_t)1 << bit, 8), 1);
}
END_TEST

START_TEST(addresses_beside_the_heap_are_ignored)
{
    ck_assert_int_eq(times_found(heap.base - 1, heap.base - 1, 8), 0);
    ck_assert_int_eq(times_found(heap.base + heap.extent, heap.base + heap.extent, 8), 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up_heap, NULL);
    tcase_add_test(tests, heavy_leak_is_condemned_only_after_enough_scans);
    tcase_add_test(tests, leak_is_tolerated_up_to_the_limit);
    tcase_add_test(tests, stack_that_has_stopped_leaking_is_spared);
    tcase_add_test(tests, light_leak_is_spared_beside_a_heavy_one);
    tcase_add_test(tests, many_light_leaks_are_condemned_together);
    tcase_add_test(tests, small_blocks_answer_for_what_they_hold);
    tcase_add_test(tests, trusted_stack_is_pardoned_and_weighs_on_no_other);
    tcase_add_loop_test(tests, address_is_found_at_any_offset_inside_the_range, 0, 3);
    tcase_add_test(tests, tags_are_dropped);
    tcase_add_test(tests, addresses_beside_the_heap_are_ignored);
}
