/* mark_bits.c - reading and writing marks, and walking the marked objects. */
#include "tests/api/support.h"

#include <gc/gc_mark.h>

static void *volatile slots[WATCHED];

static int count_marked(void *const volatile *objects)
{
    int marked = 0;
    GC_alloc_lock();
    for (int i = 0; i < WATCHED; i++)
        marked += GC_is_marked(objects[i]);
    GC_alloc_unlock();
    return marked;
}

static void fill_with_many_sizes(void)
{
    for (size_t i = 0; i < WATCHED; i++)
        slots[i] = i % 2 ? GC_malloc(i * i) : GC_malloc_atomic(i * i);
}

START_TEST(collection_marks_the_reachable_alone)
{
    /* Neighbours alternate, so that no block is wholly dead and given up. */
    void **dropped = new_unscanned(WATCHED * WORD);
    GC_init();
    GC_disable();
    for (int i = 0; i < WATCHED; i++) {
        slots[i] = GC_malloc(40);
        dropped[i] = GC_malloc(40);
    }
    GC_enable();
    collect();
    ck_assert_int_eq(count_marked(slots), WATCHED);
    ck_assert_int_le(count_marked(dropped), FEW);
}
END_TEST

START_TEST(uncollectable_objects_stay_marked)
{
    void **objects = new_unscanned(WATCHED * WORD);
    for (int i = 0; i < WATCHED; i++)
        objects[i] = i % 2 ? GC_malloc_uncollectable(40) : GC_malloc_atomic_uncollectable(40);
    collect();
    ck_assert_int_eq(count_marked(objects), WATCHED);
}
END_TEST

START_TEST(mark_can_be_cleared_and_set_for_one_object)
{
    fill_with_many_sizes();
    collect();
    for (int i = 0; i < WATCHED; i++) {
        GC_alloc_lock();
        GC_clear_mark_bit(slots[i]);
        GC_alloc_unlock();
        ck_assert_int_eq(count_marked(slots), WATCHED - 1);

        GC_alloc_lock();
        GC_set_mark_bit(slots[i]);
        GC_alloc_unlock();
        ck_assert_int_eq(count_marked(slots), WATCHED);
    }
}
END_TEST

START_TEST(mark_set_between_collections_does_not_outlast_the_next)
{
    void **objects = new_unscanned_watched();
    GC_alloc_lock();
    for (int i = 0; i < WATCHED; i++)
        GC_set_mark_bit(objects[i]);
    GC_alloc_unlock();
    ck_assert_int_eq(count_marked(objects), WATCHED);
    assert_watched_die();
}
END_TEST

static void **marked_by_hook;
static GC_push_other_roots_proc previous_hook;

static void set_marks(void)
{
    for (int i = 0; marked_by_hook != NULL && i < WATCHED; i++)
        GC_set_mark_bit(marked_by_hook[i]);
    previous_hook();
}

START_TEST(mark_set_from_the_root_hook_keeps_the_object)
{
    marked_by_hook = new_unscanned_watched();
    previous_hook = GC_get_push_other_roots();
    GC_set_push_other_roots(set_marks);
    assert_watched_live();
    marked_by_hook = NULL;
    assert_watched_die();
}
END_TEST

struct census {
    int visits[WATCHED];
    int wrong_sizes;
    int garbage;
};

enum { GARBAGE_BYTES = 72, GARBAGE_BYTE = 0x6a };

static void visit(void *object, size_t bytes, void *data)
{
    struct census *census = data;
    census->wrong_sizes += bytes != GC_size(object) || GC_base(object) != object;
    census->garbage += bytes >= GARBAGE_BYTES && is_filled(object, GARBAGE_BYTE, GARBAGE_BYTES);
    for (int i = 0; i < WATCHED; i++)
        census->visits[i] += slots[i] == object;
}

START_TEST(enumeration_visits_each_reachable_object_once)
{
    for (size_t i = 0; i < WATCHED; i++)
        slots[i] = i % 4 ? GC_malloc(i * i) : GC_malloc_uncollectable(i * i);
    for (int i = 0; i < WATCHED; i++)
        GC_reachable_here(memset(GC_malloc(GARBAGE_BYTES), GARBAGE_BYTE, GARBAGE_BYTES));
    collect();

    struct census census = {0};
    GC_alloc_lock();
    GC_enumerate_reachable_objects_inner(visit, &census);
    GC_alloc_unlock();
    for (int i = 0; i < WATCHED; i++)
        ck_assert_int_eq(census.visits[i], 1);
    ck_assert_int_eq(census.wrong_sizes, 0);
    ck_assert_int_le(census.garbage, FEW);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, collection_marks_the_reachable_alone);
    tcase_add_test(tests, uncollectable_objects_stay_marked);
    tcase_add_test(tests, mark_can_be_cleared_and_set_for_one_object);
    tcase_add_test(tests, mark_set_between_collections_does_not_outlast_the_next);
    tcase_add_test(tests, mark_set_from_the_root_hook_keeps_the_object);
    tcase_add_test(tests, enumeration_visits_each_reachable_object_once);
}
