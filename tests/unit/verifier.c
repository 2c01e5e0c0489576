/* verifier.c - a lost mark is caught and explained, and sound marks pass. */
#include "src/collect/reference.h"
#include "tests/support/suite.h"
#include "tests/unit/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH = 4 };

static void **chain[LENGTH];
static void *root;

static void push_root(void)
{
    mark_range_later((struct range){(uintptr_t)&root, (uintptr_t)(&root + 1)});
}

static void build_chain(unsigned first_kind)
{
    start_heap();
    chain[0] = new_object(first_kind, 2 * WORD_BYTES);
    for (int i = 1; i < LENGTH; i++)
        chain[i - 1][1] = chain[i] = new_words(2);
}

static void mark_and_record(void)
{
    ck_assert(reference_begin(false));
    begin_marking(
        (struct mark_plan){.push_roots = push_root, .observe_roots = reference_record_roots});
    mark_until_done();
}

static void assert_mentions(const char *message, const char *words, const void *address)
{
    char expected[80];
    snprintf(expected, sizeof expected, "%s %p", words, address);
    ck_assert_msg(message != NULL, "the lost mark went unnoticed");
    ck_assert_msg(strstr(message, expected), "\"%s\" is not in: %s", expected, message);
}

START_TEST(sound_marks_pass_and_stay_as_they_were)
{
    build_chain(KIND_NORMAL);
    root = chain[1];
    mark_and_record();
    reference_trace();
    ck_assert_ptr_null(last_words_of(reference_check_marks));
    for (int i = 0; i < LENGTH; i++) {
        ck_assert_int_eq(reference_reached(cell_at(chain[i])), i > 0);
        ck_assert_int_eq(is_marked(chain[i]), i > 0);
    }
}
END_TEST

/* The chain loses its marks from link _i on. */
START_TEST(first_lost_mark_is_named_with_what_points_to_it)
{
    build_chain(KIND_NORMAL);
    root = chain[0];
    mark_and_record();
    for (int i = _i; i < LENGTH; i++)
        cell_set_state(cell_at(chain[i]), CELL_NEW);
    reference_trace();

    const char *message = last_words_of(reference_check_marks);
    assert_mentions(message, "16-byte object at", chain[_i]);
    if (_i == 0)
        assert_mentions(message, "from the root at", &root);
    else
        assert_mentions(message, "from the object at", chain[_i - 1]);
}
END_TEST

START_TEST(lost_mark_behind_an_uncollectable_object_is_caught)
{
    build_chain(KIND_UNCOLLECTABLE);
    mark_and_record();
    cell_set_state(cell_at(chain[2]), CELL_NEW);
    reference_trace();
    assert_mentions(last_words_of(reference_check_marks), "byte object at", chain[2]);
}
END_TEST

START_TEST(object_that_the_client_marked_need_not_have_marked_children)
{
    build_chain(KIND_NORMAL);
    root = chain[0];
    ck_assert(reference_begin(false));
    begin_marking(
        (struct mark_plan){.push_roots = push_root, .observe_roots = reference_record_roots});
    cell_set_state(cell_at(chain[1]), heap.colour);
    reference_record_unscanned(cell_at(chain[1]));
    mark_until_done();
    reference_trace();
    ck_assert(!is_marked(chain[2]));
    ck_assert_ptr_null(last_words_of(reference_check_marks));
}
END_TEST

/* The rest runs the whole collector, which does scan stacks.  So the children are many, and no
 * stale word can keep them all. */

enum { CHILDREN = 100 };

static bool hides_children;

static struct GC_ms_entry *trace_children(GC_word *object, struct GC_ms_entry *top,
                                          struct GC_ms_entry *limit, GC_word env)
{
    (void)env;
    for (int i = 0; i < CHILDREN && !hides_children; i++)
        top = GC_MARK_AND_PUSH((void *)object[i], top, limit, (void **)&object[i]);
    hides_children = false;
    return top;
}

static void collect_a_parent(void)
{
    GC_INIT();
    unsigned kind =
        GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(GC_new_proc(trace_children), 0), false, true);
    void **parent = GC_generic_malloc(CHILDREN * WORD_BYTES, (int)kind);
    for (int i = 0; i < CHILDREN; i++)
        parent[i] = GC_malloc(24);
    GC_gcollect();
    GC_reachable_here(parent);
}

START_TEST(setting_stops_a_collection_only_if_it_is_on_and_a_mark_is_lost)
{
    bool verifies = _i & 1;
    hides_children = _i & 2;
    setenv("GLEANER_VERIFY", verifies ? "1" : "0", true);
    const char *message = last_words_of(collect_a_parent);
    if (verifies && hides_children)
        ck_assert(message && strstr(message, "GLEANER_VERIFY") && strstr(message, "not marked"));
    else
        ck_assert_pstr_eq(message, NULL);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, sound_marks_pass_and_stay_as_they_were);
    tcase_add_loop_test(tests, first_lost_mark_is_named_with_what_points_to_it, 0, LENGTH);
    tcase_add_test(tests, lost_mark_behind_an_uncollectable_object_is_caught);
    tcase_add_test(tests, object_that_the_client_marked_need_not_have_marked_children);
    tcase_add_loop_test(tests, setting_stops_a_collection_only_if_it_is_on_and_a_mark_is_lost, 0,
                        4);
}
