/* memory_limits.c - under a limit, NULL means that live data fills it, and nothing is lost. */
#include "tests/safety/holding.h"
#include "tests/safety/list.h"
#include "tests/safety/usage.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { ROOM = 32 * MIB, SMALLEST = 200, SLOTS = 2 * ROOM / SMALLEST };
enum limit { MAXIMUM_HEAP, ADDRESS_SPACE, DATA_SEGMENT, LIMITS };

/* Static, so that one stale pointer keeps one object and no more. */
static size_t *volatile slots[SLOTS];

static void set_soft_limit(int resource, rlim_t bytes)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    ck_assert_int_eq(setrlimit(resource, &limit), 0);
}

static void leave_room(enum limit limit, size_t bytes)
{
    GC_INIT();
    GC_set_warn_proc(GC_ignore_warn_proc);
    if (limit == MAXIMUM_HEAP)
        GC_set_max_heap_size(bytes);
    else if (limit == ADDRESS_SPACE)
        set_soft_limit(RLIMIT_AS, usage_of(MAPPED_BYTES) + bytes);
    else
        set_soft_limit(RLIMIT_DATA, usage_of(DATA_BYTES) + bytes);
}

/* Numbers both ends of each object.  Returns how many fitted. */
static NOINLINE size_t fill(size_t bytes, size_t total)
{
    size_t count = 0;
    for (; count < total / bytes && (slots[count] = GC_malloc(bytes)) != NULL; count++)
        slots[count][0] = slots[count][bytes / sizeof(size_t) - 1] = count;
    return count;
}

static NOINLINE void check_and_drop(size_t bytes, size_t count)
{
    size_t damaged = 0;
    for (size_t i = 0; i < count; i++) {
        damaged += slots[i][0] != i || slots[i][bytes / sizeof(size_t) - 1] != i;
        slots[i] = NULL;
    }
    ck_assert_uint_eq(damaged, 0);
}

START_TEST(null_comes_only_when_live_data_fills_the_limit_and_then_passes)
{
    static const size_t sizes[] = {1000, MIB, SMALLEST, 40000};
    leave_room(_i, ROOM);
    for (int round = 0; round < COUNT_OF(sizes); round++) {
        size_t count = fill(sizes[round], 2 * ROOM);
        check_and_drop(sizes[round], count);
        ck_assert_uint_ge(count * sizes[round], ROOM * 6 / 10);
        ck_assert_uint_le(count * sizes[round], _i == MAXIMUM_HEAP ? ROOM : ROOM * 3 / 2);
    }
}
END_TEST

static void *make_garbage(void *refusals)
{
    for (size_t done = 0, i = 0; done < 2 * ROOM; i++) {
        size_t bytes = i % 512 ? 16 + i % 61 * 16 : 100000;
        if (GC_malloc(bytes) == NULL)
            AO_fetch_and_add1(refusals);
        done += bytes;
    }
    return NULL;
}

START_TEST(garbage_of_many_times_the_limit_passes_beside_live_data)
{
    AO_t refusals = 0;
    leave_room(_i, ROOM);
    size_t count = fill(1000, ROOM * 6 / 10);
    for (int i = 0; i < 2; i++)
        make_garbage(&refusals);
    check_and_drop(1000, count);
    ck_assert_uint_eq(count, ROOM * 6 / 10 / 1000);
    ck_assert_uint_eq(refusals, 0);
}
END_TEST

START_TEST(threads_that_race_for_the_last_room_all_get_some)
{
    AO_t refusals = 0;
    pthread_t threads[4];
    leave_room(MAXIMUM_HEAP, ROOM);
    size_t count = fill(1000, ROOM / 2);
    for (int i = 0; i < COUNT_OF(threads); i++)
        threads[i] = start_thread(REGISTERED, make_garbage, &refusals);
    for (int i = 0; i < COUNT_OF(threads); i++)
        join_thread(REGISTERED, threads[i]);
    check_and_drop(1000, count);
    ck_assert_uint_eq(refusals, 0);
    ck_assert_uint_le(GC_get_heap_size(), ROOM);
}
END_TEST

START_TEST(raised_limit_is_used)
{
    leave_room(_i, ROOM / 4);
    ck_assert_ptr_null(GC_malloc_atomic(ROOM));
    leave_room(_i, 2 * ROOM);
    ck_assert_ptr_nonnull(GC_malloc_atomic(ROOM));
}
END_TEST

/* Objects with finalizers take two collections to free, with the finalizers run in between. */
START_TEST(finalizable_garbage_does_not_fill_the_limit)
{
    leave_room(MAXIMUM_HEAP, ROOM / 4);
    int refusals = 0;
    for (int i = 0; i < 1000; i++)
        refusals += new_watched(50000) == NULL;
    ck_assert_int_eq(refusals, 0);
}
END_TEST

START_TEST(collector_reserves_little_address_space)
{
    size_t before = usage_of(MAPPED_BYTES);
    churn(8 * MIB);
    GC_gcollect();
    ck_assert_uint_lt(usage_of(MAPPED_BYTES) - before, 128 * MIB);
}
END_TEST

/* Each level leaves many siblings waiting, which takes a deep mark stack. */
static NOINLINE void **new_comb(int levels, int teeth)
{
    void **comb = NULL;
    for (int level = 0; level < levels; level++) {
        void **next = GC_malloc((teeth + 1) * sizeof *next);
        for (int i = 0; i <= teeth; i++)
            next[i] = i == teeth / 2 ? (void *)comb : new_list(2);
        comb = next;
    }
    return comb;
}

START_TEST(marking_loses_nothing_when_no_more_memory_can_be_mapped)
{
    enum { LEVELS = 10000, TEETH = 16 };
    GC_INIT();
    GC_disable();
    void **comb = new_comb(LEVELS, TEETH);
    fill_with_watched(parcel);
    GC_enable();
    leave_room(DATA_SEGMENT, 0);
    assert_none_die();
    set_soft_limit(RLIMIT_DATA, RLIM_INFINITY);
    churn(ROOM);

    int damaged = 0;
    for (int level = 0; level < LEVELS; level++, comb = comb[TEETH / 2])
        for (int i = 0; i <= TEETH; i++)
            damaged += i != TEETH / 2 && !list_is_intact(comb[i], 2);
    ck_assert_int_eq(damaged, 0);
    drop(parcel);
    assert_nearly_all_die(WATCHED);
}
END_TEST

START_TEST(heap_grows_around_a_mapping_in_its_way)
{
    char *first = GC_malloc(16), *obstacle = MAP_FAILED;
    char *address = first - (size_t)first % MIB;
    for (int i = 0; i < 1024 && obstacle == MAP_FAILED; i++, address += MIB)
        obstacle = mmap(address, MIB, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    ck_assert_ptr_ne(obstacle, MAP_FAILED);
    memset(obstacle, 'x', MIB);

    size_t count = fill(40000, 2 * ROOM);
    ck_assert_uint_eq(count, 2 * ROOM / 40000);
    parcel[0] = obstacle;
    GC_gcollect();
    check_and_drop(40000, count);
    GC_gcollect_and_unmap();
    ck_assert_ptr_null(GC_base(obstacle));
    ck_assert(obstacle[0] == 'x' && memcmp(obstacle, obstacle + 1, MIB - 1) == 0);
}
END_TEST

START_TEST(heap_may_exceed_four_gibibytes)
{
    enum { PIECES = 10, PIECE_BYTES = 512 * MIB };
    GC_set_warn_proc(GC_ignore_warn_proc);
    for (int i = 0; i < PIECES; i++) {
        slots[i] = GC_malloc_atomic(PIECE_BYTES);
        ck_assert_ptr_nonnull(slots[i]);
    }
    fill_with_watched(parcel);
    assert_none_die();
    for (int i = 0; i < PIECES; i++)
        ck_assert_ptr_eq(GC_base((char *)slots[i] + PIECE_BYTES - 1), slots[i]);
    drop(parcel);
    assert_nearly_all_die(WATCHED);
}
END_TEST

START_TEST(root_ranges_are_limited_by_memory_alone)
{
    enum { RANGES = 50000, WORDS = 4 };
    static void *(*ranges)[2 * WORDS];
    ranges = calloc(RANGES, sizeof *ranges);
    for (int i = 0; i < RANGES; i++) {
        GC_add_roots(ranges[i], ranges[i] + WORDS);
        ranges[i][i % WORDS] = new_watched(16);
    }
    assert_none_die();
    for (int i = 0; i < RANGES; i += 2)
        GC_remove_roots(ranges[i], ranges[i] + WORDS);
    assert_nearly_all_die(RANGES / 2);
    ck_assert_int_le(collect_and_count_deaths(), RANGES / 2);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, null_comes_only_when_live_data_fills_the_limit_and_then_passes, 0,
                        LIMITS);
    tcase_add_loop_test(tests, garbage_of_many_times_the_limit_passes_beside_live_data, 0, LIMITS);
    tcase_add_test(tests, threads_that_race_for_the_last_room_all_get_some);
    tcase_add_loop_test(tests, raised_limit_is_used, 0, LIMITS);
    tcase_add_test(tests, finalizable_garbage_does_not_fill_the_limit);
    tcase_add_test(tests, collector_reserves_little_address_space);
    tcase_add_test(tests, marking_loses_nothing_when_no_more_memory_can_be_mapped);
    tcase_add_test(tests, heap_grows_around_a_mapping_in_its_way);
    tcase_add_test(tests, heap_may_exceed_four_gibibytes);
    tcase_add_test(tests, root_ranges_are_limited_by_memory_alone);
}
