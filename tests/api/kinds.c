/* kinds.c - allocating by kind, and the kinds and mark procedures that clients add. */
#include "tests/api/support.h"

#include <gc/gc_inline.h>
#include <gc/gc_mark.h>

enum { WORDS = 5 };

#define BIT_OF_WORD(word) ((GC_word)1 << (8 * WORD - 1 - (word)))

static int kind;

static int new_kind(GC_word descriptor, int add_size)
{
    GC_init();
    return (int)GC_new_kind(GC_new_free_list(), descriptor, add_size, 1);
}

static void *new_object(void)
{
    return GC_generic_malloc(WORDS * WORD, kind);
}

/* Returns a mask with bit n set if word n is traced. */
static unsigned traced_words(void *(*make)(void), size_t first)
{
    unsigned mask = 0;
    for (size_t word = first; word < WORDS; word++)
        mask |= (unsigned)word_is_traced(make, word) << word;
    return mask;
}

static void *(*const allocators[])(size_t, int) = {
    GC_generic_malloc,
    GC_generic_malloc_ignore_off_page,
    GC_generic_or_special_malloc,
    GC_malloc_kind,
    GC_malloc_kind_global,
};

START_TEST(object_has_the_kind_and_size_asked_for)
{
    int kinds[] = {GC_I_PTRFREE, GC_I_NORMAL, new_kind(GC_DS_LENGTH, 1)};
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        for (size_t bytes = 1; bytes < MIB; bytes *= 4) {
            size_t size = 0;
            void *object = allocators[_i](bytes, kinds[i]);
            ck_assert_int_eq(GC_get_kind_and_size(object, &size), kinds[i]);
            ck_assert_uint_eq(size, GC_size(object));
            ck_assert_uint_gt(size, bytes);
            ck_assert(kinds[i] == GC_I_PTRFREE || is_filled(object, 0, bytes));
            memset(object, 0xdd, bytes);
            collect();
        }
    }
}
END_TEST

/* Loop test: scanned and pointer-free, by each of the two calls. */
START_TEST(uncollectable_kind_stays_uncollectable)
{
    void *(*allocate)(size_t, int) =
        _i & 1 ? GC_generic_malloc_uncollectable : GC_generic_or_special_malloc;
    kind = kind_of(_i & 2 ? GC_malloc_uncollectable(8) : GC_malloc_atomic_uncollectable(8));

    void **links = new_unscanned(WATCHED * WORD);
    for (int i = 0; i < WATCHED; i++)
        ck_assert_int_eq(kind_of(link_weakly(&links[i], allocate(40, kind))), kind);
    collect();
    ck_assert_int_eq(count_set(links), WATCHED);
}
END_TEST

static const struct {
    GC_word descriptor;
    int add_size;
    unsigned traced;
} layouts[] = {
    {GC_DS_LENGTH, 0, 0x00},
    {GC_DS_LENGTH, 1, 0x1f},
    {2 * WORD | GC_DS_LENGTH, 0, 0x03},
    {BIT_OF_WORD(0) | BIT_OF_WORD(3) | GC_DS_BITMAP, 0, 0x09},
};

START_TEST(descriptor_of_a_kind_decides_what_is_traced)
{
    kind = new_kind(layouts[_i].descriptor, layouts[_i].add_size);
    ck_assert_uint_eq(traced_words(new_object, 0), layouts[_i].traced);
}
END_TEST

static GC_word own_descriptor;

static void *new_self_describing(void)
{
    GC_word *object = new_object();
    object[1] = own_descriptor;
    return object;
}

START_TEST(object_can_hold_its_own_descriptor)
{
    kind = new_kind(WORD | GC_DS_PER_OBJECT, 0);
    own_descriptor = BIT_OF_WORD(3) | GC_DS_BITMAP;
    ck_assert_uint_eq(traced_words(new_self_describing, 2), 0x08);
    own_descriptor = 3 * WORD | GC_DS_LENGTH;
    ck_assert_uint_eq(traced_words(new_self_describing, 2), 0x04);
}
END_TEST

static void *new_with_type(void)
{
    static const GC_word type[] = {0, BIT_OF_WORD(2) | GC_DS_BITMAP};
    const void **object = new_object();
    object[0] = type;
    return object;
}

START_TEST(object_can_point_at_its_descriptor)
{
    kind = new_kind((-WORD - GC_INDIR_PER_OBJ_BIAS) | GC_DS_PER_OBJECT, 0);
    GC_reachable_here(new_object());
    ck_assert_uint_eq(traced_words(new_with_type, 1), 0x04);
}
END_TEST

static struct GC_ms_entry *mark_one_word(GC_word *object, struct GC_ms_entry *top,
                                         struct GC_ms_entry *limit, GC_word word)
{
    return GC_MARK_AND_PUSH((void *)object[word], top, limit, (void **)&object[word]);
}

START_TEST(mark_procedure_gets_its_environment_and_decides_what_is_traced)
{
    GC_init();
    unsigned procedure = GC_new_proc(mark_one_word);
    ck_assert_uint_ge(procedure, GC_RESERVED_MARK_PROCS);
    ck_assert_uint_lt(procedure, GC_MAX_MARK_PROCS);

    kind = new_kind(GC_MAKE_PROC(procedure, 1), 0);
    ck_assert_uint_eq(traced_words(new_object, 0), 0x02);
    kind = new_kind(GC_MAKE_PROC(procedure, 4), 0);
    ck_assert_uint_eq(traced_words(new_object, 0), 0x10);
}
END_TEST

START_TEST(inner_calls_work_under_the_lock)
{
    start_bystanders();
    GC_alloc_lock();
    unsigned procedure = GC_new_proc_inner(mark_one_word);
    kind = (int)GC_new_kind_inner(GC_new_free_list_inner(), GC_MAKE_PROC(procedure, 2), 0, 1);
    GC_alloc_unlock();
    ck_assert_uint_eq(traced_words(new_object, 0), 0x04);
}
END_TEST

START_TEST(what_a_procedure_pushes_is_traced_in_turn)
{
    GC_init();
    kind = new_kind(GC_MAKE_PROC(GC_new_proc(mark_one_word), 1), 0);
    void *volatile *owner = new_object();
    hold_watched_in(&owner[1]);
    assert_watched_live();
    owner[1] = NULL;
    assert_watched_die();
}
END_TEST

static struct GC_ms_entry *mark_junk(GC_word *object, struct GC_ms_entry *top,
                                     struct GC_ms_entry *limit, GC_word unused)
{
    (void)unused;
    char *low = GC_least_plausible_heap_addr;
    size_t step = (size_t)((char *)GC_greatest_plausible_heap_addr - low) / 1000;
    for (size_t i = 0; i <= 1000; i++)
        top = GC_mark_and_push(low + i * step, top, limit, (void **)object);
    for (size_t offset = 0; offset < 64 * KIB; offset += 13)
        top = GC_MARK_AND_PUSH((char *)object + offset, top, limit, (void **)object);
    return GC_mark_and_push(GC_greatest_plausible_heap_addr, top, limit, (void **)object);
}

START_TEST(any_plausible_word_may_be_pushed)
{
    static void *volatile slots[WATCHED];
    GC_init();
    kind = new_kind(GC_MAKE_PROC(GC_new_proc(mark_junk), 0), 0);
    void *owner = new_object();
    fill_with_watched(slots);
    assert_watched_live();
    GC_reachable_here(owner);
}
END_TEST

START_TEST(plausible_bounds_cover_every_object)
{
    for (size_t bytes = 8; bytes <= 64 * MIB; bytes *= 2) {
        uintptr_t object = (uintptr_t)GC_malloc_atomic(bytes);
        ck_assert_uint_le((uintptr_t)GC_least_plausible_heap_addr, object);
        ck_assert_uint_ge((uintptr_t)GC_greatest_plausible_heap_addr, object + bytes);
    }
}
END_TEST

START_TEST(realloc_keeps_a_client_kind)
{
    kind = new_kind(GC_DS_LENGTH, 1);
    ck_assert_int_eq(kind_of(GC_realloc(new_object(), 100 * KIB)), kind);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, object_has_the_kind_and_size_asked_for, 0, COUNT_OF(allocators));
    tcase_add_loop_test(tests, uncollectable_kind_stays_uncollectable, 0, 4);
    tcase_add_loop_test(tests, descriptor_of_a_kind_decides_what_is_traced, 0, COUNT_OF(layouts));
    tcase_add_test(tests, object_can_hold_its_own_descriptor);
    tcase_add_test(tests, object_can_point_at_its_descriptor);
    tcase_add_test(tests, mark_procedure_gets_its_environment_and_decides_what_is_traced);
    tcase_add_test(tests, inner_calls_work_under_the_lock);
    tcase_add_test(tests, what_a_procedure_pushes_is_traced_in_turn);
    tcase_add_test(tests, any_plausible_word_may_be_pushed);
    tcase_add_test(tests, plausible_bounds_cover_every_object);
    tcase_add_test(tests, realloc_keeps_a_client_kind);
}
