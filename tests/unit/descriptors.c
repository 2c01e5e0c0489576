/* descriptors.c - which words of an object the marker follows, and which pointers count. */
#include "tests/support/suite.h"
#include "tests/unit/fixture.h"

#include <string.h>

enum { WORDS = 64, OBJECT_BYTES = WORDS * WORD_BYTES, TARGET_BYTES = 48 };

static uintptr_t bitmap_of(uint64_t words)
{
    uintptr_t descriptor = GC_DS_BITMAP;
    FOR_EACH_BIT (word, words)
        descriptor |= (uintptr_t)1 << (63 - word);
    return descriptor;
}

/* Points each empty word of the object at a child.  Returns a bit for each that gets marked. */
static uint64_t followed_words(void **object)
{
    uint64_t filled = 0, followed = 0;
    for (size_t i = 0; i < WORDS; i++) {
        if (object[i] == NULL) {
            object[i] = new_words(2);
            filled |= (uint64_t)1 << i;
        }
    }
    mark_from(&(void *){object}, 1);
    ck_assert(is_marked(object));
    FOR_EACH_BIT (i, filled)
        followed |= (uint64_t)is_marked(object[i]) << i;
    return followed;
}

static uint64_t followed_under(uintptr_t descriptor)
{
    return followed_words(new_object(new_kind(descriptor), OBJECT_BYTES));
}

START_TEST(built_in_kinds_are_scanned_whole_or_not_at_all)
{
    bool scanned = _i == KIND_NORMAL || _i == KIND_UNCOLLECTABLE;
    ck_assert_uint_eq(followed_words(new_object(_i, OBJECT_BYTES)), scanned ? UINT64_MAX : 0);
}
END_TEST

START_TEST(length_covers_the_leading_words)
{
    ck_assert_uint_eq(followed_under(WORD_BYTES), 1);
    ck_assert_uint_eq(followed_under(5 * WORD_BYTES), 0x1f);
    unsigned all_but_last = kind_add((struct kind){.descriptor = -WORD_BYTES, .adds_size = true});
    ck_assert_uint_eq(followed_words(new_object(all_but_last, OBJECT_BYTES)), UINT64_MAX >> 1);
}
END_TEST

START_TEST(length_never_reaches_into_the_next_object)
{
    unsigned kind = new_kind(2 * OBJECT_BYTES);
    void **object = new_object(kind, OBJECT_BYTES), **next = new_object(kind, OBJECT_BYTES);
    next[0] = new_words(2);
    ck_assert_uint_eq(followed_words(object), UINT64_MAX);
    ck_assert(!is_marked(next[0]));
}
END_TEST

START_TEST(bitmap_names_single_words)
{
    const uint64_t masks[] = {
        0, 1, 0x2d, (uint64_t)1 << (BITMAP_WORDS - 1), low_bits(BITMAP_WORDS),
    };
    for (int i = 0; i < COUNT_OF(masks); i++)
        ck_assert_uint_eq(followed_under(bitmap_of(masks[i])), masks[i]);
}
END_TEST

static struct GC_ms_entry *follow_word_env(GC_word *object, struct GC_ms_entry *top,
                                           struct GC_ms_entry *limit, GC_word env)
{
    (void)limit;
    visit_word(top, object[env]);
    return top;
}

START_TEST(procedure_gets_its_environment_and_chooses_the_words)
{
    ck_assert_uint_eq(followed_under(procedure_descriptor(follow_word_env, 0)), 1);
    ck_assert_uint_eq(followed_under(procedure_descriptor(follow_word_env, 9)), 1 << 9);
}
END_TEST

static struct GC_ms_entry *defer_two_parts(GC_word *object, struct GC_ms_entry *top,
                                           struct GC_ms_entry *limit, GC_word env)
{
    (void)limit, (void)env;
    struct tracer *tracer = (struct tracer *)top;
    tracer->defer(tracer, (uintptr_t)(object + 4), 2 * WORD_BYTES);
    tracer->defer(tracer, (uintptr_t)(object + 8), bitmap_of(5));
    return top;
}

START_TEST(deferred_parts_are_traced_even_without_room)
{
    mark_limit_stacks(_i ? 1 : SIZE_MAX);
    ck_assert_uint_eq(followed_under(procedure_descriptor(defer_two_parts, 0)), 0x530);
}
END_TEST

START_TEST(descriptor_may_lie_in_the_object)
{
    unsigned kind = new_kind(3 * WORD_BYTES + GC_DS_PER_OBJECT);
    const struct {
        uintptr_t descriptor;
        uint64_t followed;
    } forms[] = {
        {2 * WORD_BYTES, 3},
        {bitmap_of(0x41), 0x41},
        {procedure_descriptor(follow_word_env, 7), 0x80},
    };
    for (int i = 0; i < COUNT_OF(forms); i++) {
        void **object = new_object(kind, OBJECT_BYTES);
        object[3] = (void *)forms[i].descriptor;
        ck_assert_uint_eq(followed_words(object), forms[i].followed);
    }
}
END_TEST

START_TEST(descriptor_may_lie_in_a_type_that_is_not_set_yet)
{
    const uintptr_t type[] = {0, bitmap_of(0x12)};
    unsigned kind = new_kind(GC_DS_PER_OBJECT - WORD_BYTES - GC_INDIR_PER_OBJ_BIAS);
    void **object = new_object(kind, OBJECT_BYTES);
    object[1] = new_words(2);
    collect_from(&(void *){object}, 1);
    ck_assert(is_live(object) && !is_live(object[1]));
    object[0] = (void *)type;
    object[1] = NULL;
    ck_assert_uint_eq(followed_words(object), 0x12);
}
END_TEST

static void trace_with_an_unknown_procedure(void)
{
    followed_under(GC_MAKE_PROC(GC_MAX_MARK_PROCS - 1, 0));
}

START_TEST(unknown_procedure_is_diagnosed)
{
    const char *message = last_words_of(trace_with_an_unknown_procedure);
    ck_assert(message != NULL && strstr(message, "mark procedure 63"));
}
END_TEST

START_TEST(only_procedures_of_clients_count_as_theirs)
{
    mark_proc_add(follow_word_env, false);
    ck_assert(!mark_procs_include_clients());
    mark_proc_add(follow_word_env, true);
    mark_proc_add(follow_word_env, false);
    ck_assert(mark_procs_include_clients());
}
END_TEST

/* _i visits every byte of the object. */
START_TEST(interior_pointer_marks_its_object_and_no_other)
{
    char *before = new_object(KIND_NORMAL, TARGET_BYTES);
    char *kept = new_object(KIND_NORMAL, TARGET_BYTES);
    char *after = new_object(KIND_NORMAL, TARGET_BYTES);
    mark_from(&(void *){kept + _i}, 1);
    ck_assert(is_marked(kept) && !is_marked(before) && !is_marked(after));
}
END_TEST

START_TEST(without_interior_pointers_only_stacks_may_hold_any_displacement)
{
    GC_all_interior_pointers = false;
    valid_displacements[8] = true;
    void **holder = new_words(TARGET_BYTES);
    for (size_t i = 0; i < TARGET_BYTES; i++)
        holder[i] = (char *)new_object(KIND_NORMAL, TARGET_BYTES) + i;
    void *in_static_data = new_words(4) + 2, *on_stack = new_words(4) + 2;
    void *roots[] = {holder, in_static_data};

    begin_marking_from(roots, COUNT_OF(roots));
    mark_root(on_stack);
    finish_marking();
    for (size_t i = 0; i < TARGET_BYTES; i++)
        ck_assert_msg(is_marked(holder[i]) == (i == 0 || i == 8), "displacement %zu", i);
    ck_assert(is_marked(on_stack) && !is_marked(in_static_data));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start_heap, NULL);
    tcase_add_loop_test(tests, built_in_kinds_are_scanned_whole_or_not_at_all, 0, BUILT_IN_KINDS);
    tcase_add_test(tests, length_covers_the_leading_words);
    tcase_add_test(tests, length_never_reaches_into_the_next_object);
    tcase_add_test(tests, bitmap_names_single_words);
    tcase_add_test(tests, procedure_gets_its_environment_and_chooses_the_words);
    tcase_add_loop_test(tests, deferred_parts_are_traced_even_without_room, 0, 2);
    tcase_add_test(tests, descriptor_may_lie_in_the_object);
    tcase_add_test(tests, descriptor_may_lie_in_a_type_that_is_not_set_yet);
    tcase_add_test(tests, unknown_procedure_is_diagnosed);
    tcase_add_test(tests, only_procedures_of_clients_count_as_theirs);
    tcase_add_loop_test(tests, interior_pointer_marks_its_object_and_no_other, 0, TARGET_BYTES);
    tcase_add_test(tests, without_interior_pointers_only_stacks_may_hold_any_displacement);
}
