/* taken_apart.c - collections that keep their marks leave freed and finalized objects alone.
 *
 * Each object here has a mark procedure, which counts the calls that come after the program has
 * taken the object apart.  A real one would follow freed memory.
 */
#include "tests/safety/tracking.h"

enum { OBJECTS = 20000, MIB_BYTES = 1 << 20 };
enum condition { UNUSED, WHOLE, TAKEN_APART };

struct resource {
    GC_word link; /* the collector's, while the cell is unused */
    GC_word condition;
};

static volatile int calls_when_whole, calls_when_apart;

static struct GC_ms_entry *mark_resource(GC_word *address, struct GC_ms_entry *top,
                                         struct GC_ms_entry *limit, GC_word unused)
{
    (void)limit, (void)unused;
    GC_word condition = ((struct resource *)address)->condition;
    calls_when_whole += condition == WHOLE;
    calls_when_apart += condition == TAKEN_APART;
    return top;
}

static struct resource **new_resources(void)
{
    int kind = new_procedure_kind(mark_resource);
    struct resource **all = GC_malloc_uncollectable(OBJECTS * sizeof *all);
    for (int i = 0; i < OBJECTS; i++) {
        all[i] = GC_generic_malloc(sizeof **all, kind);
        all[i]->condition = WHOLE;
    }
    return all;
}

static void begin_cycle_of_short_steps(void)
{
    GC_set_time_limit_tv((struct GC_timeval_s){0, 1});
    GC_enable_incremental();
    GC_start_incremental_collection();
}

START_TEST(object_freed_between_steps_is_not_marked)
{
    struct resource **all = new_resources();
    calls_when_whole = 0;
    begin_cycle_of_short_steps();
    while (calls_when_whole == 0)
        ck_assert(GC_collect_a_little());
    for (int i = 0; i < OBJECTS; i++) {
        all[i]->condition = TAKEN_APART;
        GC_free(all[i]);
    }
    while (GC_collect_a_little())
        continue;
    ck_assert_int_eq(calls_when_apart, 0);
}
END_TEST

static void take_apart(void *resource, void *finalized)
{
    ((struct resource *)resource)->condition = TAKEN_APART;
    ++*(int *)finalized;
}

START_TEST(finalized_object_is_not_marked_by_the_next_collection)
{
    int finalized = 0;
    struct resource **all = new_resources();
    for (int i = 0; i < OBJECTS; i++) {
        GC_register_finalizer_no_order(all[i], take_apart, &finalized, NULL, NULL);
        all[i] = NULL;
    }
    GC_gcollect();
    ck_assert_int_gt(finalized, OBJECTS / 2);
    wipe_stack();
    gleaner_collect_minor();
    /* A stale word may still reach one or two. */
    ck_assert_int_lt(calls_when_apart, OBJECTS / 100);
    /* Finalizing those makes the next collection a full one too. */
    int minor = 0;
    for (int i = 0; i < 3 && !minor; i++)
        minor = gleaner_collect_minor();
    ck_assert(minor);
}
END_TEST

START_TEST(large_objects_freed_during_a_suspended_cycle_are_reused)
{
    new_resources();
    calls_when_whole = 0;
    begin_cycle_of_short_steps();
    while (calls_when_whole == 0)
        ck_assert(GC_collect_a_little());
    GC_disable();
    for (int i = 0; i < 200; i++)
        GC_free(i % 2 ? GC_malloc(MIB_BYTES) : GC_malloc_atomic(MIB_BYTES));
    ck_assert_uint_lt(GC_get_heap_size(), 16 * MIB_BYTES);
}
END_TEST

START_TEST(large_object_is_marked_once_however_many_of_its_pages_were_written)
{
    static struct resource *volatile large;
    large = GC_generic_malloc(MIB_BYTES, new_procedure_kind(mark_resource));
    large->condition = WHOLE;
    for (int i = 0; i < 3; i++)
        gleaner_collect_minor();
    for (size_t at = 8192; at < MIB_BYTES; at += 8192)
        ((char *)large)[at] = 1;
    calls_when_whole = 0;
    ck_assert_int_eq(gleaner_collect_minor(), 1);
    /* It is due once for being written, and once for having a procedure. */
    ck_assert_int_ge(calls_when_whole, 1);
    ck_assert_int_le(calls_when_whole, 2);
}
END_TEST

void add_tests(TCase *tests)
{
    skip_all_unless_writes_are_tracked();
    tcase_add_test(tests, object_freed_between_steps_is_not_marked);
    tcase_add_test(tests, finalized_object_is_not_marked_by_the_next_collection);
    tcase_add_test(tests, large_objects_freed_during_a_suspended_cycle_are_reused);
    tcase_add_test(tests, large_object_is_marked_once_however_many_of_its_pages_were_written);
}
