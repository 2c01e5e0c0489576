/* interior.c - which addresses inside an object keep it, from which places. */
#include "tests/api/support.h"

static void *volatile statics[WATCHED];

static const size_t sizes[] = {48, 1000, 70000};

static OWN_FRAME void fill_at_offset(void *volatile *slots, size_t bytes, size_t offset)
{
    for (int i = 0; i < WATCHED; i++)
        slots[i] = (char *)new_watched(bytes) + offset;
}

/* Loop tests take an odd _i to mean the heap, and an even one static data. */
static void *volatile *place(int index)
{
    static void *volatile *volatile heap_slots;
    return index % 2 ? (heap_slots = GC_malloc(WATCHED * WORD)) : statics;
}

static void turn_interior_pointers_off(void)
{
    GC_set_all_interior_pointers(0);
    GC_init();
    ck_assert_int_eq(GC_get_all_interior_pointers(), 0);
}

START_TEST(by_default_any_address_up_to_the_end_keeps_an_object)
{
    size_t bytes = sizes[_i / 2];
    void *volatile *slots = place(_i);
    ck_assert_int_eq(GC_get_all_interior_pointers(), 1);
    for (size_t i = 0; i < WATCHED; i++)
        slots[i] = (char *)new_watched(bytes) + (i < 8 ? i : bytes * (i + 1) / WATCHED);
    assert_watched_live();
    clear_slots(slots);
    assert_watched_die();
}
END_TEST

START_TEST(when_off_the_base_address_keeps_an_object)
{
    turn_interior_pointers_off();
    fill_at_offset(place(_i), sizes[_i / 2], 0);
    assert_watched_live();
}
END_TEST

START_TEST(when_off_an_interior_address_in_the_heap_keeps_nothing)
{
    turn_interior_pointers_off();
    fill_at_offset(place(1), sizes[_i], sizes[_i] / 2);
    assert_watched_die();
}
END_TEST

START_TEST(when_off_an_interior_address_in_static_data_keeps_nothing)
{
    turn_interior_pointers_off();
    fill_at_offset(statics, 48, 16);
    assert_watched_die();
}
END_TEST

START_TEST(when_off_any_address_on_the_stack_keeps_an_object)
{
    void *volatile slots[WATCHED];
    turn_interior_pointers_off();
    fill_at_offset(slots, sizes[_i], sizes[_i] - 3);
    assert_watched_live();
    clear_slots(slots);
    assert_watched_die();
}
END_TEST

/* Guile registers its tag before GC_init, and ECL after. */
START_TEST(registered_displacement_keeps_an_object_and_others_do_not)
{
    GC_set_all_interior_pointers(0);
    if (_i / 2)
        GC_init();
    GC_register_displacement(0);
    GC_register_displacement(1);
    GC_init();

    void *volatile *slots = place(_i);
    fill_at_offset(slots, 48, 1);
    assert_watched_live();
    for (int i = 0; i < WATCHED; i++)
        slots[i] = (char *)slots[i] + 1;
    assert_watched_die();
}
END_TEST

START_TEST(displacement_applies_to_objects_of_any_size)
{
    turn_interior_pointers_off();
    GC_register_displacement(24);
    fill_at_offset(place(1), sizes[_i], 24);
    assert_watched_live();
}
END_TEST

START_TEST(when_off_sizes_gain_no_byte_and_the_last_word_is_traced)
{
    turn_interior_pointers_off();
    for (size_t bytes = 1; bytes <= 256; bytes++)
        ck_assert_uint_eq(GC_size(GC_malloc(bytes)), (bytes + 15) / 16 * 16);

    for (int i = 0; i < WATCHED; i++) {
        void **pair = statics[i] = GC_malloc(2 * WORD);
        pair[1] = new_watched(40);
    }
    assert_watched_live();
}
END_TEST

START_TEST(when_off_base_still_takes_any_address)
{
    turn_interior_pointers_off();
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        char *object = GC_malloc(sizes[i]);
        ck_assert_ptr_eq(GC_base(object + sizes[i] - 1), object);
    }
}
END_TEST

START_TEST(when_off_an_aligned_object_is_held_by_its_address)
{
    turn_interior_pointers_off();
    void **links = new_unscanned(WATCHED * WORD);
    for (int i = 0; i < WATCHED; i++) {
        statics[i] = GC_memalign(256, 40);
        link_weakly(&links[i], GC_base(statics[i]));
    }
    collect();
    ck_assert_int_eq(count_set(links), WATCHED);
}
END_TEST

START_TEST(address_near_the_start_keeps_an_ignore_off_page_object)
{
    void **links = new_unscanned(WATCHED * WORD);
    for (int i = 0; i < WATCHED; i++)
        statics[i] = (char *)link_weakly(&links[i], GC_malloc_atomic_ignore_off_page(70000)) + 255;
    collect();
    ck_assert_int_eq(count_set(links), WATCHED);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, by_default_any_address_up_to_the_end_keeps_an_object, 0,
                        2 * COUNT_OF(sizes));
    tcase_add_loop_test(tests, when_off_the_base_address_keeps_an_object, 0, 2 * COUNT_OF(sizes));
    tcase_add_loop_test(tests, when_off_an_interior_address_in_the_heap_keeps_nothing, 0,
                        COUNT_OF(sizes));
    tcase_add_test(tests, when_off_an_interior_address_in_static_data_keeps_nothing);
    tcase_add_loop_test(tests, when_off_any_address_on_the_stack_keeps_an_object, 0,
                        COUNT_OF(sizes));
    tcase_add_loop_test(tests, registered_displacement_keeps_an_object_and_others_do_not, 0, 4);
    tcase_add_loop_test(tests, displacement_applies_to_objects_of_any_size, 0, COUNT_OF(sizes));
    tcase_add_test(tests, when_off_sizes_gain_no_byte_and_the_last_word_is_traced);
    tcase_add_test(tests, when_off_base_still_takes_any_address);
    tcase_add_test(tests, when_off_an_aligned_object_is_held_by_its_address);
    tcase_add_test(tests, address_near_the_start_keeps_an_ignore_off_page_object);
}
