/* pointer_checks.c - checked pointer arithmetic and stores. */
#include "tests/api/support.h"

static int complaints;
static void *culprit;

static void complain(void *pointer)
{
    complaints++;
    culprit = pointer;
}

static void complain_of_pair(void *first, void *second)
{
    (void)second;
    complain(first);
}

static void start(int interior_pointers)
{
    GC_set_all_interior_pointers(interior_pointers);
    GC_init();
    GC_same_obj_print_proc = complain_of_pair;
    GC_is_valid_displacement_print_proc = complain;
    GC_is_visible_print_proc = complain;
}

/* Tells whether the check that returned this result complained. */
static bool failed(void *result, void *expected)
{
    int count = complaints;
    complaints = 0;
    ck_assert_ptr_eq(result, expected);
    ck_assert(count == 0 || culprit != NULL);
    return count > 0;
}

static bool same_object(void *first, void *second)
{
    return !failed(GC_same_obj(first, second), first);
}

static const size_t sizes[] = {32, 1000, 100000};

START_TEST(same_obj_accepts_one_object_up_to_its_end)
{
    start(1);
    char *object = GC_malloc(sizes[_i]);
    ck_assert(same_object(object, object + sizes[_i]));
    ck_assert(same_object(object + sizes[_i] - 1, object + 1));
    ck_assert(!same_object(object, object + GC_size(object)));
    ck_assert(!same_object(object, GC_malloc(sizes[_i])));
    ck_assert_ptr_eq(culprit, object);
}
END_TEST

START_TEST(same_obj_accepts_foreign_addresses_only_in_pairs)
{
    int local;
    start(1);
    ck_assert(same_object(&local, &complaints));
    ck_assert(!same_object(&local, GC_malloc(8)));
    ck_assert(!same_object(GC_malloc(8), &local));
}
END_TEST

START_TEST(increments_move_the_pointer_and_complain_on_leaving_the_object)
{
    start(1);
    char *object = GC_malloc(32);
    void *cursor = object;
    ck_assert(!failed(GC_pre_incr(&cursor, 24), object + 24));
    ck_assert(!failed(GC_post_incr(&cursor, -16), object + 24));
    ck_assert_ptr_eq(cursor, object + 8);

    ck_assert(failed(GC_pre_incr(&cursor, 64), object + 72));
    cursor = object;
    ck_assert(failed(GC_post_incr(&cursor, 64), object));
}
END_TEST

static bool is_valid(void *pointer)
{
    return !failed(GC_is_valid_displacement(pointer), pointer);
}

/* Loop test: interior pointers are off, then on. */
START_TEST(displacement_is_valid_if_it_would_keep_the_object)
{
    start(_i);
    GC_register_displacement(16);
    char *object = GC_malloc(64);
    ck_assert(is_valid(object) && is_valid(object + 16));
    ck_assert(is_valid(NULL) && is_valid(&complaints));
    ck_assert_int_eq(is_valid(object + 8), _i);
}
END_TEST

/* Guile aborts at startup if a static is not visible. */
START_TEST(aligned_words_that_are_scanned_are_visible)
{
    void *local;
    start(1);
    void **object = GC_malloc(4 * WORD);
    void *words[] = {&culprit, &local, object, object + 3};
    for (int i = 0; i < COUNT_OF(words); i++)
        ck_assert(!failed(GC_is_visible(words[i]), words[i]));

    char *misaligned = (char *)object + 1;
    ck_assert(failed(GC_is_visible(misaligned), misaligned));
}
END_TEST

static int failing_check;

static void fail_a_check(void)
{
    GC_set_all_interior_pointers(0);
    GC_init();
    char *object = GC_malloc(64);
    if (failing_check == 0)
        GC_same_obj(object, GC_malloc(64));
    else if (failing_check == 1)
        GC_is_valid_displacement(object + 8);
    else
        GC_is_visible(object + 1);
}

START_TEST(by_default_a_failed_check_aborts_with_a_message)
{
    failing_check = _i;
    struct outcome outcome = run_in_child(fail_a_check);
    ck_assert_int_eq(outcome.signal, SIGABRT);
    ck_assert_str_ne(outcome.err, "");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, same_obj_accepts_one_object_up_to_its_end, 0, COUNT_OF(sizes));
    tcase_add_test(tests, same_obj_accepts_foreign_addresses_only_in_pairs);
    tcase_add_test(tests, increments_move_the_pointer_and_complain_on_leaving_the_object);
    tcase_add_loop_test(tests, displacement_is_valid_if_it_would_keep_the_object, 0, 2);
    tcase_add_test(tests, aligned_words_that_are_scanned_are_visible);
    tcase_add_loop_test(tests, by_default_a_failed_check_aborts_with_a_message, 0, 3);
}
