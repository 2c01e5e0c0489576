/* leak_detector.c - the header that sends a program's malloc calls to the collector. */
#include <gc/leak_detector.h>

#include "tests/api/support.h"

static void *volatile slots[WATCHED];

static OWN_FRAME void use_the_c_allocator(void)
{
    for (int i = 0; i < WATCHED; i += 4) {
        slots[i] = malloc(40);
        slots[i + 1] = realloc(calloc(5, 8), 400);
        slots[i + 2] = strdup("text");
        slots[i + 3] = strndup("text", 2);
    }
}

/* Loop test: the program frees its objects, then forgets to. */
START_TEST(only_forgotten_objects_are_reported_with_this_file)
{
    GC_set_find_leak(1);
    GC_init();
    capture(STDERR_FILENO);
    use_the_c_allocator();
    for (int i = 0; i < WATCHED; i++) {
        ck_assert(GC_is_heap_ptr(slots[i]));
        if (_i == 0)
            free(slots[i]);
    }
    clear_slots(slots);
    wipe_stack();
    CHECK_LEAKS();
    ck_assert_int_eq(strstr(captured(STDERR_FILENO), __FILE__) != NULL, _i);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_forgotten_objects_are_reported_with_this_file, 0, 2);
}
