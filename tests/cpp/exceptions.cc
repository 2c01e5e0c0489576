/* exceptions.cc - an exception thrown through the collector leaves it usable. */
#include "tests/cpp/support.h"

namespace
{

struct escape {
};

void *throw_from_hook(size_t)
{
    throw escape();
}

int finalized;
/* Cleared once a test has seen its exceptions, since a straggler may die at any later time. */
bool armed = true;

void throw_from_finalizer(void *, void *)
{
    finalized++;
    if (armed)
        throw escape();
}

__attribute__((noinline)) void drop_objects_with_throwing_finalizers()
{
    GC_disable();
    for (int i = 0; i < WATCHED; i++)
        GC_register_finalizer(GC_malloc(16), throw_from_finalizer, nullptr, nullptr, nullptr);
    GC_enable();
}

/* Hangs if the exception left the lock held. */
void *collect_elsewhere(void *)
{
    churn(1 << 20);
    GC_gcollect();
    return nullptr;
}

void check_collector_is_usable()
{
    static void *volatile held[WATCHED];
    fill_with_watched(held);

    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, nullptr, collect_elsewhere, nullptr), 0);
    ck_assert_int_eq(pthread_join(thread, nullptr), 0);
    ck_assert_int_eq(collect_and_count_deaths(), 0);

    for (auto &slot : held)
        slot = nullptr;
    ck_assert_int_ge(collect_and_count_deaths(), NEARLY_ALL);
}

int count_escapes_from_remaining_finalizers()
{
    int escapes = 0;
    while (throws<escape>([] { collect_and_count_deaths(); }))
        escapes++;
    return escapes;
}

} /* namespace */

START_TEST(hook_may_throw_for_an_impossible_size)
{
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_set_oom_fn(throw_from_hook);
    for (int i = 0; i < 3; i++)
        ck_assert(throws<escape>([] { use(GC_malloc(impossible_bytes)); }));
    check_collector_is_usable();
}
END_TEST

START_TEST(hook_may_throw_when_small_objects_fill_the_heap)
{
    enum { LIMIT = 16 << 20, CELL = 64 };
    static void *volatile list;
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_set_oom_fn(throw_from_hook);
    GC_set_max_heap_size(LIMIT);
    ck_assert(throws<escape>([] {
        for (int i = 0; i < 2 * LIMIT / CELL; i++) {
            void *cell = GC_malloc(CELL);
            GC_NEXT(cell) = list;
            list = cell;
        }
    }));
    GC_set_max_heap_size(0);
    check_collector_is_usable();
}
END_TEST

/* Loop test: finalizers run on demand if _i is 1, and otherwise within the collecting call. */
START_TEST(finalizer_may_throw_and_each_still_runs_once)
{
    GC_set_finalize_on_demand(_i);
    drop_objects_with_throwing_finalizers();

    int escapes = count_escapes_from_remaining_finalizers();
    ck_assert_int_eq(escapes, finalized);
    ck_assert_int_ge(finalized, NEARLY_ALL);
    ck_assert_int_le(finalized, WATCHED);

    armed = false;
    check_collector_is_usable();
}
END_TEST

START_TEST(finalizers_still_run_unasked_after_one_throws)
{
    drop_objects_with_throwing_finalizers();
    wipe_stack();
    ck_assert(throws<escape>(GC_gcollect));
    ck_assert_int_eq(finalized, 1);

    armed = false;
    for (int i = 0; i < 10; i++)
        GC_gcollect();
    ck_assert_int_ge(finalized, NEARLY_ALL);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, hook_may_throw_for_an_impossible_size);
    tcase_add_test(tests, hook_may_throw_when_small_objects_fill_the_heap);
    tcase_add_loop_test(tests, finalizer_may_throw_and_each_still_runs_once, 0, 2);
    tcase_add_test(tests, finalizers_still_run_unasked_after_one_throws);
}
