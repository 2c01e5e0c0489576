/* events.c - the order of the collector's callbacks, and the lock state that each is promised. */
#include "tests/api/support.h"

#include <gc/gc_mark.h>

enum {
    START_CALLBACK = GC_EVENT_THREAD_UNSUSPENDED + 1,
    ROOT_HOOK,
    STOP_FUNCTION,
    HEAP_RESIZE,
    AWAIT_FINALIZE,
    TOGGLE_REF,
    STATIC_ROOTS,
    NOTIFIER,
    FINALIZER,
};

static int journal[64];
static int entries;
static void (*observe)(int moment);
static GC_push_other_roots_proc previous_hook;

static void record(int moment)
{
    if (entries < COUNT_OF(journal))
        journal[entries++] = moment;
}

static void on_event(GC_EventType event)
{
    observe(event);
}

static void on_start(void)
{
    observe(START_CALLBACK);
}

static void on_roots(void)
{
    observe(ROOT_HOOK);
    previous_hook();
}

static void observe_collections(void (*observer)(int moment))
{
    GC_init();
    observe = observer;
    GC_set_on_collection_event(on_event);
    GC_set_start_callback(on_start);
    previous_hook = GC_get_push_other_roots();
    GC_set_push_other_roots(on_roots);
}

/* Loop test: in an explicit collection, and in one that allocation starts. */
START_TEST(events_come_in_order)
{
    static const int expected[] = {
        GC_EVENT_START,           START_CALLBACK,           GC_EVENT_PRE_STOP_WORLD,
        GC_EVENT_POST_STOP_WORLD, GC_EVENT_MARK_START,      ROOT_HOOK,
        GC_EVENT_MARK_END,        GC_EVENT_PRE_START_WORLD, GC_EVENT_POST_START_WORLD,
        GC_EVENT_RECLAIM_START,   GC_EVENT_RECLAIM_END,     GC_EVENT_END,
    };
    observe_collections(record);
    if (_i == 0)
        GC_gcollect();
    while (entries == 0)
        GC_reachable_here(GC_malloc(200));

    ck_assert_int_eq(entries, COUNT_OF(expected));
    for (int i = 0; i < entries; i++)
        ck_assert_msg(journal[i] == expected[i], "step %d is %d, not %d", i, journal[i],
                      expected[i]);
}
END_TEST

START_TEST(callbacks_can_be_read_back_and_removed)
{
    GC_init();
    ck_assert(GC_get_on_collection_event() == NULL && GC_get_start_callback() == NULL);
    observe_collections(record);
    ck_assert(GC_get_on_collection_event() == on_event);
    ck_assert(GC_get_start_callback() == on_start);
    ck_assert(GC_get_push_other_roots() == on_roots);

    GC_set_on_collection_event(NULL);
    GC_set_start_callback(NULL);
    GC_set_push_other_roots(previous_hook);
    GC_gcollect();
    ck_assert_int_eq(entries, 0);
}
END_TEST

static pthread_t sleeper;

static void *sleep_forever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void on_thread_event(GC_EventType event, void *thread)
{
    if (thread == (void *)sleeper)
        record(event);
}

static int position_of(int moment)
{
    int position = -1;
    for (int i = 0; i < entries; i++) {
        if (journal[i] == moment) {
            ck_assert_msg(position < 0, "%d came twice", moment);
            position = i;
        }
    }
    ck_assert_msg(position >= 0, "%d never came", moment);
    return position;
}

START_TEST(thread_events_fall_inside_stopping_and_starting)
{
    GC_init();
    ck_assert_int_eq(GC_pthread_create(&sleeper, NULL, sleep_forever, NULL), 0);
    ck_assert(GC_get_on_thread_event() == NULL);
    GC_set_on_thread_event(on_thread_event);
    ck_assert(GC_get_on_thread_event() == on_thread_event);
    observe_collections(record);
    GC_gcollect();

    int suspended = position_of(GC_EVENT_THREAD_SUSPENDED);
    ck_assert_int_lt(position_of(GC_EVENT_PRE_STOP_WORLD), suspended);
    ck_assert_int_gt(position_of(GC_EVENT_POST_STOP_WORLD), suspended);
    int resumed = position_of(GC_EVENT_THREAD_UNSUSPENDED);
    ck_assert_int_lt(position_of(GC_EVENT_PRE_START_WORLD), resumed);
    ck_assert_int_gt(position_of(GC_EVENT_POST_START_WORLD), resumed);
}
END_TEST

static GC_word reported_size;

static void on_resize(GC_word bytes)
{
    reported_size = bytes;
    observe(HEAP_RESIZE);
}

START_TEST(heap_growth_is_reported)
{
    GC_init();
    observe = record;
    ck_assert(GC_get_on_heap_resize() == NULL);
    GC_set_on_heap_resize(on_resize);
    ck_assert(GC_get_on_heap_resize() == on_resize && GC_on_heap_resize == on_resize);

    void *volatile kept = GC_malloc_atomic(16 * MIB);
    ck_assert_uint_ge(reported_size, GC_size(kept));
    GC_expand_hp(16 * MIB);
    ck_assert_uint_ge(reported_size, 32 * MIB);
    ck_assert_uint_eq(reported_size, GC_get_heap_size() + GC_get_unmapped_bytes());
}
END_TEST

static const struct promise {
    int moment;
    bool (*lock)(void);
    bool (*world)(void); /* NULL where either state is allowed */
} promises[] = {
    {GC_EVENT_START, lock_is_held, world_is_running},
    {START_CALLBACK, lock_is_held, world_is_running},
    {STOP_FUNCTION, lock_is_held, NULL},
    {STATIC_ROOTS, lock_is_held, NULL},
    {TOGGLE_REF, lock_is_held, world_is_running},
    {GC_EVENT_PRE_STOP_WORLD, lock_is_held, world_is_running},
    {GC_EVENT_POST_STOP_WORLD, lock_is_held, world_is_stopped},
    {GC_EVENT_MARK_START, lock_is_held, world_is_stopped},
    {ROOT_HOOK, lock_is_held, world_is_stopped},
    {GC_EVENT_MARK_END, lock_is_held, world_is_stopped},
    {GC_EVENT_PRE_START_WORLD, lock_is_held, world_is_stopped},
    {GC_EVENT_POST_START_WORLD, lock_is_held, world_is_running},
    {GC_EVENT_RECLAIM_START, lock_is_held, NULL},
    {AWAIT_FINALIZE, lock_is_held, NULL},
    {GC_EVENT_RECLAIM_END, lock_is_held, NULL},
    {GC_EVENT_END, lock_is_held, world_is_running},
    {HEAP_RESIZE, lock_is_held, NULL},
    {NOTIFIER, lock_is_free, world_is_running},
    {FINALIZER, lock_is_free, world_is_running},
};

static const struct promise *promise;
static bool seen, lock_as_promised, world_as_promised;

static void check_promise(int moment)
{
    if (moment != promise->moment || seen)
        return;
    seen = true;
    lock_as_promised = promise->lock();
    world_as_promised = promise->world == NULL || promise->world();
}

static int on_poll(void)
{
    observe(STOP_FUNCTION);
    return 0;
}

static int on_static_roots(const char *name, void *start, size_t bytes)
{
    (void)name, (void)start, (void)bytes;
    observe(STATIC_ROOTS);
    return 1;
}

static GC_ToggleRefStatus on_toggle(void *object)
{
    (void)object;
    observe(TOGGLE_REF);
    return GC_TOGGLE_REF_STRONG;
}

static void on_await(void *object)
{
    (void)object;
    observe(AWAIT_FINALIZE);
}

static void on_notify(void)
{
    observe(NOTIFIER);
}

static void on_finalize(void *object, void *unused)
{
    (void)object, (void)unused;
    observe(FINALIZER);
}

START_TEST(callback_runs_in_the_promised_lock_state)
{
    promise = &promises[_i];
    start_bystanders();
    observe_collections(check_promise);
    GC_set_stop_func(on_poll);
    GC_register_has_static_roots_callback(on_static_roots);
    GC_set_toggleref_func(on_toggle);
    GC_set_await_finalize_proc(on_await);
    GC_set_on_heap_resize(on_resize);
    GC_set_finalize_on_demand(1);
    GC_set_finalizer_notifier(on_notify);

    GC_toggleref_add(GC_malloc(8), 1);
    for (int i = 0; i < WATCHED; i++)
        GC_register_finalizer(GC_malloc(8), on_finalize, NULL, NULL, NULL);
    collect();
    GC_invoke_finalizers();
    GC_expand_hp(8 * MIB);

    ck_assert(seen);
    ck_assert(lock_as_promised);
    ck_assert(world_as_promised);
}
END_TEST

static char warning[256];

static void keep_warning(char *format, GC_word argument)
{
    (void)snprintf(warning, sizeof warning, format, argument);
}

static void provoke_a_warning(void)
{
    ck_assert_ptr_null(GC_malloc(opaque_size(SIZE_MAX / 4)));
}

START_TEST(warnings_go_to_the_warning_procedure_alone)
{
    GC_init();
    capture(STDERR_FILENO);
    GC_set_warn_proc(keep_warning);
    ck_assert(GC_get_warn_proc() == keep_warning);
    provoke_a_warning();
    ck_assert_ptr_nonnull(strcasestr(warning, "memory"));

    GC_set_warn_proc(GC_ignore_warn_proc);
    provoke_a_warning();
    ck_assert_str_eq(captured(STDERR_FILENO), "");
}
END_TEST

START_TEST(default_warning_procedure_formats_to_standard_error)
{
    GC_init();
    capture(STDERR_FILENO);
    GC_get_warn_proc()("%lu bytes\n", 42);
    ck_assert_ptr_nonnull(strstr(captured(STDERR_FILENO), "42 bytes\n"));
    provoke_a_warning();
    ck_assert_ptr_nonnull(strcasestr(captured(STDERR_FILENO), "memory"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, events_come_in_order, 0, 2);
    tcase_add_test(tests, callbacks_can_be_read_back_and_removed);
    tcase_add_test(tests, thread_events_fall_inside_stopping_and_starting);
    tcase_add_test(tests, heap_growth_is_reported);
    tcase_add_loop_test(tests, callback_runs_in_the_promised_lock_state, 0, COUNT_OF(promises));
    tcase_add_test(tests, warnings_go_to_the_warning_procedure_alone);
    tcase_add_test(tests, default_warning_procedure_formats_to_standard_error);
}
