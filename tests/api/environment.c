/* environment.c - the environment variables, which initialization reads. */
#include "tests/api/support.h"

#include <sys/wait.h>

static void *volatile slots[WATCHED];

static void start_with(const char *name, const char *value)
{
    setenv(name, value, 1);
    capture(STDERR_FILENO);
    GC_init();
}

static void assert_collects(void)
{
    fill_with_watched(slots);
    churn(MIB);
    assert_watched_live();
    clear_slots(slots);
    assert_watched_die();
}

#define HEAP_BYTES (32 * MIB)

static const char *const spellings[] = {
    "33554432", "32768k", "32M",
#ifndef PEER_LIBGC
    "32768K",   "32m",    "  32M ", "32M\r",
#endif
};

START_TEST(initial_heap_size_is_granted)
{
    start_with("GC_INITIAL_HEAP_SIZE", spellings[_i]);
    ck_assert_uint_ge(GC_get_heap_size(), HEAP_BYTES);
    ck_assert_uint_lt(GC_get_heap_size(), 2 * HEAP_BYTES);
    ck_assert_str_eq(captured(STDERR_FILENO), "");

    GC_word before = GC_get_gc_no();
    for (size_t done = 0; done < HEAP_BYTES / 2; done += KIB)
        GC_reachable_here(GC_malloc_atomic(KIB - 1));
    ck_assert_uint_eq(GC_get_gc_no(), before);
}
END_TEST

START_TEST(maximum_heap_size_is_enforced)
{
    start_with("GC_MAXIMUM_HEAP_SIZE", spellings[_i]);
    ck_assert_str_eq(captured(STDERR_FILENO), "");
    ck_assert_ptr_null(GC_malloc_atomic(HEAP_BYTES + MIB));
    ck_assert_ptr_nonnull(GC_malloc_atomic(HEAP_BYTES / 2));
}
END_TEST

START_TEST(sizes_can_be_in_gibibytes)
{
    start_with("GC_MAXIMUM_HEAP_SIZE", _i ? "1g" : "1G");
    ck_assert_int_eq(GC_expand_hp(1025 * MIB), 0);
    ck_assert_int_eq(GC_expand_hp(64 * MIB), 1);
}
END_TEST

static long divisor(void)
{
    return (long)GC_get_free_space_divisor();
}

static long full_frequency(void)
{
    return GC_get_full_freq();
}

static long time_limit(void)
{
    return (long)GC_get_time_limit();
}

static long markers(void)
{
    GC_start_mark_threads();
    return GC_get_parallel() + 1;
}

static long force_unmap(void)
{
    return GC_get_force_unmap_on_gcollect();
}

static long entire_heap(void)
{
    return GC_use_entire_heap;
}

static long disabled(void)
{
    return GC_is_disabled();
}

static const struct {
    const char *name, *value;
    long (*get)(void);
    long expected;
} settings[] = {
    {"GC_FREE_SPACE_DIVISOR", "7", divisor, 7},
    {"GC_FULL_FREQUENCY", "4", full_frequency, 4},
    {"GC_PAUSE_TIME_TARGET", "15", time_limit, 15},
    {"GC_MARKERS", "1", markers, 1},
    {"GC_MARKERS", "3", markers, 3},
    {"GC_NPROCS", "1", markers, 1},
    {"GC_NPROCS", "3", markers, 3},
    {"GC_FORCE_UNMAP_ON_GCOLLECT", "1", force_unmap, 1},
    {"GC_FORCE_UNMAP_ON_GCOLLECT", "0", force_unmap, 0},
    {"GC_USE_ENTIRE_HEAP", "1", entire_heap, 1},
    {"GC_USE_ENTIRE_HEAP", "0", entire_heap, 0},
    {"GC_DONT_GC", "1", disabled, 1},
};

START_TEST(variable_sets_its_setting)
{
    unsetenv("GC_MARKERS");
    start_with(settings[_i].name, settings[_i].value);
    ck_assert_int_eq(settings[_i].get(), settings[_i].expected);
    ck_assert_str_eq(captured(STDERR_FILENO), "");
}
END_TEST

START_TEST(variable_turns_interior_pointers_on_against_the_program)
{
    GC_set_all_interior_pointers(0);
    start_with("GC_ALL_INTERIOR_POINTERS", "1");
    ck_assert_int_eq(GC_get_all_interior_pointers(), 1);
}
END_TEST

START_TEST(variable_forbids_incremental_mode)
{
    start_with("GC_DISABLE_INCREMENTAL", "1");
    GC_enable_incremental();
    ck_assert(!GC_is_incremental_mode());
}
END_TEST

static const char *const harmless[][2] = {
    {"GC_ENABLE_INCREMENTAL", "1"},
    {"GC_USE_GETWRITEWATCH", "0"},
    {"GC_RETRY_SIGNALS", "0"},
    {"GC_NO_BLACKLIST_WARNING", "1"},
    {"GC_LARGE_ALLOC_WARN_INTERVAL", "30000"},
    {"GC_UNMAP_THRESHOLD", "2"},
    {"GC_USE_ENTIRE_HEAP", "1"},
    {"GLEANER_VERIFY", "1"},
};

START_TEST(variable_changes_no_result)
{
    start_with(harmless[_i][0], harmless[_i][1]);
    assert_collects();
    ck_assert_str_eq(captured(STDERR_FILENO), "");
}
END_TEST

START_TEST(unmap_threshold_of_zero_keeps_all_memory)
{
    start_with("GC_UNMAP_THRESHOLD", "0");
    GC_free(memset(GC_malloc_atomic(16 * MIB), 0xdd, 16 * MIB));
    for (int i = 0; i < 20; i++)
        GC_gcollect();
    ck_assert_uint_eq(GC_get_unmapped_bytes(), 0);
}
END_TEST

static const struct {
    const char *name;
    int fd;
} chatty[] = {
    {"GC_PRINT_STATS", STDERR_FILENO},
    {"GC_PRINT_VERBOSE_STATS", STDERR_FILENO},
    {"GC_PRINT_ADDRESS_MAP", STDERR_FILENO},
    {"GC_DUMP_REGULARLY", STDOUT_FILENO},
};

START_TEST(variable_makes_each_collection_print)
{
    capture(STDOUT_FILENO);
    start_with(chatty[_i].name, "1");
    capture(chatty[_i].fd);
    GC_gcollect();
    ck_assert_int_gt(count_lines(captured(chatty[_i].fd)), 0);
}
END_TEST

START_TEST(collector_is_silent_by_default)
{
    capture(STDOUT_FILENO);
    capture(STDERR_FILENO);
    assert_collects();
    ck_assert_str_eq(captured(STDOUT_FILENO), "");
    ck_assert_str_eq(captured(STDERR_FILENO), "");
}
END_TEST

START_TEST(log_follows_the_chosen_descriptor)
{
    start_with("GC_PRINT_STATS", "1");
    capture(STDOUT_FILENO);
    capture(STDERR_FILENO);
    GC_set_log_fd(STDOUT_FILENO);
    GC_gcollect();
    ck_assert_int_gt(count_lines(captured(STDOUT_FILENO)), 0);
    ck_assert_str_eq(captured(STDERR_FILENO), "");
}
END_TEST

/* Loop test: without GC_ONLY_LOG_TO_FILE, then with it. */
START_TEST(log_file_takes_the_log_and_by_default_all_other_output)
{
    char path[] = "/tmp/gleaner-log-XXXXXX";
    int file = mkstemp(path);
    ck_assert_int_ge(file, 0);
    setenv("GC_LOG_FILE", path, 1);
    if (_i)
        setenv("GC_ONLY_LOG_TO_FILE", "1", 1);
    capture(STDOUT_FILENO);
    start_with("GC_PRINT_STATS", "1");
    GC_gcollect();
    unlink(path);
    ck_assert_int_gt(count_lines(captured(file)), 0);
    ck_assert_str_eq(captured(STDERR_FILENO), "");

    GC_dump_named("landmark");
    ck_assert_int_eq(strstr(captured(file), "landmark") != NULL, !_i);
    ck_assert_int_eq(strstr(captured(STDOUT_FILENO), "landmark") != NULL, _i);
}
END_TEST

START_TEST(loop_on_abort_keeps_a_failed_process_for_the_debugger)
{
    capture(STDERR_FILENO);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        setenv("GC_LOOP_ON_ABORT", "1", 1);
        GC_same_obj(GC_malloc(8), GC_malloc(800));
        _exit(0);
    }
    ck_assert_int_gt(child, 0);
    while (lseek(STDERR_FILENO, 0, SEEK_CUR) == 0)
        usleep(1000);
    usleep(30000);

    int status = 0;
    kill(child, SIGKILL);
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}
END_TEST

#ifndef PEER_LIBGC
static const char *const bad_values[][2] = {
    {"GC_INITIAL_HEAP_SIZE", "plenty"},
    {"GC_INITIAL_HEAP_SIZE", "64MB!"},
    {"GC_INITIAL_HEAP_SIZE", "-64M"},
    {"GC_INITIAL_HEAP_SIZE", "99999999999999999999"},
    {"GC_MAXIMUM_HEAP_SIZE", "1q"},
    {"GC_MAXIMUM_HEAP_SIZE", "1.5G"},
    {"GC_MAXIMUM_HEAP_SIZE", "17179869184G"},
    {"GC_FREE_SPACE_DIVISOR", "0"},
    {"GC_FREE_SPACE_DIVISOR", "7x"},
    {"GC_FULL_FREQUENCY", "often"},
    {"GC_PAUSE_TIME_TARGET", "-1"},
    {"GC_MARKERS", "many"},
    {"GC_NPROCS", "many"},
    {"GC_UNMAP_THRESHOLD", "never"},
};

START_TEST(bad_value_gets_one_line_and_the_default_stays)
{
    start_with(bad_values[_i][0], bad_values[_i][1]);
    ck_assert_uint_lt(GC_get_heap_size(), 32 * MIB);
    ck_assert_int_eq(divisor(), 3);
    ck_assert_int_eq(full_frequency(), 19);
    ck_assert_int_eq(time_limit(), GC_TIME_UNLIMITED);
    ck_assert_ptr_nonnull(GC_malloc_atomic(32 * MIB));
    assert_collects();

    const char *complaint = captured(STDERR_FILENO);
    ck_assert_int_eq(count_lines(complaint), 1);
    ck_assert_ptr_nonnull(strstr(complaint, bad_values[_i][0]));
}
END_TEST
#endif

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, initial_heap_size_is_granted, 0, COUNT_OF(spellings));
    tcase_add_loop_test(tests, maximum_heap_size_is_enforced, 0, COUNT_OF(spellings));
    tcase_add_loop_test(tests, sizes_can_be_in_gibibytes, 0, 2);
    tcase_add_loop_test(tests, variable_sets_its_setting, 0, COUNT_OF(settings));
    tcase_add_test(tests, variable_turns_interior_pointers_on_against_the_program);
    tcase_add_test(tests, variable_forbids_incremental_mode);
    tcase_add_loop_test(tests, variable_changes_no_result, 0, COUNT_OF(harmless));
    tcase_add_test(tests, unmap_threshold_of_zero_keeps_all_memory);
    tcase_add_loop_test(tests, variable_makes_each_collection_print, 0, COUNT_OF(chatty));
    tcase_add_test(tests, collector_is_silent_by_default);
    tcase_add_test(tests, log_follows_the_chosen_descriptor);
    tcase_add_loop_test(tests, log_file_takes_the_log_and_by_default_all_other_output, 0, 2);
    tcase_add_test(tests, loop_on_abort_keeps_a_failed_process_for_the_debugger);
#ifndef PEER_LIBGC
    tcase_add_loop_test(tests, bad_value_gets_one_line_and_the_default_stays, 0,
                        COUNT_OF(bad_values));
#endif
}
