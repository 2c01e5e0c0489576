/* client_habits.c - what ECL, Nix, Neko and w3m assume beyond the documented behaviour. */
#include "tests/api/support.h"
#include "tests/support/system.h"

#include <gc/gc_mark.h>
#include <setjmp.h>

/* libgc exports this without declaring it, and ECL assigns it. */
extern GC_push_other_roots_proc GC_push_other_roots; /* NOLINT(readability-redundant-declaration) */

static void *volatile statics[WATCHED];

static void start_like_ecl(void)
{
    GC_set_no_dls(1);
    GC_set_all_interior_pointers(0);
    GC_init();
    GC_register_displacement(1);
    GC_clear_roots();
}

START_TEST(added_roots_count_until_they_are_cleared)
{
    void **slots = calloc(WATCHED, sizeof *slots);
    start_like_ecl();
    GC_add_roots(slots, slots + WATCHED);
    fill_with_watched(slots);
    assert_watched_live();
    GC_clear_roots();
    assert_watched_die();
    free(slots);
}
END_TEST

static GC_push_other_roots_proc previous_hook;
static void **frame;
static bool mark_first;

static void mark_frame_and_push_its_words(void)
{
    if (mark_first)
        GC_set_mark_bit(frame);
    GC_push_conditional(frame, frame + WATCHED, 1);
    GC_set_mark_bit(frame);
    previous_hook();
}

/* Loop test: the frame is scanned or pointer-free, and is marked before or after the push. */
START_TEST(ecl_marking_an_object_does_not_cancel_a_range_pushed_from_it)
{
    start_like_ecl();
    frame = _i & 1 ? GC_malloc(WATCHED * WORD) : GC_malloc_atomic(WATCHED * WORD);
    clear_slots(frame);
    mark_first = _i & 2;
    previous_hook = GC_push_other_roots;
    GC_push_other_roots = mark_frame_and_push_its_words;
    ck_assert(GC_get_push_other_roots() == mark_frame_and_push_its_words);

    void **link = new_unscanned(WORD);
    link_weakly(link, frame);
    fill_with_watched(frame);
    assert_watched_live();
    ck_assert_ptr_nonnull(*link);
    clear_slots(frame);
    assert_watched_die();
}
END_TEST

static jmp_buf handler;
static int exhaustions;

static void *raise_limit_and_signal(size_t bytes)
{
    (void)bytes;
    exhaustions++;
    GC_gcollect();
    GC_set_max_heap_size(32 * MIB);
    ck_assert_ptr_nonnull(GC_malloc(MIB));
    longjmp(handler, 1);
}

START_TEST(ecl_hook_can_collect_raise_the_limit_allocate_and_leave)
{
    static void *volatile *volatile chain;
    GC_init();
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_set_max_heap_size(8 * MIB);
    GC_set_oom_fn(raise_limit_and_signal);
    fill_with_watched(statics);

    if (setjmp(handler) == 0) {
        for (size_t held = 0; held < 16 * MIB; held += 256) {
            void *volatile *cell = GC_malloc(255);
            *cell = (void *)chain;
            chain = cell;
        }
    }
    churn(8 * MIB);
    ck_assert_int_eq(exhaustions, 1);
    assert_watched_live();
}
END_TEST

static void *open_library(void *name)
{
    return dlopen(name, RTLD_NOW);
}

START_TEST(ecl_can_load_a_library_under_the_lock)
{
    start_bystanders();
    fill_with_watched(statics);
    void *library = GC_call_with_alloc_lock(open_library, ON_GLIBC ? "libresolv.so.2" : "libm.so");
    ck_assert_ptr_nonnull(library);
    assert_watched_live();
    ck_assert_int_eq(dlclose(library), 0);
    assert_watched_live();
}
END_TEST

START_TEST(nix_sees_no_collection_until_the_expanded_heap_is_used)
{
    GC_set_all_interior_pointers(0);
    GC_set_no_dls(1);
    GC_init();
    ck_assert(GC_expand_hp(64 * MIB));

    GC_word before = GC_get_gc_no();
    for (size_t done = 0; done < 48 * MIB; done += KIB)
        GC_reachable_here(GC_malloc_atomic(KIB));
    ck_assert_uint_eq(GC_get_gc_no(), before);
    for (size_t done = 0; done < 48 * MIB; done += KIB)
        GC_reachable_here(GC_malloc_atomic(KIB));
    ck_assert_uint_gt(GC_get_gc_no(), before);
}
END_TEST

START_TEST(neko_configures_through_the_variables)
{
    GC_all_interior_pointers = 0;
    GC_java_finalization = 1;
    GC_init();
    GC_no_dls = 1;
    GC_clear_roots();
    ck_assert_uint_eq(GC_size(GC_malloc(16)), 16);

    fill_with_watched(statics);
#ifndef PEER_LIBGC
    /* The variable is about libraries: the program's own data stays a root. */
    assert_watched_live();
    for (int i = 0; i < WATCHED; i++)
        statics[i] = NULL;
#endif
    assert_watched_die();
}
END_TEST

static GC_warn_proc original_warn;

static void warn_with_prefix(char *format, GC_word argument)
{
    dprintf(STDERR_FILENO, "[browser]");
    original_warn(format, argument);
}

START_TEST(w3m_can_wrap_the_default_warning_procedure)
{
    GC_init();
    capture(STDERR_FILENO);
    original_warn = GC_get_warn_proc();
    GC_set_warn_proc(warn_with_prefix);
    ck_assert_ptr_null(GC_malloc(opaque_size(SIZE_MAX / 4)));
    ck_assert_ptr_nonnull(strstr(captured(STDERR_FILENO), "[browser]"));
    ck_assert_ptr_nonnull(strcasestr(captured(STDERR_FILENO), "memory"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, added_roots_count_until_they_are_cleared);
    tcase_add_loop_test(tests, ecl_marking_an_object_does_not_cancel_a_range_pushed_from_it, 0, 4);
    tcase_add_test(tests, ecl_hook_can_collect_raise_the_limit_allocate_and_leave);
    tcase_add_test(tests, nix_sees_no_collection_until_the_expanded_heap_is_used);
    tcase_add_test(tests, neko_configures_through_the_variables);
    tcase_add_test(tests, w3m_can_wrap_the_default_warning_procedure);
    if (!is_linked_statically())
        tcase_add_test(tests, ecl_can_load_a_library_under_the_lock);
}
