/* mark.c - the marking state machine, a step at a time. */
#include "platform/process.h"
#include "src/mark/team.h"
#include "tests/support/suite.h"
#include "tests/unit/fixture.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

enum { WIDTH = 200, MAX_TRANSITIONS = 4096 };

static const size_t small_stacks[] = {1, 2, 3, 16};

static void *root;
static int times_asked;
static enum mark_state state_when_asked;

static void push_root(void)
{
    times_asked++;
    state_when_asked = mark_state();
    mark_root(root);
}

static void begin_from(void *object)
{
    root = object;
    times_asked = 0;
    begin_marking((struct mark_plan){.push_roots = push_root});
}

/* An object whose words each lead to a child, and through it to a grandchild. */
static void **new_fan(unsigned kind, size_t width)
{
    void **fan = new_object(kind, width * WORD_BYTES);
    for (size_t i = 0; i < width; i++) {
        void **child = fan[i] = new_words(2);
        child[1] = new_words(2);
    }
    return fan;
}

/* Of 2 * width. */
static size_t marked_descendants(void *const *fan, size_t width)
{
    size_t count = 0;
    for (size_t i = 0; i < width; i++)
        count += is_marked(fan[i]) + is_marked(((void **)fan[i])[1]);
    return count;
}

/* Steps to the end, a word at a time.  Returns a letter for each state that it passed through. */
static const char *step_to_the_end(void)
{
    static const char letters[] = {[MS_INVALID] = 'I',
                                   [MS_PUSH_UNCOLLECTABLE] = 'U',
                                   [MS_ROOTS_PUSHED] = 'R',
                                   [MS_NONE] = 'N'};
    static char path[MAX_TRANSITIONS + 1];
    size_t length = 0;
    path[length++] = letters[mark_state()];
    for (bool done = false; !done;) {
        done = GC_mark_some(1);
        expect(done == (mark_state() == MS_NONE), "the result disagrees with the state");
        expect(length < MAX_TRANSITIONS, "marking does not end");
        if (path[length - 1] != letters[mark_state()])
            path[length++] = letters[mark_state()];
    }
    path[length] = '\0';
    return path;
}

START_TEST(empty_heap_passes_through_every_state)
{
    ck_assert(mark_state() == MS_NONE && !mark_is_active());
    begin_from(NULL);
    ck_assert_str_eq(step_to_the_end(), "IURN");
    ck_assert(GC_mark_some(1) && mark_is_active());
    mark_end();
    ck_assert(!mark_is_active());
    ck_assert_int_eq(times_asked, 1);
}
END_TEST

START_TEST(uncollectable_objects_are_marked_before_roots_are_asked_for)
{
    void **pinned = new_fan(KIND_UNCOLLECTABLE, WIDTH), **rooted = new_fan(KIND_NORMAL, WIDTH);
    void **garbage = new_fan(KIND_NORMAL, WIDTH);
    begin_from(rooted);
    while (!is_marked(pinned))
        expect(!GC_mark_some(1) && times_asked == 0, "roots came first");
    ck_assert_str_eq(step_to_the_end(), "URN");
    ck_assert_int_eq(state_when_asked, MS_PUSH_UNCOLLECTABLE);
    ck_assert_uint_eq(marked_descendants(pinned, WIDTH), 2 * WIDTH);
    ck_assert_uint_eq(marked_descendants(rooted, WIDTH), 2 * WIDTH);
    ck_assert_uint_eq(marked_descendants(garbage, WIDTH), 0);
    ck_assert_uint_eq(mark_overflows(), 0);
}
END_TEST

START_TEST(one_word_budget_marks_at_most_one_object)
{
    void **fan = new_fan(_i, WIDTH);
    begin_from(fan);
    size_t marked = 0;
    for (bool done = false; !done;) {
        size_t before = marked;
        done = GC_mark_some(1);
        marked = marked_descendants(fan, WIDTH);
        expect(marked - before <= 1, "one step marked %zu objects", marked - before);
    }
    ck_assert_uint_eq(marked, 2 * WIDTH);
}
END_TEST

/* A stack's roots are read all at once, whatever the budget. */
static void push_words_of_root(void)
{
    times_asked++;
    mark_range_now((struct range){(uintptr_t)root, (uintptr_t)root + WIDTH * WORD_BYTES},
                   ANY_INTERIOR);
}

START_TEST(overflow_returns_to_invalid_and_asks_for_no_more_roots)
{
    void **garbage = new_fan(KIND_NORMAL, WIDTH), **fan = root = new_fan(KIND_NORMAL, WIDTH);
    mark_limit_stacks(small_stacks[_i]);
    begin_marking((struct mark_plan){.push_roots = push_words_of_root});
    const char *path = step_to_the_end();

    ck_assert_uint_gt(mark_overflows(), 0);
    for (size_t round = 0; round <= mark_overflows(); round++, path += 3)
        ck_assert_msg(strncmp(path, "IUR", 3) == 0, "round %zu goes %s", round, path);
    ck_assert_str_eq(path, "N");
    ck_assert_int_eq(times_asked, 1);
    ck_assert_uint_eq(marked_descendants(fan, WIDTH), 2 * WIDTH);
    ck_assert_uint_eq(marked_descendants(garbage, WIDTH), 0);
}
END_TEST

START_TEST(overflow_during_a_rescan_is_recovered_from_too)
{
    /* Older objects come first in the heap, so each rescan has already passed the next fan. */
    enum { LEVELS = 5 };
    void **fans[LEVELS];
    for (int i = 0; i < LEVELS; i++) {
        fans[i] = new_fan(KIND_NORMAL, WIDTH);
        ((void **)fans[i][WIDTH / 2])[0] = i > 0 ? fans[i - 1] : NULL;
    }
    mark_limit_stacks(small_stacks[_i]);
    mark_from(&(void *){fans[LEVELS - 2]}, 1);
    ck_assert_uint_gt(mark_overflows(), 1);
    for (int i = 0; i < LEVELS; i++)
        ck_assert_uint_eq(marked_descendants(fans[i], WIDTH), i < LEVELS - 1 ? 2 * WIDTH : 0);
}
END_TEST

static void push_each_word_of_root_for_later(void)
{
    for (uintptr_t at = (uintptr_t)root; at < (uintptr_t)root + WIDTH * WORD_BYTES;
         at += WORD_BYTES)
        mark_range_later((struct range){at, at + WORD_BYTES});
}

START_TEST(more_root_ranges_than_the_stack_holds_are_all_scanned)
{
    /* A range outside the heap has no span that could be rescanned. */
    static void *words[WIDTH];
    root = memcpy(words, new_fan(KIND_NORMAL, WIDTH), sizeof words);
    mark_limit_stacks(small_stacks[_i]);
    begin_marking((struct mark_plan){.push_roots = push_each_word_of_root_for_later});
    step_to_the_end();
    ck_assert_uint_eq(marked_descendants(words, WIDTH), 2 * WIDTH);
    ck_assert_uint_eq(mark_root_bytes(), sizeof words);
}
END_TEST

/* With _i, the system refuses the stack more memory. */
START_TEST(stack_grows_if_it_can_and_loses_nothing_if_not)
{
    const size_t width = 100000;
    void **fan = new_fan(KIND_NORMAL, width);
    begin_from(NULL);
    refuse_mappings(_i);
    mark_range_now((struct range){(uintptr_t)fan, (uintptr_t)(fan + width)}, ANY_INTERIOR);
    finish_marking();
    refuse_mappings(false);
    ck_assert_int_eq(mark_overflows() > 0, _i);
    ck_assert_uint_eq(marked_descendants(fan, width), 2 * width);
}
END_TEST

START_TEST(huge_object_is_scanned_in_pieces_within_the_budget)
{
    const size_t words = MIB, budget = 1000;
    void **huge = new_words(words), *beyond = new_words(2);
    for (size_t i = 0; i < words; i += words / 16)
        huge[i] = new_words(2);
    huge[words - 1] = new_words(2);
    new_words(words)[0] = beyond;

    size_t steps = 0;
    for (begin_from(huge); !GC_mark_some(budget);)
        steps++;
    ck_assert_uint_gt(steps, words / budget / 2);
    ck_assert_uint_lt(steps, words / budget * 2);
    for (size_t i = 0; i < words; i++)
        expect(huge[i] == NULL || is_marked(huge[i]), "word %zu was skipped", i);
    ck_assert(!is_marked(beyond));
}
END_TEST

START_TEST(huge_object_is_split_between_markers_without_gap_or_overlap)
{
    const size_t bytes = MIB + GRANULE_BYTES;
    uintptr_t huge = (uintptr_t)new_object(KIND_NORMAL, bytes);
    struct marker marker;
    struct mark_entry given[2];
    ck_assert(marker_init(&marker));
    marker_push(&marker, (struct mark_entry){.start = huge, .descriptor = bytes});
    ck_assert_uint_eq(marker_give_away(&marker, given, 2), 1);
    ck_assert_uint_eq(marker_depth(&marker), 1);

    struct mark_entry kept = *marker.bottom;
    ck_assert(kept.start == huge && given->start == huge + kept.descriptor);
    ck_assert_uint_eq(kept.descriptor + given->descriptor, bytes);
    ck_assert_uint_gt(min_size(kept.descriptor, given->descriptor), bytes / 3);
}
END_TEST

static pthread_t lead;
static volatile AO_t helper_has_work;

/* A helper dawdles over its first object, so that the lead runs out of work before it does. */
static struct GC_ms_entry *trace_slowly_in_a_helper(GC_word *object, struct GC_ms_entry *top,
                                                    struct GC_ms_entry *limit, GC_word env)
{
    (void)limit, (void)env;
    if (!pthread_equal(pthread_self(), lead) && AO_fetch_and_add1(&helper_has_work) == 0)
        usleep(50000);
    visit_word(top, object[1]);
    return top;
}

START_TEST(helper_takes_waiting_work_and_marking_waits_for_it)
{
    unsigned kind = new_kind(procedure_descriptor(trace_slowly_in_a_helper, 0));
    void *children[WIDTH];
    for (size_t i = 0; i < WIDTH; i++) {
        void **child = children[i] = new_object(kind, 2 * WORD_BYTES);
        child[1] = new_words(2);
    }
    lead = pthread_self();
    start_helpers(1, FOREVER);
    begin_marking_from(NULL, 0);
    mark_range_now((struct range){(uintptr_t)children, (uintptr_t)(children + WIDTH)}, AS_IN_HEAP);
    GC_mark_some(1);
    while (!AO_load(&helper_has_work))
        sched_yield();
    finish_marking();
    ck_assert_uint_eq(marked_descendants(children, WIDTH), 2 * WIDTH);
}
END_TEST

START_TEST(late_root_sends_a_finished_marker_back_to_work)
{
    void **fan = new_fan(KIND_NORMAL, WIDTH);
    begin_from(NULL);
    mark_until_done();
    ck_assert(!is_marked(fan));
    mark_root(fan);
    ck_assert_str_eq(step_to_the_end(), "RN");
    ck_assert_uint_eq(marked_descendants(fan, WIDTH), 2 * WIDTH);
    ck_assert_int_eq(times_asked, 1);
}
END_TEST

START_TEST(marking_children_marks_the_parent_only_through_a_cycle)
{
    static const struct {
        enum { NO_CYCLE, DIRECT, INDIRECT } cycle;
        bool ignore_self, marked;
    } cases[] = {
        {NO_CYCLE, false, false}, {DIRECT, false, true},  {DIRECT, true, false},
        {INDIRECT, false, true},  {INDIRECT, true, true},
    };
    void **parent = new_words(2), **child = parent[0] = new_words(2);
    parent[1] = cases[_i].cycle == DIRECT ? parent : NULL;
    child[0] = cases[_i].cycle == INDIRECT ? parent : NULL;
    begin_from(NULL);
    mark_until_done();
    mark_children(cell_at(parent), cases[_i].ignore_self);
    finish_marking();
    ck_assert(is_marked(child) && is_marked(parent) == cases[_i].marked);
}
END_TEST

START_TEST(root_range_is_trimmed_to_whole_words)
{
    void *words[] = {new_words(2), new_words(2), new_words(2)};
    begin_from(NULL);
    mark_range_later((struct range){(uintptr_t)words + 1, (uintptr_t)(words + 3) - 1});
    finish_marking();
    ck_assert(!is_marked(words[0]) && is_marked(words[1]) && !is_marked(words[2]));
}
END_TEST

START_TEST(stale_pointer_to_a_free_cell_retains_nothing)
{
    void *kept = new_words(2), **freed = new_words(2), *child = freed[0] = new_words(2);
    void *roots[] = {kept, child, freed};
    collect_from(roots, 2);
    roots[1] = NULL;
    collect_from(roots, 3);
    ck_assert(is_live(kept) && !is_live(freed) && !is_live(child));
}
END_TEST

/* _i is how many steps the first attempt gets. */
START_TEST(marking_that_is_given_up_frees_nothing_and_leaves_nothing_behind)
{
    void **dropped = new_fan(KIND_NORMAL, WIDTH), **kept = new_fan(KIND_NORMAL, WIDTH);
    collect_from((void *[]){dropped, kept}, 2);
    mark_limit_stacks(2);
    begin_marking_from(dropped, WIDTH);
    for (int step = 0; step < _i; step++)
        ck_assert(!GC_mark_some(8));
    mark_end();
    sweep_unmark_all();
    ck_assert(is_live(dropped) && is_live(kept));

    mark_from(&(void *){kept}, 1);
    ck_assert_uint_eq(marked_descendants(kept, WIDTH), 2 * WIDTH);
    ck_assert_uint_eq(marked_descendants(dropped, WIDTH), 0);
}
END_TEST

void add_tests(TCase *tests)
{
    const int stacks = COUNT_OF(small_stacks);
    tcase_add_checked_fixture(tests, start_heap, NULL);
    tcase_add_test(tests, empty_heap_passes_through_every_state);
    tcase_add_test(tests, uncollectable_objects_are_marked_before_roots_are_asked_for);
    tcase_add_loop_test(tests, one_word_budget_marks_at_most_one_object, KIND_NORMAL,
                        KIND_UNCOLLECTABLE + 1);
    tcase_add_loop_test(tests, overflow_returns_to_invalid_and_asks_for_no_more_roots, 0, stacks);
    tcase_add_loop_test(tests, overflow_during_a_rescan_is_recovered_from_too, 0, stacks);
    tcase_add_loop_test(tests, more_root_ranges_than_the_stack_holds_are_all_scanned, 0, stacks);
    tcase_add_loop_test(tests, stack_grows_if_it_can_and_loses_nothing_if_not, 0, 2);
    tcase_add_test(tests, huge_object_is_scanned_in_pieces_within_the_budget);
    tcase_add_test(tests, huge_object_is_split_between_markers_without_gap_or_overlap);
    tcase_add_test(tests, helper_takes_waiting_work_and_marking_waits_for_it);
    tcase_add_test(tests, late_root_sends_a_finished_marker_back_to_work);
    tcase_add_loop_test(tests, marking_children_marks_the_parent_only_through_a_cycle, 0, 5);
    tcase_add_test(tests, root_range_is_trimmed_to_whole_words);
    tcase_add_test(tests, stale_pointer_to_a_free_cell_retains_nothing);
    tcase_add_loop_test(tests, marking_that_is_given_up_frees_nothing_and_leaves_nothing_behind, 0,
                        8);
}
