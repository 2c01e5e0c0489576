/* bad_input.c - sizes that cannot be had, and addresses that cannot be freed. */
#include "tests/api/support.h"

#include <errno.h>
#include <gc/gc_inline.h>
#include <gc/gc_mark.h>
#include <gc/gc_typed.h>
#include <setjmp.h>

static int hook_calls;
static size_t hook_bytes;
static void *hook_result;

static void *note_failure(size_t bytes)
{
    hook_calls++;
    hook_bytes = bytes;
    return hook_result;
}

static void install(GC_oom_func hook)
{
    GC_init();
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_set_oom_fn(hook);
}

static void assert_heap_is_usable(void)
{
    static void *volatile slots[WATCHED];
    fill_with_watched(slots);
    assert_watched_live();
    clear_slots(slots);
    assert_watched_die();
}

static void *by_realloc(size_t bytes)
{
    return GC_realloc(GC_malloc(8), bytes);
}

static void *by_memalign(size_t bytes)
{
    return GC_memalign(64, bytes);
}

static void *by_kind(size_t bytes)
{
    return GC_generic_malloc(bytes, GC_I_NORMAL);
}

static void *by_type(size_t bytes)
{
    return GC_malloc_explicitly_typed(bytes, GC_make_descriptor(&(GC_word){2}, 2));
}

static void *by_array(size_t bytes)
{
    return GC_calloc_explicitly_typed(bytes, 2 * WORD, GC_make_descriptor(&(GC_word){2}, 2));
}

static void *(*const allocators[])(size_t) = {
    GC_malloc,
    GC_malloc_atomic,
    GC_malloc_uncollectable,
    GC_malloc_atomic_uncollectable,
    GC_malloc_ignore_off_page,
    GC_malloc_atomic_ignore_off_page,
    GC_debug_malloc_replacement,
    by_realloc,
    by_memalign,
    by_kind,
    by_type,
    by_array,
};

START_TEST(impossible_size_gives_null_through_the_hook)
{
    static const size_t sizes[] = {SIZE_MAX, SIZE_MAX - 15, SIZE_MAX - 5000, SIZE_MAX / 2 + 1,
                                   SIZE_MAX / 4};
    install(note_failure);
    capture(STDERR_FILENO);
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        ck_assert_ptr_null(allocators[_i](sizes[i]));
        ck_assert_int_eq(hook_calls, i + 1);
    }
    assert_heap_is_usable();
}
END_TEST

START_TEST(default_hook_gives_null)
{
    GC_init();
    GC_set_warn_proc(GC_ignore_warn_proc);
    ck_assert_ptr_null(GC_get_oom_fn()(8));
    ck_assert_ptr_null(GC_malloc(opaque_size(SIZE_MAX)));

    void *result = NULL;
    ck_assert_int_eq(GC_posix_memalign(&result, 64, SIZE_MAX), ENOMEM);
}
END_TEST

START_TEST(hook_gets_the_size_and_supplies_the_result)
{
    install(note_failure);
    ck_assert(GC_get_oom_fn() == note_failure && GC_oom_fn == note_failure);
    hook_result = GC_malloc(8);
    void *volatile result = GC_malloc(opaque_size(SIZE_MAX / 4));
    ck_assert_ptr_eq(result, hook_result);
    ck_assert_uint_eq(hook_bytes, SIZE_MAX / 4);
}
END_TEST

START_TEST(failed_realloc_leaves_the_object)
{
    install(note_failure);
    char *text = GC_strdup("still here");
    ck_assert_ptr_null(GC_realloc(text, opaque_size(SIZE_MAX)));
    churn(MIB);
    ck_assert_str_eq(text, "still here");
    GC_free(text);
}
END_TEST

static void *check_lock(size_t bytes)
{
    ck_assert(lock_is_free());
    return note_failure(bytes);
}

START_TEST(hook_runs_without_the_lock)
{
    start_bystanders();
    install(check_lock);
    ck_assert_ptr_null(GC_malloc(opaque_size(SIZE_MAX / 4)));
    ck_assert_int_eq(hook_calls, 1);
}
END_TEST

static jmp_buf escape;

static void *jump_out(size_t bytes)
{
    note_failure(bytes);
    longjmp(escape, 1);
}

START_TEST(longjmp_out_of_the_hook_leaves_the_collector_usable)
{
    install(jump_out);
    setjmp(escape);
    if (hook_calls < 3) {
        allocators[_i](SIZE_MAX / 4);
        ck_abort_msg("the allocation returned");
    }
    assert_heap_is_usable();
}
END_TEST

static void report_abort(const char *message)
{
    dprintf(STDOUT_FILENO, message == NULL ? "exiting" : "aborting");
}

static void give_up(void)
{
    GC_init();
    GC_set_abort_func(report_abort);
    GC_abort_on_oom();
}

START_TEST(abort_on_oom_explains_and_exits)
{
    struct outcome outcome = run_in_child(give_up);
    ck_assert_int_eq(outcome.exit_code, 1);
    ck_assert_str_eq(outcome.out, "exiting");
    ck_assert_ptr_nonnull(strcasestr(outcome.err, "memory"));
}
END_TEST

static void fail_a_check(void)
{
    GC_init();
    GC_set_abort_func(report_abort);
    GC_same_obj(GC_malloc(8), GC_malloc(800));
}

START_TEST(abort_function_runs_before_a_fatal_error)
{
    struct outcome outcome = run_in_child(fail_a_check);
    ck_assert_int_eq(outcome.signal, SIGABRT);
    ck_assert_str_eq(outcome.out, "aborting");
}
END_TEST

START_TEST(default_abort_function_prints_its_message)
{
    GC_init();
    capture(STDERR_FILENO);
    GC_get_abort_func()(NULL);
    ck_assert_str_eq(captured(STDERR_FILENO), "");
    GC_get_abort_func()("last words");
    ck_assert_ptr_nonnull(strstr(captured(STDERR_FILENO), "last words"));

    GC_set_abort_func(report_abort);
    ck_assert(GC_get_abort_func() == report_abort);
}
END_TEST

#ifndef PEER_LIBGC
enum mistake {
    INSIDE_SMALL,
    INSIDE_LARGE,
    STATIC_DATA,
    STACK,
    FOREIGN_MAPPING,
    FREED_SMALL,
    FREED_EARLIER,
    FREED_LARGE,
    FREED_UNCOLLECTABLE,
    FREED_BY_REALLOC,
    FREED_BY_ANOTHER_THREAD,
    MISTAKES
};

static enum mistake mistake;
static bool use_realloc, use_another_thread;

static void *freed(void *object)
{
    GC_free(object);
    return object;
}

static void on_another_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    if (GC_pthread_create(&thread, NULL, function, argument) == 0)
        GC_pthread_join(thread, NULL);
}

static void *bad_address(void *local)
{
    char *small = GC_malloc(64);
    char *neighbour = GC_malloc(64);
    switch (mistake) {
    case INSIDE_SMALL:
        return small + 16;
    case INSIDE_LARGE:
        return (char *)GC_malloc(MIB) + 64 * KIB;
    case STATIC_DATA:
        return &hook_result;
    case STACK:
        return local;
    case FOREIGN_MAPPING:
        return new_unscanned(1);
    case FREED_SMALL:
        return freed(small);
    case FREED_EARLIER:
        GC_free(small);
        GC_free(neighbour);
        return small;
    case FREED_LARGE:
        return freed(GC_malloc(MIB));
    case FREED_UNCOLLECTABLE:
        return freed(GC_malloc_uncollectable(64));
    case FREED_BY_REALLOC:
        hook_result = GC_realloc(small, MIB);
        return small;
    default:
        on_another_thread(freed, small);
        return small;
    }
}

static void *release(void *address)
{
    return use_realloc ? GC_realloc(address, 48) : freed(address);
}

static void release_bad_address(void)
{
    void *address = bad_address(&address);
    dprintf(STDOUT_FILENO, "%p", address);
    if (use_another_thread)
        on_another_thread(release, address);
    else
        release(address);
}

/* Loop test: each mistake, by each of the two calls, from the allocating thread and another. */
START_TEST(releasing_anything_but_a_live_object_aborts_with_the_evidence)
{
    mistake = _i / 4;
    use_realloc = _i & 1;
    use_another_thread = _i & 2;

    struct outcome outcome = run_in_child(release_bad_address);
    ck_assert_int_eq(outcome.signal, SIGABRT);
    ck_assert_str_ne(outcome.out, "");
    ck_assert_msg(has_line_with(outcome.err, use_realloc ? "GC_realloc" : "GC_free", outcome.out),
                  "no line names the call and %s: %s", outcome.out, outcome.err);
}
END_TEST
#endif

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, impossible_size_gives_null_through_the_hook, 0,
                        COUNT_OF(allocators));
    tcase_add_test(tests, default_hook_gives_null);
    tcase_add_test(tests, hook_gets_the_size_and_supplies_the_result);
    tcase_add_test(tests, failed_realloc_leaves_the_object);
    tcase_add_test(tests, hook_runs_without_the_lock);
    tcase_add_loop_test(tests, longjmp_out_of_the_hook_leaves_the_collector_usable, 0,
                        COUNT_OF(allocators));
    tcase_add_test(tests, abort_on_oom_explains_and_exits);
    tcase_add_test(tests, abort_function_runs_before_a_fatal_error);
    tcase_add_test(tests, default_abort_function_prints_its_message);
#ifndef PEER_LIBGC
    tcase_add_loop_test(tests, releasing_anything_but_a_live_object_aborts_with_the_evidence, 0,
                        4 * MISTAKES);
#endif
}
