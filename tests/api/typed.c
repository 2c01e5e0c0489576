/* typed.c - objects whose layout a bitmap describes. */
#include "tests/api/support.h"

#include <gc/gc_typed.h>

enum { MAX_WORDS = 700 };

static GC_descr descriptor;
static size_t words, elements;

/* Describes an object in which every third word, from the given one, is a pointer. */
static void describe(size_t length, size_t first)
{
    GC_word bitmap[MAX_WORDS / GC_WORDSZ + 1] = {0};
    for (size_t word = first; word < length; word += 3)
        GC_set_bit(bitmap, word);
    GC_init();
    descriptor = GC_make_descriptor(bitmap, length);
    words = length;
}

static void *new_typed(void)
{
    return GC_malloc_explicitly_typed(words * WORD, descriptor);
}

static void *new_typed_ignoring_off_page(void)
{
    return GC_malloc_explicitly_typed_ignore_off_page(words * WORD, descriptor);
}

static void *new_array(void)
{
    return GC_calloc_explicitly_typed(elements, words * WORD, descriptor);
}

static void *(*const makers[])(void) = {new_typed, new_typed_ignoring_off_page, new_array};

/* Lengths on both sides of what fits in a one-word descriptor. */
static const size_t lengths[] = {3, 5, 61, 62, 63, 64, 65, 200, MAX_WORDS};

START_TEST(only_words_in_the_bitmap_are_traced)
{
    describe(lengths[_i], 1);
    elements = 1;
    for (int i = 0; i < COUNT_OF(makers); i++) {
        for (size_t word = 0; word < words; word++) {
            if (word < 2 || word + 3 >= words)
                ck_assert_msg(word_is_traced(makers[i], word) == (word % 3 == 1), "word %zu", word);
        }
    }
}
END_TEST

START_TEST(words_beyond_the_bitmap_are_not_traced)
{
    GC_init();
    descriptor = GC_make_descriptor(&(GC_word){~(GC_word)0}, 2);
    words = 6;
    ck_assert(word_is_traced(new_typed, 0));
    ck_assert(word_is_traced(new_typed, 1));
    ck_assert(!word_is_traced(new_typed, 2));
    ck_assert(!word_is_traced(new_typed, 5));
}
END_TEST

START_TEST(empty_bitmap_hides_every_word)
{
    describe(4, 4);
    for (size_t word = 0; word < words; word++)
        ck_assert(!word_is_traced(new_typed, word));
}
END_TEST

static const struct {
    size_t words, elements;
} arrays[] = {{2, 2}, {2, 40}, {5, 7}, {4, 300}, {70, 3}};

START_TEST(array_repeats_the_bitmap_for_each_element)
{
    describe(arrays[_i].words, 1);
    elements = arrays[_i].elements;
    size_t samples[] = {0, elements / 2, elements - 1};
    for (int i = 0; i < COUNT_OF(samples); i++) {
        ck_assert(!word_is_traced(new_array, samples[i] * words));
        ck_assert(word_is_traced(new_array, samples[i] * words + 1));
    }
}
END_TEST

START_TEST(typed_objects_are_zeroed_and_wholly_writable)
{
    for (int i = 0; i < COUNT_OF(lengths); i++) {
        describe(lengths[i], 0);
        elements = 3;
        size_t bytes = words * WORD * (makers[_i] == new_array ? elements : 1);
        for (int round = 0; round < 60; round++) {
            char *object = makers[_i]();
            ck_assert(is_filled(object, 0, bytes));
            ck_assert_ptr_eq(GC_base(object), object);
            ck_assert_uint_ge(GC_size(object), bytes);
            memset(object, 0xdd, bytes);
            if (round % 20 == 0)
                collect();
            if (round % 3 == 0)
                GC_free(object);
        }
    }
}
END_TEST

START_TEST(dead_typed_object_keeps_nothing)
{
    describe(5, 1);
    elements = 100;
    for (int i = 0; i < WATCHED; i++) {
        void *volatile *object = makers[_i]();
        object[1] = new_watched(40);
    }
    assert_watched_die();
}
END_TEST

struct entry {
    void *weak_key;
    void *value;
    struct entry *next;
};

static struct entry *volatile table;

static OWN_FRAME void fill_weak_table(void)
{
    GC_word bitmap[GC_BITMAP_SIZE(struct entry)] = {0};
    GC_set_bit(bitmap, GC_WORD_OFFSET(struct entry, value));
    GC_set_bit(bitmap, GC_WORD_OFFSET(struct entry, next));
    GC_descr layout = GC_make_descriptor(bitmap, GC_WORD_LEN(struct entry));

    for (int i = 0; i < WATCHED; i++) {
        struct entry *entry = GC_MALLOC_EXPLICITLY_TYPED(sizeof *entry, layout);
        link_weakly(&entry->weak_key, GC_malloc(40));
        entry->value = new_watched(40);
        entry->next = table;
        table = entry;
    }
}

/* This is how Guile builds its weak tables. */
START_TEST(link_in_an_untraced_word_is_weak)
{
    GC_init();
    fill_weak_table();
    assert_watched_live();

    int cleared = 0;
    for (const struct entry *entry = table; entry != NULL; entry = entry->next)
        cleared += entry->weak_key == NULL;
    ck_assert_int_ge(cleared, NEARLY_ALL);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_words_in_the_bitmap_are_traced, 0, COUNT_OF(lengths));
    tcase_add_test(tests, words_beyond_the_bitmap_are_not_traced);
    tcase_add_test(tests, empty_bitmap_hides_every_word);
    tcase_add_loop_test(tests, array_repeats_the_bitmap_for_each_element, 0, COUNT_OF(arrays));
    tcase_add_loop_test(tests, typed_objects_are_zeroed_and_wholly_writable, 0, COUNT_OF(makers));
    tcase_add_loop_test(tests, dead_typed_object_keeps_nothing, 0, COUNT_OF(makers));
    tcase_add_test(tests, link_in_an_untraced_word_is_weak);
}
