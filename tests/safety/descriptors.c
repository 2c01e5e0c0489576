/* descriptors.c - the collector needs no free file descriptor, and survives losing its own. */
#include "tests/safety/holding.h"
#include "tests/safety/list.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { LIMIT = 64, CELLS = 500000 };

static struct rlimit original_limit;

static void forbid_new_descriptors(void)
{
    getrlimit(RLIMIT_NOFILE, &original_limit);
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, original_limit.rlim_max}), 0);
    ck_assert_int_lt(open("/dev/null", O_RDONLY), 0);
}

START_TEST(collections_go_on_without_a_free_descriptor)
{
    void *volatile held[WATCHED];
    if (_i)
        GC_gcollect();
    forbid_new_descriptors();
    fill_with_watched(held);
    assert_none_die();
    drop(held);
    assert_nearly_all_die(WATCHED);
}
END_TEST

START_TEST(thread_that_allocates_is_scanned_without_a_free_descriptor)
{
    GC_INIT();
    forbid_new_descriptors();
    assert_held_until_thread_ends(_i, start_thread(_i, hold_on_stack, NULL), WATCHED);
}
END_TEST

/* A collector that cannot list the threads may skip collections, but must not guess. */
START_TEST(unknown_thread_loses_nothing_without_a_free_descriptor)
{
    fill_with_watched(parcel);
    GC_set_warn_proc(GC_ignore_warn_proc);
    forbid_new_descriptors();
    pthread_t thread = start_thread(FOREIGN, hold_parcel_on_stack, NULL);
    await_holders(1);
    ck_assert_int_eq(collect_and_count_deaths(), 0);
    setrlimit(RLIMIT_NOFILE, &original_limit);
    assert_held_until_thread_ends(FOREIGN, thread, WATCHED);
}
END_TEST

/* Returns 0, or the number of the step that failed. */
static int collect_after_replacing_descriptors(void)
{
    pthread_t thread;
    void **old = GC_malloc(WATCHED * sizeof *old);
    struct cell *ballast = new_list(CELLS);
    churn(32 * MIB);

    int zero = open("/dev/zero", O_RDONLY);
    for (int descriptor = STDERR_FILENO + 1; descriptor < 16 * LIMIT; descriptor++)
        if (descriptor != zero && (descriptor < LIMIT || fcntl(descriptor, F_GETFD) >= 0))
            dup2(zero, descriptor);

    fill_with_watched(old);
    fill_with_watched(parcel);
    if (pthread_create(&thread, NULL, hold_parcel_on_stack, NULL) != 0)
        return 1;
    await_holders(1);
    churn(32 * MIB);
    if (collect_and_count_deaths() > 0 || !list_is_intact(ballast, CELLS))
        return 2;
    for (int descriptor = STDERR_FILENO + 1; descriptor < LIMIT; descriptor++) {
        struct stat status;
        if (fstat(descriptor, &status) != 0 || !S_ISCHR(status.st_mode))
            return 3;
    }
    drop(old);
    return collect_and_count_deaths() < NEARLY_ALL ? 4 : 0;
}

/* In a child, since Check needs its own descriptor. */
START_TEST(program_may_close_and_reuse_every_descriptor)
{
    pid_t child = fork();
    if (child == 0)
        _exit(collect_after_replacing_descriptors());
    ck_assert_int_eq(await_child(child), 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, collections_go_on_without_a_free_descriptor, 0, 2);
    tcase_add_loop_test(tests, thread_that_allocates_is_scanned_without_a_free_descriptor, 0,
                        ORIGINS);
    tcase_add_test(tests, unknown_thread_loses_nothing_without_a_free_descriptor);
    tcase_add_test(tests, program_may_close_and_reuse_every_descriptor);
}
