/* debug.c - the debug allocators, and their reports of overwritten objects. */
#define GC_DEBUG
#include "tests/api/support.h"

#include <gc/gc_inline.h>
#include <gc/gc_mark.h>

static void *volatile slots[WATCHED];

static void *by_kind(size_t bytes, const char *file, int line)
{
    return GC_debug_generic_or_special_malloc(bytes, GC_I_PTRFREE, file, line);
}

static const struct {
    void *(*allocate)(size_t, const char *, int);
    bool scanned;
    bool collectable;
} allocators[] = {
    {GC_debug_malloc, true, true},
    {GC_debug_malloc_stubborn, true, true},
    {GC_debug_malloc_ignore_off_page, true, true},
    {GC_debug_malloc_atomic, false, true},
    {GC_debug_malloc_atomic_ignore_off_page, false, true},
    {by_kind, false, true},
    {GC_debug_malloc_uncollectable, true, false},
    {GC_debug_malloc_atomic_uncollectable, false, false},
};

static int chosen;

static void *new_four_words(void)
{
    return allocators[chosen].allocate(4 * WORD, "origin.c", 7);
}

static void assert_smash_reported(void)
{
    const char *report = captured(STDERR_FILENO);
    ck_assert_msg(strcasestr(report, "smash") && strstr(report, "origin.c"), "got: %s", report);
}

START_TEST(object_follows_a_header_and_raises_no_alarm_when_filled)
{
    GC_init();
    capture(STDERR_FILENO);
    ck_assert_uint_eq(GC_debug_header_size, GC_get_debug_header_size());
    for (size_t i = 0; i < WATCHED; i++) {
        char *object = slots[i] = allocators[_i].allocate(i * i / 4, GC_EXTRAS);
        ck_assert_ptr_eq(GC_USR_PTR_FROM_BASE(GC_base(object)), object);
        ck_assert_uint_eq((uintptr_t)object % 16, 0);
        ck_assert(!allocators[_i].scanned || is_filled(object, 0, i * i / 4));
        memset(object, 0xdd, i * i / 4);
    }
    collect();
    for (int i = 0; i < WATCHED; i++)
        GC_debug_free(slots[i]);
    GC_debug_free(NULL);
    collect();
    ck_assert_str_eq(captured(STDERR_FILENO), "");
}
END_TEST

START_TEST(object_is_scanned_and_collected_like_its_plain_twin)
{
    chosen = _i;
    ck_assert_int_eq(word_is_traced(new_four_words, 3), allocators[_i].scanned);

    void **links = new_unscanned(WATCHED * WORD);
    for (int i = 0; i < WATCHED; i++)
        link_weakly(&links[i], GC_base(new_four_words()));
    collect();
    if (allocators[_i].collectable)
        ck_assert_int_le(count_set(links), FEW);
    else
        ck_assert_int_eq(count_set(links), WATCHED);
}
END_TEST

START_TEST(collection_reports_a_write_past_the_end)
{
    chosen = _i;
    slots[0] = new_four_words();
    collect();
    capture(STDERR_FILENO);
    ((volatile char *)slots[0])[4 * WORD] ^= 1;
    collect();
    assert_smash_reported();
}
END_TEST

/* Loop test: a write just before the object, then just after it. */
START_TEST(free_reports_a_write_outside_the_object)
{
    slots[0] = new_four_words();
    capture(STDERR_FILENO);
    ((volatile char *)slots[0])[_i ? (ptrdiff_t)(4 * WORD) : -1] ^= 1;
    GC_debug_free(slots[0]);
    assert_smash_reported();
}
END_TEST

static void free_twice(void)
{
    slots[0] = new_four_words();
    GC_debug_free(slots[0]);
    GC_debug_free(slots[0]);
}

START_TEST(second_free_is_reported)
{
    ck_assert_ptr_nonnull(strstr(run_in_child(free_twice).err, "free"));
}
END_TEST

START_TEST(realloc_keeps_content_kind_and_guards)
{
    chosen = _i;
    char *object = memset(new_four_words(), 0x5e, 4 * WORD);
    int kind = kind_of(GC_base(object));
    capture(STDERR_FILENO);

    object = GC_debug_realloc(object, 5000, GC_EXTRAS);
    ck_assert(is_filled(object, 0x5e, 4 * WORD));
    memset(object, 0x5e, 5000);
    slots[0] = GC_debug_realloc(object, 2 * WORD, "origin.c", 7);
    ck_assert(is_filled(slots[0], 0x5e, 2 * WORD));
    ck_assert_int_eq(kind_of(GC_base(slots[0])), kind);
    collect();
    ck_assert_str_eq(captured(STDERR_FILENO), "");

    ((volatile char *)slots[0])[2 * WORD] ^= 1;
    ck_assert_ptr_null(GC_debug_realloc(slots[0], 0, GC_EXTRAS));
    assert_smash_reported();
}
END_TEST

START_TEST(replacements_and_string_copies_are_debug_objects)
{
    char *texts[] = {
        GC_debug_strdup("glean", GC_EXTRAS),
        GC_debug_strndup("gleaner", 5, GC_EXTRAS),
        memcpy(GC_debug_realloc(NULL, 6, GC_EXTRAS), "glean", 6),
        GC_debug_realloc_replacement(memcpy(GC_debug_malloc_replacement(6), "glean", 6), 100),
        GC_REALLOC(GC_STRDUP("glean"), 100),
    };
    for (int i = 0; i < COUNT_OF(texts); i++) {
        ck_assert_str_eq(texts[i], "glean");
        ck_assert_ptr_eq(GC_USR_PTR_FROM_BASE(GC_base(texts[i])), texts[i]);
        GC_FREE(texts[i]);
    }
    ck_assert_ptr_null(GC_debug_strdup(NULL, GC_EXTRAS));
}
END_TEST

static int runs;

static void count_run(void *object, void *counter)
{
    ck_assert_ptr_eq(GC_USR_PTR_FROM_BASE(GC_base(object)), object);
    ++*(int *)counter;
}

static const struct {
    void (*enrol)(void *, GC_finalization_proc, void *, GC_finalization_proc *, void **);
    bool overlooks_self;
} registrars[] = {
    {GC_debug_register_finalizer, false},
    {GC_debug_register_finalizer_unreachable, false},
    {GC_debug_register_finalizer_ignore_self, true},
    {GC_debug_register_finalizer_no_order, true},
};

START_TEST(finalizer_gets_the_address_that_the_client_knows)
{
    int replaced_runs = 0;
    for (int i = 0; i < WATCHED; i++) {
        GC_finalization_proc old = count_run;
        void *old_data = NULL;
        slots[i] = new_four_words();
        registrars[_i].enrol(slots[i], count_run, &replaced_runs, &old, NULL);
        ck_assert(old == NULL);
        registrars[_i].enrol(slots[i], count_run, &runs, &old, &old_data);
        ck_assert(old == count_run && old_data == &replaced_runs);
    }
    collect();
    ck_assert_int_eq(runs, 0);
    clear_slots(slots);
    collect();
    ck_assert_int_ge(runs, NEARLY_ALL);
    ck_assert_int_eq(replaced_runs, 0);
}
END_TEST

START_TEST(finalizer_keeps_the_order_of_its_plain_twin)
{
    GC_init();
    GC_set_warn_proc(GC_ignore_warn_proc);
    for (int i = 0; i < WATCHED; i++) {
        void **object = new_four_words();
        *object = object;
        registrars[_i].enrol(object, count_run, &runs, NULL, NULL);
    }
    collect();
    if (registrars[_i].overlooks_self)
        ck_assert_int_ge(runs, NEARLY_ALL);
    else
        ck_assert_int_eq(runs, 0);
}
END_TEST

/* Loop test: _i is the displacement. */
START_TEST(object_is_held_without_interior_pointers)
{
    GC_set_all_interior_pointers(0);
    GC_init();
    if (_i)
        GC_debug_register_displacement(_i);
    for (int i = 0; i < WATCHED; i++) {
        void *object = new_four_words();
        GC_REGISTER_FINALIZER(object, count_run, &runs, NULL, NULL);
        slots[i] = (char *)object + _i;
    }
    collect();
    ck_assert_int_eq(runs, 0);
    for (int i = 0; i < WATCHED; i++)
        slots[i] = (char *)slots[i] + 2;
    collect();
    ck_assert_int_ge(runs, NEARLY_ALL);
}
END_TEST

START_TEST(checked_stores_store)
{
    void **holder = GC_MALLOC(WATCHED * WORD);
    GC_debug_change_stubborn(holder);
    for (int i = 0; i < WATCHED; i++)
        GC_debug_ptr_store_and_dirty(&holder[i], new_watched(40));
    GC_debug_end_stubborn_change(holder);
    assert_watched_live();
    ck_assert_int_eq(count_set(holder), WATCHED);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, object_follows_a_header_and_raises_no_alarm_when_filled, 0,
                        COUNT_OF(allocators));
    tcase_add_loop_test(tests, object_is_scanned_and_collected_like_its_plain_twin, 0,
                        COUNT_OF(allocators));
    tcase_add_loop_test(tests, collection_reports_a_write_past_the_end, 0, COUNT_OF(allocators));
    tcase_add_loop_test(tests, free_reports_a_write_outside_the_object, 0, 2);
    tcase_add_test(tests, second_free_is_reported);
    tcase_add_loop_test(tests, realloc_keeps_content_kind_and_guards, 0, COUNT_OF(allocators));
    tcase_add_test(tests, replacements_and_string_copies_are_debug_objects);
    tcase_add_loop_test(tests, finalizer_gets_the_address_that_the_client_knows, 0,
                        COUNT_OF(registrars));
    tcase_add_loop_test(tests, finalizer_keeps_the_order_of_its_plain_twin, 0,
                        COUNT_OF(registrars));
    tcase_add_loop_test(tests, object_is_held_without_interior_pointers, 0, 2);
    tcase_add_test(tests, checked_stores_store);
}
