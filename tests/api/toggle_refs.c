/* toggle_refs.c - references whose strength a callback decides before each collection. */
#include "tests/api/support.h"

static GC_ToggleRefStatus verdict;
static int questions;

static GC_ToggleRefStatus decide(void *object)
{
    questions += is_filled(object, 0x5e, 40);
    return verdict;
}

static OWN_FRAME void add_watched(int is_strong)
{
    GC_init();
    GC_disable();
    for (int i = 0; i < WATCHED; i++)
        ck_assert_int_eq(GC_toggleref_add(memset(new_watched(40), 0x5e, 40), is_strong),
                         GC_SUCCESS);
    GC_enable();
}

static int questions_in_one_collection(void)
{
    questions = 0;
    collect();
    return questions;
}

START_TEST(callback_can_be_read_back)
{
    GC_init();
    ck_assert(GC_get_toggleref_func() == NULL);
    GC_set_toggleref_func(decide);
    ck_assert(GC_get_toggleref_func() == decide);
}
END_TEST

/* Loop test: the references start weak, then strong. */
START_TEST(strong_verdict_keeps_and_weak_verdict_releases)
{
    GC_set_toggleref_func(decide);
    add_watched(_i);
    verdict = GC_TOGGLE_REF_STRONG;
    assert_watched_live();
    ck_assert_int_eq(questions_in_one_collection(), WATCHED);

    verdict = GC_TOGGLE_REF_WEAK;
    assert_watched_die();
    ck_assert_int_le(questions_in_one_collection(), FEW);
}
END_TEST

START_TEST(weak_reference_to_a_live_object_can_turn_strong)
{
    static void *volatile slots[WATCHED];
    GC_set_toggleref_func(decide);
    verdict = GC_TOGGLE_REF_WEAK;
    fill_with_watched(slots);
    for (int i = 0; i < WATCHED; i++)
        GC_toggleref_add(slots[i], 0);
    assert_watched_live();

    verdict = GC_TOGGLE_REF_STRONG;
    clear_slots(slots);
    assert_watched_live();
}
END_TEST

START_TEST(strong_reference_keeps_what_its_object_points_at)
{
    GC_set_toggleref_func(decide);
    verdict = GC_TOGGLE_REF_STRONG;
    for (int i = 0; i < WATCHED; i++) {
        void **holder = GC_malloc(40);
        GC_toggleref_add(holder, 1);
        *holder = new_watched(40);
    }
    assert_watched_live();
}
END_TEST

START_TEST(dropped_reference_is_never_asked_about_again)
{
    GC_set_toggleref_func(decide);
    add_watched(1);
    verdict = GC_TOGGLE_REF_DROP;
    ck_assert_int_eq(questions_in_one_collection(), WATCHED);
    verdict = GC_TOGGLE_REF_STRONG;
    ck_assert_int_eq(questions_in_one_collection(), 0);
    assert_watched_die();
}
END_TEST

START_TEST(reference_added_without_a_callback_holds_nothing)
{
    add_watched(1);
    assert_watched_die();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, callback_can_be_read_back);
    tcase_add_loop_test(tests, strong_verdict_keeps_and_weak_verdict_releases, 0, 2);
    tcase_add_test(tests, weak_reference_to_a_live_object_can_turn_strong);
    tcase_add_test(tests, strong_reference_keeps_what_its_object_points_at);
    tcase_add_test(tests, dropped_reference_is_never_asked_about_again);
    tcase_add_test(tests, reference_added_without_a_callback_holds_nothing);
}
