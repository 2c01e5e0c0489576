/* finalizers.c - registering finalizers, and when and how they run. */
#include "tests/api/support.h"

#include <gc/javaxfc.h>
#include <setjmp.h>

static void *volatile slots[WATCHED];
static int runs;

static void count_run(void *object, void *unused)
{
    (void)object, (void)unused;
    runs++;
}

static void must_not_run(void *object, void *unused)
{
    (void)unused;
    ck_abort_msg("%p was finalized", object);
}

static OWN_FRAME void fill_with_finalizable(GC_finalization_proc finalizer)
{
    for (int i = 0; i < WATCHED; i++) {
        slots[i] = memset(GC_malloc(40), i, 40);
        GC_register_finalizer(slots[i], finalizer, (void *)(intptr_t)i, NULL, NULL);
    }
}

static void drop_finalizable(GC_finalization_proc finalizer)
{
    fill_with_finalizable(finalizer);
    clear_slots(slots);
}

static void check_and_count(void *object, void *data)
{
    static bool done[WATCHED];
    int index = (int)(intptr_t)data;
    ck_assert(is_filled(object, index, 40));
    ck_assert(!done[index]);
    done[index] = true;
    runs++;
}

START_TEST(finalizer_runs_once_with_its_object_and_data)
{
    fill_with_finalizable(check_and_count);
    collect();
    ck_assert_int_eq(runs, 0);
    clear_slots(slots);
    collect();
    ck_assert_int_ge(runs, NEARLY_ALL);
    collect();
    collect();
}
END_TEST

START_TEST(allocation_alone_runs_finalizers)
{
    drop_finalizable(count_run);
    wipe_stack();
    for (int i = 0; i < 64 && runs < NEARLY_ALL; i++)
        churn(MIB);
    ck_assert_int_ge(runs, NEARLY_ALL);
}
END_TEST

START_TEST(objects_of_any_size_and_kind_are_finalized)
{
    for (size_t i = 0; i < WATCHED; i++) {
        void *object = i % 2 ? GC_malloc(i * i) : GC_malloc_atomic(i * i);
        GC_register_finalizer(object, count_run, NULL, NULL, NULL);
    }
    collect();
    ck_assert_int_ge(runs, NEARLY_ALL);
}
END_TEST

static void (*const registrars[])(void *, GC_finalization_proc, void *, GC_finalization_proc *,
                                  void **) = {
    GC_register_finalizer,
    GC_register_finalizer_ignore_self,
    GC_register_finalizer_no_order,
    GC_register_finalizer_unreachable,
};

START_TEST(registering_replaces_and_returns_the_old_finalizer)
{
    fill_with_finalizable(must_not_run);
    for (int i = 0; i < WATCHED; i++) {
        GC_finalization_proc old = NULL;
        void *old_data = NULL;
        registrars[_i](slots[i], count_run, NULL, &old, &old_data);
        ck_assert(old == must_not_run);
        ck_assert_int_eq((intptr_t)old_data, i);
    }
    clear_slots(slots);
    collect();
    ck_assert_int_ge(runs, NEARLY_ALL);
}
END_TEST

START_TEST(null_finalizer_unregisters)
{
    fill_with_finalizable(must_not_run);
    for (int i = 0; i < WATCHED; i++) {
        GC_finalization_proc old = NULL;
        registrars[_i](slots[i], NULL, NULL, &old, NULL);
        ck_assert(old == must_not_run);
        registrars[_i](slots[i], NULL, NULL, &old, NULL);
        ck_assert(old == NULL);
    }
    clear_slots(slots);
    collect();
}
END_TEST

START_TEST(fresh_and_foreign_addresses_have_no_old_finalizer)
{
    static void *fresh;
    fresh = GC_malloc(8);
    void *addresses[] = {fresh, &runs, &runs, new_unscanned(1)};
    for (int i = 0; i < COUNT_OF(addresses); i++) {
        GC_finalization_proc old = count_run;
        void *old_data = &runs;
        GC_register_finalizer(addresses[i], count_run, &runs, &old, &old_data);
        ck_assert(old == NULL);
        ck_assert_ptr_null(old_data);
    }
}
END_TEST

START_TEST(client_data_lives_until_the_finalizer_has_run)
{
    GC_set_finalize_on_demand(1);
    void **links = new_unscanned(WATCHED * WORD);
    for (int i = 0; i < WATCHED; i++) {
        slots[i] = GC_malloc(8);
        GC_register_finalizer(slots[i], count_run, link_weakly(&links[i], GC_malloc(40)), NULL,
                              NULL);
    }
    collect();
    clear_slots(slots);
    collect();
    collect();
    ck_assert_int_eq(count_set(links), WATCHED);
    GC_invoke_finalizers();
    collect();
    ck_assert_int_le(count_set(links), FEW);
}
END_TEST

START_TEST(on_demand_finalizers_wait_with_their_objects_intact)
{
    GC_set_finalize_on_demand(1);
    fill_with_finalizable(check_and_count);
    ck_assert(!GC_should_invoke_finalizers());
    clear_slots(slots);
    for (int i = 0; i < 3; i++) {
        collect();
        churn(MIB);
    }
    ck_assert_int_eq(runs, 0);
    ck_assert(GC_should_invoke_finalizers());

    int invoked = GC_invoke_finalizers();
    ck_assert_int_ge(runs, NEARLY_ALL);
    ck_assert_int_eq(invoked, runs);
    ck_assert(!GC_should_invoke_finalizers());
    ck_assert_int_eq(GC_invoke_finalizers(), 0);
}
END_TEST

static int notices;

static void count_notice(void)
{
    notices++;
}

/* Loop test: finalization on demand is off, then on. */
START_TEST(notifier_is_told_once_and_only_on_demand)
{
    GC_init();
    GC_set_finalize_on_demand(_i);
    ck_assert(GC_get_finalizer_notifier() == NULL);
    GC_set_finalizer_notifier(count_notice);
    ck_assert(GC_get_finalizer_notifier() == count_notice && GC_finalizer_notifier == count_notice);

    fill_with_finalizable(count_run);
    collect();
    ck_assert_int_eq(notices, 0);
    clear_slots(slots);
    collect();
    GC_disable();
    churn(MIB);
    ck_assert_int_eq(notices, _i);
}
END_TEST

static void count_awaiting(void *object)
{
    const unsigned char *bytes = object;
    notices += is_filled(bytes, bytes[0], 40);
}

START_TEST(each_enqueued_object_is_announced)
{
    GC_init();
    GC_set_finalize_on_demand(1);
    ck_assert(GC_get_await_finalize_proc() == NULL);
    GC_set_await_finalize_proc(count_awaiting);
    ck_assert(GC_get_await_finalize_proc() == count_awaiting);

    drop_finalizable(count_run);
    collect();
    collect();
    ck_assert_int_ge(notices, NEARLY_ALL);
    ck_assert_int_eq(GC_invoke_finalizers(), notices);
}
END_TEST

static void resurrect(void *object, void *data)
{
    slots[(intptr_t)data] = object;
    GC_register_finalizer(object, check_and_count, data, NULL, NULL);
}

START_TEST(finalizer_can_resurrect_and_register_again)
{
    drop_finalizable(resurrect);
    collect();
    ck_assert_int_ge(count_set(slots), NEARLY_ALL);
    collect();
    churn(MIB);
    ck_assert_int_eq(runs, 0);
    clear_slots(slots);
    collect();
    ck_assert_int_ge(runs, NEARLY_ALL);
}
END_TEST

static void collect_then_check(void *object, void *data)
{
    if ((intptr_t)data % 20 == 0) {
        GC_gcollect();
        churn(64 * KIB);
    }
    check_and_count(object, data);
}

START_TEST(finalizer_can_allocate_and_collect)
{
    drop_finalizable(collect_then_check);
    collect();
    GC_invoke_finalizers();
    ck_assert_int_ge(runs, NEARLY_ALL);
}
END_TEST

static jmp_buf escape;

static void jump_out_at_first(void *object, void *data)
{
    check_and_count(object, data);
    if (runs <= 3)
        longjmp(escape, 1);
}

/* Loop test: finalization on demand is off, then on. */
START_TEST(longjmp_out_of_a_finalizer_loses_no_other)
{
    GC_set_finalize_on_demand(_i);
    drop_finalizable(jump_out_at_first);
    setjmp(escape);
    collect();
    GC_invoke_finalizers();
    ck_assert_int_ge(runs, NEARLY_ALL);
}
END_TEST

START_TEST(automatic_finalization_resumes_after_a_longjmp)
{
    drop_finalizable(jump_out_at_first);
    setjmp(escape);
    for (int i = 0; i < 64 && runs < NEARLY_ALL; i++) {
        collect();
        churn(MIB);
    }
    ck_assert_int_ge(runs, NEARLY_ALL);
}
END_TEST

START_TEST(finalize_all_runs_those_of_live_objects_too)
{
    fill_with_finalizable(check_and_count);
    GC_finalize_all();
    ck_assert_int_eq(runs, WATCHED);
    clear_slots(slots);
    collect();
    ck_assert_int_eq(runs, WATCHED);
}
END_TEST

#ifndef PEER_LIBGC
START_TEST(free_drops_the_finalizer)
{
    fill_with_finalizable(must_not_run);
    for (int i = 0; i < WATCHED; i++)
        GC_free(slots[i]);
    clear_slots(slots);

    for (int i = 0; i < WATCHED / 2; i++) {
        GC_finalization_proc inherited = NULL;
        GC_register_finalizer(GC_malloc(40), NULL, NULL, &inherited, NULL);
        ck_assert(inherited == NULL);
    }
    collect();
    collect();
}
END_TEST
#endif

void add_tests(TCase *tests)
{
    tcase_add_test(tests, finalizer_runs_once_with_its_object_and_data);
    tcase_add_test(tests, allocation_alone_runs_finalizers);
    tcase_add_test(tests, objects_of_any_size_and_kind_are_finalized);
    tcase_add_loop_test(tests, registering_replaces_and_returns_the_old_finalizer, 0,
                        COUNT_OF(registrars));
    tcase_add_loop_test(tests, null_finalizer_unregisters, 0, COUNT_OF(registrars));
    tcase_add_test(tests, fresh_and_foreign_addresses_have_no_old_finalizer);
    tcase_add_test(tests, client_data_lives_until_the_finalizer_has_run);
    tcase_add_test(tests, on_demand_finalizers_wait_with_their_objects_intact);
    tcase_add_loop_test(tests, notifier_is_told_once_and_only_on_demand, 0, 2);
    tcase_add_test(tests, each_enqueued_object_is_announced);
    tcase_add_test(tests, finalizer_can_resurrect_and_register_again);
    tcase_add_test(tests, finalizer_can_allocate_and_collect);
    tcase_add_loop_test(tests, longjmp_out_of_a_finalizer_loses_no_other, 0, 2);
    tcase_add_test(tests, automatic_finalization_resumes_after_a_longjmp);
    tcase_add_test(tests, finalize_all_runs_those_of_live_objects_too);
#ifndef PEER_LIBGC
    tcase_add_test(tests, free_drops_the_finalizer);
#endif
}
