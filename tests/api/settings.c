/* settings.c - initialization, and the defaults, accessors and variables of the settings. */
#include "tests/api/support.h"

static const struct {
    int (*get)(void);
    void (*set)(int);
    int *variable;
    int initial, other;
} int_settings[] = {
    {GC_get_all_interior_pointers, GC_set_all_interior_pointers, &GC_all_interior_pointers, 1, 0},
    {GC_get_dont_expand, GC_set_dont_expand, &GC_dont_expand, 0, 1},
    {GC_get_dont_precollect, GC_set_dont_precollect, &GC_dont_precollect, 0, 1},
    {GC_get_finalize_on_demand, GC_set_finalize_on_demand, &GC_finalize_on_demand, 0, 1},
    {GC_get_find_leak, GC_set_find_leak, &GC_find_leak, 0, 1},
    {GC_get_full_freq, GC_set_full_freq, &GC_full_freq, 19, 5},
    {GC_get_java_finalization, GC_set_java_finalization, &GC_java_finalization, 1, 0},
    {GC_get_no_dls, GC_set_no_dls, &GC_no_dls, 0, 1},
    {GC_get_force_unmap_on_gcollect, GC_set_force_unmap_on_gcollect, NULL, 0, 1},
    {GC_get_manual_vdb_allowed, GC_set_manual_vdb_allowed, NULL, 0, 1},
    {GC_get_max_prior_attempts, GC_set_max_prior_attempts, NULL, 1, 4},
    {GC_get_pages_executable, GC_set_pages_executable, NULL, 0, 1},
    {GC_get_rate, GC_set_rate, NULL, 10, 3},
};

static const struct {
    GC_word (*get)(void);
    void (*set)(GC_word);
    GC_word *variable;
    GC_word initial, other;
} word_settings[] = {
    {GC_get_free_space_divisor, GC_set_free_space_divisor, &GC_free_space_divisor, 3, 7},
    {GC_get_max_retries, GC_set_max_retries, &GC_max_retries, 0, 2},
    {GC_get_non_gc_bytes, GC_set_non_gc_bytes, &GC_non_gc_bytes, 0, 4096},
    {GC_get_time_limit, GC_set_time_limit, &GC_time_limit, GC_TIME_UNLIMITED, 20},
    {GC_get_allocd_bytes_per_finalizer, GC_set_allocd_bytes_per_finalizer, NULL, 10000, 0},
    {GC_get_min_bytes_allocd, GC_set_min_bytes_allocd, NULL, 1, 4096},
};

START_TEST(int_setting_has_its_default_and_survives_initialization)
{
    ck_assert_int_eq(int_settings[_i].get(), int_settings[_i].initial);
    int_settings[_i].set(int_settings[_i].other);
    GC_init();
    ck_assert_int_eq(int_settings[_i].get(), int_settings[_i].other);

    if (int_settings[_i].variable != NULL) {
        ck_assert_int_eq(*int_settings[_i].variable, int_settings[_i].other);
        *int_settings[_i].variable = int_settings[_i].initial;
        ck_assert_int_eq(int_settings[_i].get(), int_settings[_i].initial);
    }
}
END_TEST

START_TEST(word_setting_has_its_default_and_survives_initialization)
{
    ck_assert_uint_eq(word_settings[_i].get(), word_settings[_i].initial);
    word_settings[_i].set(word_settings[_i].other);
    GC_init();
    ck_assert_uint_eq(word_settings[_i].get(), word_settings[_i].other);

    if (word_settings[_i].variable != NULL) {
        ck_assert_uint_eq(*word_settings[_i].variable, word_settings[_i].other);
        *word_settings[_i].variable = word_settings[_i].initial;
        ck_assert_uint_eq(word_settings[_i].get(), word_settings[_i].initial);
    }
}
END_TEST

START_TEST(time_limit_keeps_its_nanoseconds_apart)
{
    ck_assert_uint_eq(GC_get_time_limit_tv().tv_nsec, 0);
    GC_set_time_limit_tv((struct GC_timeval_s){.tv_ms = 5, .tv_nsec = 250000});
    ck_assert_uint_eq(GC_get_time_limit(), 5);
    GC_set_time_limit(9);
    ck_assert_uint_eq(GC_get_time_limit_tv().tv_ms, 9);
    ck_assert_uint_eq(GC_get_time_limit_tv().tv_nsec, 250000);
}
END_TEST

START_TEST(version_is_that_of_the_header)
{
    ck_assert_uint_eq(GC_get_version(),
                      GC_VERSION_MAJOR << 16 | GC_VERSION_MINOR << 8 | GC_VERSION_MICRO);
    ck_assert_uint_eq(GC_get_version() >> 8, 0x0802);
}
END_TEST

START_TEST(initializing_again_changes_nothing)
{
    static void *volatile slots[WATCHED];
    ck_assert(!GC_is_init_called());
    GC_INIT();
    ck_assert(GC_is_init_called());
    fill_with_watched(slots);

    GC_word before = GC_get_gc_no();
    GC_init();
    ck_assert_uint_eq(GC_get_gc_no(), before);
    assert_watched_live();
}
END_TEST

START_TEST(shutting_down_twice_is_harmless)
{
    GC_init();
    GC_deinit();
    GC_deinit();
    ck_assert(!GC_is_init_called());
}
END_TEST

START_TEST(dont_precollect_leaves_initialization_without_a_collection)
{
    GC_set_dont_precollect(1);
    GC_init();
    ck_assert_uint_eq(GC_get_gc_no(), 0);
}
END_TEST

static bool is_executable(const void *address)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    ck_assert_ptr_nonnull(maps);

    bool executable = false;
    char line[4096];
    while (fgets(line, sizeof line, maps) != NULL) {
        char *rest;
        uintptr_t start = strtoull(line, &rest, 16);
        uintptr_t end = strtoull(rest + 1, &rest, 16);
        if ((uintptr_t)address - start < end - start)
            executable = strncmp(rest, " rwx", 4) == 0;
    }
    (void)fclose(maps);
    return executable;
}

/* Loop test: _i is the setting. */
START_TEST(heap_is_executable_only_on_request)
{
    GC_set_pages_executable(_i);
    ck_assert_int_eq(is_executable(GC_malloc_atomic(64)), _i);
    ck_assert_int_eq(is_executable(GC_malloc_atomic(16 * MIB)), _i);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, int_setting_has_its_default_and_survives_initialization, 0,
                        COUNT_OF(int_settings));
    tcase_add_loop_test(tests, word_setting_has_its_default_and_survives_initialization, 0,
                        COUNT_OF(word_settings));
    tcase_add_test(tests, time_limit_keeps_its_nanoseconds_apart);
    tcase_add_test(tests, version_is_that_of_the_header);
    tcase_add_test(tests, initializing_again_changes_nothing);
    tcase_add_test(tests, shutting_down_twice_is_harmless);
    tcase_add_test(tests, dont_precollect_leaves_initialization_without_a_collection);
    tcase_add_loop_test(tests, heap_is_executable_only_on_request, 0, 2);
}
