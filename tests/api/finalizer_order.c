/* finalizer_order.c - which finalizers run when finalizable objects point at one another. */
#include "tests/api/support.h"

typedef void (*registrar)(void *, GC_finalization_proc, void *, GC_finalization_proc *, void **);

struct node {
    struct node *next;
    long stamp;
};

enum { STAMP = 0x5eed };

static int head_runs, tail_runs;

static void count_run(void *object, void *counter)
{
    const struct node *node = object;
    ck_assert_int_eq(node->stamp, STAMP);
    ++*(int *)counter;
}

static struct node *new_node(struct node *next, registrar enrol, int *counter)
{
    struct node *node = GC_NEW(struct node);
    *node = (struct node){next, STAMP};
    if (enrol != NULL)
        enrol(node, count_run, counter, NULL, NULL);
    return node;
}

enum shape { CHAIN, RING, SELF_LOOP };

/* Drops WATCHED heads.  But for SELF_LOOP, each leads through a plain object to a tail. */
static OWN_FRAME void drop(enum shape shape, registrar for_head, registrar for_tail)
{
    GC_init();
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_disable();
    for (int i = 0; i < WATCHED; i++) {
        struct node *tail = new_node(NULL, for_tail, &tail_runs);
        struct node *head = new_node(new_node(tail, NULL, NULL), for_head, &head_runs);
        if (shape == RING)
            tail->next = head;
        if (shape == SELF_LOOP)
            head->next = head;
    }
    GC_enable();
}

static const registrar ordered[] = {
    GC_register_finalizer,
    GC_register_finalizer_ignore_self,
    GC_register_finalizer_unreachable,
};

START_TEST(ordered_target_waits_for_the_next_collection)
{
    drop(CHAIN, ordered[_i], ordered[_i]);
    collect();
    ck_assert_int_ge(head_runs, NEARLY_ALL);
    ck_assert_int_eq(tail_runs, 0);
    collect();
    ck_assert_int_ge(tail_runs, NEARLY_ALL);
}
END_TEST

START_TEST(ordered_ring_is_never_finalized)
{
    drop(RING, ordered[_i], ordered[_i]);
    collect();
    collect();
    ck_assert_int_eq(head_runs + tail_runs, 0);
}
END_TEST

START_TEST(self_pointer_blocks_an_ordered_finalizer_with_a_warning)
{
    GC_init();
    GC_warn_proc warn = GC_get_warn_proc();
    drop(SELF_LOOP, GC_register_finalizer, NULL);
    GC_set_warn_proc(warn);
    capture(STDERR_FILENO);
    collect();
    ck_assert_int_eq(head_runs, 0);
    ck_assert_ptr_nonnull(strcasestr(captured(STDERR_FILENO), "cycle"));
}
END_TEST

START_TEST(ignore_self_overlooks_a_self_pointer)
{
    drop(SELF_LOOP, GC_register_finalizer_ignore_self, NULL);
    collect();
    ck_assert_int_ge(head_runs, NEARLY_ALL);
}
END_TEST

/* Loop test: a chain and a ring. */
START_TEST(unordered_finalizers_all_run_at_once)
{
    drop(_i ? RING : CHAIN, GC_register_finalizer_no_order, GC_register_finalizer_no_order);
    collect();
    ck_assert_int_ge(head_runs, NEARLY_ALL);
    ck_assert_int_ge(tail_runs, NEARLY_ALL);
}
END_TEST

START_TEST(ordered_head_delays_an_unordered_tail)
{
    drop(CHAIN, GC_register_finalizer, GC_register_finalizer_no_order);
    collect();
    ck_assert_int_ge(head_runs, NEARLY_ALL);
    ck_assert_int_eq(tail_runs, 0);
}
END_TEST

START_TEST(unordered_head_does_not_delay_an_ordered_tail)
{
    drop(CHAIN, GC_register_finalizer_no_order, GC_register_finalizer);
    collect();
    ck_assert_int_ge(tail_runs, NEARLY_ALL);
}
END_TEST

START_TEST(unreachable_tail_waits_even_for_an_unordered_head)
{
    GC_set_java_finalization(1);
    drop(CHAIN, GC_register_finalizer_no_order, GC_register_finalizer_unreachable);
    collect();
    ck_assert_int_ge(head_runs, NEARLY_ALL);
    ck_assert_int_eq(tail_runs, 0);
    collect();
    ck_assert_int_ge(tail_runs, NEARLY_ALL);
}
END_TEST

static void check_chain(void *object, void *counter)
{
    const struct node *head = object;
    ck_assert_int_eq(head->next->stamp, STAMP);
    ck_assert_int_eq(head->next->next->stamp, STAMP);
    count_run(object, counter);
}

static void register_chain_check(void *object, GC_finalization_proc unused, void *counter,
                                 GC_finalization_proc *old, void **old_data)
{
    (void)unused;
    GC_register_finalizer_no_order(object, check_chain, counter, old, old_data);
}

START_TEST(java_mode_keeps_what_an_unordered_object_points_at)
{
    GC_set_java_finalization(1);
    GC_set_finalize_on_demand(1);
    drop(CHAIN, register_chain_check, NULL);
    collect();
    churn(2 * MIB);
    ck_assert_int_ge(GC_invoke_finalizers(), NEARLY_ALL);
}
END_TEST

static OWN_FRAME void drop_rings_with_weak_back_pointers(void)
{
    GC_init();
    GC_disable();
    for (int i = 0; i < WATCHED; i++) {
        struct node *tail = new_node(NULL, GC_register_finalizer, &tail_runs);
        tail->next = new_node(tail, GC_register_finalizer, &head_runs);
        ck_assert_int_eq(GC_register_disappearing_link((void **)&tail->next), GC_SUCCESS);
    }
    GC_enable();
}

START_TEST(disappearing_link_breaks_a_ring)
{
    drop_rings_with_weak_back_pointers();
    collect();
    ck_assert_int_ge(head_runs, NEARLY_ALL);
    ck_assert_int_eq(tail_runs, 0);
    collect();
    ck_assert_int_ge(tail_runs, NEARLY_ALL);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, ordered_target_waits_for_the_next_collection, 0, COUNT_OF(ordered));
    tcase_add_loop_test(tests, ordered_ring_is_never_finalized, 0, COUNT_OF(ordered));
    tcase_add_test(tests, self_pointer_blocks_an_ordered_finalizer_with_a_warning);
    tcase_add_test(tests, ignore_self_overlooks_a_self_pointer);
    tcase_add_loop_test(tests, unordered_finalizers_all_run_at_once, 0, 2);
    tcase_add_test(tests, ordered_head_delays_an_unordered_tail);
    tcase_add_test(tests, unordered_head_does_not_delay_an_ordered_tail);
    tcase_add_test(tests, unreachable_tail_waits_even_for_an_unordered_head);
    tcase_add_test(tests, java_mode_keeps_what_an_unordered_object_points_at);
    tcase_add_test(tests, disappearing_link_breaks_a_ring);
}
