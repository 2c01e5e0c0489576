/* gcj.c - objects whose first word leads to a table that holds their descriptor. */
#include "tests/api/support.h"

#include <gc/gc_gcj.h>
#include <gc/gc_mark.h>

enum { WORDS = 4, PROC = GC_GCJ_RESERVED_MARK_PROC_INDEX, DEBUG_ENV = 1, PLAIN_ENV = 2 };

#define BITMAP_OF_WORD(word) (((GC_word)1 << (8 * WORD - 1 - (word))) | GC_DS_BITMAP)

static struct vtable {
    void *class;
    GC_word descriptor;
} vtable;

static struct GC_ms_entry *mark_third_word(GC_word *base, struct GC_ms_entry *top,
                                           struct GC_ms_entry *limit, GC_word env)
{
    void **object = env == DEBUG_ENV ? GC_USR_PTR_FROM_BASE(base) : (void *)base;
    return GC_MARK_AND_PUSH(object[2], top, limit, &object[2]);
}

static void start(GC_word descriptor)
{
    GC_init();
    GC_init_gcj_malloc(PROC, (void *)mark_third_word);
    vtable.descriptor = descriptor;
}

static void *new_object(void)
{
    return GC_gcj_malloc(WORDS * WORD, &vtable);
}

static void *new_large_object(void)
{
    return GC_gcj_malloc_ignore_off_page(10 * KIB, &vtable);
}

static void *new_debug_object(void)
{
    return GC_debug_gcj_malloc(WORDS * WORD, &vtable, GC_EXTRAS);
}

static void *(*const makers[])(void) = {new_object, new_large_object, new_debug_object};

START_TEST(object_starts_with_its_table_and_is_otherwise_zero)
{
    start(GC_DS_LENGTH);
    for (int i = 0; i < 500; i++) {
        void **object = makers[_i]();
        ck_assert_ptr_eq(object[0], &vtable);
        ck_assert(is_filled(object + 1, 0, (WORDS - 1) * WORD));
        memset(object + 1, 0xdd, (WORDS - 1) * WORD);
        if (i % 100 == 0)
            collect();
    }
}
END_TEST

START_TEST(objects_have_the_published_kinds)
{
    start(GC_DS_LENGTH);
    ck_assert_int_eq(kind_of(new_object()), GC_gcj_kind);
    ck_assert_int_eq(kind_of(new_large_object()), GC_gcj_kind);
    ck_assert_int_eq(kind_of(GC_base(new_debug_object())), GC_gcj_debug_kind);
    ck_assert_int_ne(GC_gcj_kind, kind_of(GC_malloc(8)));
    ck_assert_int_ne(GC_gcj_kind, GC_gcj_debug_kind);
    ck_assert_uint_eq(GC_size(new_object()), GC_size(GC_malloc(WORDS * WORD)));
}
END_TEST

static const struct {
    GC_word descriptor;
    bool traced[WORDS];
} layouts[] = {
    {GC_DS_LENGTH, {false}},
    {3 * WORD | GC_DS_LENGTH, {[1] = true, [2] = true}},
    {BITMAP_OF_WORD(3), {[3] = true}},
    {GC_MAKE_PROC(PROC, PLAIN_ENV), {[2] = true}},
};

START_TEST(descriptor_in_the_table_decides_what_is_traced)
{
    start(layouts[_i].descriptor);
    for (size_t word = 1; word < WORDS; word++) {
        ck_assert_int_eq(word_is_traced(new_object, word), layouts[_i].traced[word]);
        ck_assert_int_eq(word_is_traced(new_large_object, word), layouts[_i].traced[word]);
    }
}
END_TEST

START_TEST(debug_objects_always_go_to_the_mark_procedure)
{
    start(BITMAP_OF_WORD(3));
    ck_assert(word_is_traced(new_debug_object, 2));
    ck_assert(!word_is_traced(new_debug_object, 3));
}
END_TEST

START_TEST(environment_can_make_tracing_conservative)
{
    setenv("GC_IGNORE_GCJ_INFO", "1", 1);
    start(GC_DS_LENGTH);
    ck_assert(word_is_traced(new_object, WORDS - 1));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, object_starts_with_its_table_and_is_otherwise_zero, 0,
                        COUNT_OF(makers));
    tcase_add_test(tests, objects_have_the_published_kinds);
    tcase_add_loop_test(tests, descriptor_in_the_table_decides_what_is_traced, 0,
                        COUNT_OF(layouts));
    tcase_add_test(tests, debug_objects_always_go_to_the_mark_procedure);
    tcase_add_test(tests, environment_can_make_tracing_conservative);
}
