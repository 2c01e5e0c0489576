/* disclaim.c - disclaim procedures and finalized allocation.  Both may wait for a lazy sweep. */
#include "tests/api/support.h"

#include <gc/gc_disclaim.h>
#include <gc/gc_mark.h>

/* A procedure may also be shown unused cells, so it goes by the stamp. */
struct resource {
    uintptr_t tag; /* odd, which is how libgc tells an object from a cell on a free list */
    long stamp;
    long *child;
};

enum { STAMP = 0x5eed };

static void *volatile slots[WATCHED];
static int kind, releases, refusals, intact_children;
static bool refuse;

static int disclaim(void *object)
{
    struct resource *resource = object;
    if (resource->stamp != STAMP)
        return 0;
    if (refuse) {
        refusals++;
        return 1;
    }
    resource->stamp = 0;
    releases++;
    intact_children += resource->child != NULL && *resource->child == STAMP;
    return 0;
}

static void add_kind(int mark_from_all)
{
    GC_init();
    kind = (int)GC_new_kind(GC_new_free_list(), GC_DS_LENGTH, 1, 1);
    GC_register_disclaim_proc(kind, disclaim, mark_from_all);
}

static void *new_plain(void)
{
    return GC_generic_malloc(sizeof(struct resource), kind);
}

static OWN_FRAME void fill_with_resources(void *(*make)(void))
{
    for (int i = 0; i < WATCHED; i++) {
        struct resource *resource = slots[i] = make();
        resource->tag = 1;
        resource->stamp = STAMP;
        resource->child = GC_NEW(long);
        *resource->child = STAMP;
    }
}

/* Only allocation of the same kind and size is sure to sweep a block. */
static void collect_and_sweep(void *(*make_blank)(void))
{
    for (int round = 0; round < 3; round++) {
        collect();
        for (int i = 0; i < 10 * WATCHED; i++)
            GC_reachable_here(make_blank());
        churn(256 * KIB);
    }
}

START_TEST(procedure_sees_each_dead_object_and_no_live_one)
{
    add_kind(0);
    fill_with_resources(new_plain);
    collect_and_sweep(new_plain);
    ck_assert_int_eq(releases, 0);
    clear_slots(slots);
    collect_and_sweep(new_plain);
    ck_assert_int_ge(releases, NEARLY_ALL);
}
END_TEST

START_TEST(refused_object_stays_until_it_is_released)
{
    add_kind(1);
    fill_with_resources(new_plain);
    refuse = true;
    clear_slots(slots);
    collect_and_sweep(new_plain);
    ck_assert_int_ge(refusals, NEARLY_ALL);

    refuse = false;
    collect_and_sweep(new_plain);
    ck_assert_int_ge(releases, NEARLY_ALL);
    ck_assert_int_eq(intact_children, releases);
}
END_TEST

/* Loop test: mark_from_all is off, then on. */
START_TEST(only_mark_from_all_keeps_what_dead_objects_point_at)
{
    void **links = new_unscanned(WATCHED * WORD);
    add_kind(_i);
    fill_with_resources(new_plain);
    for (int i = 0; i < WATCHED; i++)
        link_weakly(&links[i], ((struct resource *)slots[i])->child);
    clear_slots(slots);
    collect();
    if (_i)
        ck_assert_int_eq(count_set(links), WATCHED);
    else
        ck_assert_int_le(count_set(links), FEW);
}
END_TEST

START_TEST(free_does_not_ask_the_procedure)
{
    add_kind(0);
    fill_with_resources(new_plain);
    for (int i = 0; i < WATCHED; i++)
        GC_free(slots[i]);
    clear_slots(slots);
    collect_and_sweep(new_plain);
    ck_assert_int_eq(releases, 0);
}
END_TEST

static bool asked, asked_under_lock;

static int check_lock(void *object)
{
    (void)object;
    if (!asked)
        asked_under_lock = lock_is_held();
    asked = true;
    return 0;
}

START_TEST(procedure_runs_under_the_lock)
{
    start_bystanders();
    add_kind(0);
    GC_register_disclaim_proc(kind, check_lock, 0);
    fill_with_resources(new_plain);
    clear_slots(slots);
    collect_and_sweep(new_plain);
    ck_assert(asked_under_lock);
}
END_TEST

static void finalize(void *object, void *counter)
{
    disclaim(object);
    ++*(int *)counter;
}

static int finalized;
static const struct GC_finalizer_closure closure = {finalize, &finalized};

static void *new_finalized(void)
{
    return GC_finalized_malloc(sizeof(struct resource), &closure);
}

static void ignore(void *object, void *unused)
{
    (void)object, (void)unused;
}

static void *new_uncounted(void)
{
    static const struct GC_finalizer_closure uncounted = {ignore, NULL};
    return GC_finalized_malloc(sizeof(struct resource), &uncounted);
}

static void *new_with_heap_closure(void)
{
    struct GC_finalizer_closure *own = GC_NEW(struct GC_finalizer_closure);
    *own = closure;
    return GC_finalized_malloc(sizeof(struct resource), own);
}

/* Loop test: the closure is static, then on the heap with no other pointer to it. */
START_TEST(finalized_object_is_finalized_once_with_its_children_intact)
{
    GC_init_finalized_malloc();
    GC_init_finalized_malloc();
    fill_with_resources(_i ? new_with_heap_closure : new_finalized);
    collect_and_sweep(new_uncounted);
    ck_assert_int_eq(finalized, 0);

    clear_slots(slots);
    collect_and_sweep(new_uncounted);
    ck_assert_int_ge(finalized, NEARLY_ALL);
    ck_assert_int_eq(releases, finalized);
    ck_assert_int_eq(intact_children, finalized);
}
END_TEST

START_TEST(finalized_object_is_zeroed_and_starts_a_word_after_its_base)
{
    GC_init_finalized_malloc();
    for (size_t bytes = sizeof(struct resource); bytes < MIB; bytes *= 3) {
        char *object = GC_finalized_malloc(bytes, &closure);
        ck_assert(is_filled(object, 0, bytes));
        ck_assert_ptr_eq(GC_base(object), object - WORD);
        ck_assert_uint_ge(GC_size(GC_base(object)), bytes + WORD);
    }
}
END_TEST

START_TEST(finalized_object_is_held_without_interior_pointers)
{
    GC_set_all_interior_pointers(0);
    GC_init_finalized_malloc();
    fill_with_resources(new_finalized);
    collect_and_sweep(new_uncounted);
    ck_assert_int_eq(finalized, 0);
}
END_TEST

START_TEST(large_finalized_objects_are_finalized)
{
    GC_init_finalized_malloc();
    for (int i = 0; i < WATCHED; i++)
        GC_reachable_here(GC_finalized_malloc(70 * KIB, &closure));
    collect_and_sweep(new_uncounted);
    ck_assert_int_ge(finalized, NEARLY_ALL);
    ck_assert_int_le(finalized, WATCHED);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, procedure_sees_each_dead_object_and_no_live_one);
    tcase_add_test(tests, refused_object_stays_until_it_is_released);
    tcase_add_loop_test(tests, only_mark_from_all_keeps_what_dead_objects_point_at, 0, 2);
    tcase_add_test(tests, free_does_not_ask_the_procedure);
    tcase_add_test(tests, procedure_runs_under_the_lock);
    tcase_add_loop_test(tests, finalized_object_is_finalized_once_with_its_children_intact, 0, 2);
    tcase_add_test(tests, finalized_object_is_zeroed_and_starts_a_word_after_its_base);
    tcase_add_test(tests, finalized_object_is_held_without_interior_pointers);
    tcase_add_test(tests, large_finalized_objects_are_finalized);
}
