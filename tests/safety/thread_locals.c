/* thread_locals.c - every kind of thread-local storage is a root while its thread lives. */
#include "tests/safety/holding.h"
#include "tests/safety/plugin.h"
#include "tests/support/system.h"

#include <threads.h>

enum { KEYS = 120 }; /* musl has 128 */

static _Thread_local void *volatile own_slots[WATCHED];
static pthread_key_t keys[KEYS];
static tss_t c11_keys[KEYS];

static const char *const plugin_paths[] = {PLUGIN_PATH, INITIAL_EXEC_PLUGIN_PATH};
static struct plugin *plugin;
static volatile AO_t plugin_loaded;

static void *hold_in_own_slots(void *unused)
{
    take_parcel(own_slots);
    hold_until_released();
    return unused;
}

START_TEST(collecting_thread_keeps_its_thread_locals)
{
    fill_with_watched(own_slots);
    assert_none_die();
    drop(own_slots);
    assert_nearly_all_die(WATCHED);
}
END_TEST

START_TEST(stopped_thread_keeps_its_thread_locals)
{
    fill_with_watched(parcel);
    assert_held_until_thread_ends(_i, start_thread(_i, hold_in_own_slots, NULL), WATCHED);
}
END_TEST

static void *check_from_another_thread(void *unused)
{
    assert_none_die();
    return unused;
}

/* Unlike other threads', the main thread's storage does not lie next to its stack. */
START_TEST(stopped_main_thread_keeps_its_thread_locals)
{
    fill_with_watched(own_slots);
    wipe_stack();
    join_thread(_i, start_thread(_i, check_from_another_thread, NULL));
    drop(own_slots);
    assert_nearly_all_die(WATCHED);
}
END_TEST

static void *wait_blocking(void *unused)
{
    hold_until_released();
    return unused;
}

static void *hold_in_own_slots_while_blocking(void *unused)
{
    take_parcel(own_slots);
    return GC_do_blocking(wait_blocking, unused);
}

START_TEST(blocking_thread_keeps_its_thread_locals)
{
    fill_with_watched(parcel);
    pthread_t thread = start_thread(REGISTERED, hold_in_own_slots_while_blocking, NULL);
    assert_held_until_thread_ends(REGISTERED, thread, WATCHED);
}
END_TEST

static void load_plugin(const char *path)
{
    plugin = plugin_of(dlopen(path, RTLD_NOW));
    ck_assert_msg(plugin != NULL, "%s", dlerror());
    AO_store_release(&plugin_loaded, 1);
}

static NOINLINE void fill_parcel(int count)
{
    for (int i = 0; i < count; i++)
        parcel[i] = new_watched(40);
}

static NOINLINE void move_parcel_to_plugin(void)
{
    void *volatile *slots = plugin->thread_slots();
    for (int i = 0; i < PLUGIN_THREAD_SLOTS; i++)
        slots[i] = parcel[i];
    drop(parcel);
}

static void *hold_in_plugin(void *unused)
{
    await_count(&plugin_loaded, 1);
    move_parcel_to_plugin();
    hold_until_released();
    return unused;
}

START_TEST(loaded_library_keeps_the_main_threads_locals)
{
    GC_gcollect();
    load_plugin(plugin_paths[_i]);
    fill_parcel(PLUGIN_THREAD_SLOTS);
    move_parcel_to_plugin();
    assert_none_die();
    join_thread(REGISTERED, start_thread(REGISTERED, check_from_another_thread, NULL));
    move_parcel_to_plugin();
    assert_nearly_all_die(PLUGIN_THREAD_SLOTS);
}
END_TEST

START_TEST(loaded_library_keeps_the_locals_of_an_older_thread)
{
    enum origin origin = _i % ORIGINS;
    fill_parcel(PLUGIN_THREAD_SLOTS);
    pthread_t thread = start_thread(origin, hold_in_plugin, NULL);
    GC_gcollect();
    load_plugin(plugin_paths[_i / ORIGINS]);
    assert_held_until_thread_ends(origin, thread, PLUGIN_THREAD_SLOTS);
}
END_TEST

START_TEST(loaded_library_keeps_the_locals_of_a_newer_thread)
{
    enum origin origin = _i % ORIGINS;
    fill_parcel(PLUGIN_THREAD_SLOTS);
    load_plugin(plugin_paths[_i / ORIGINS]);
    pthread_t thread = start_thread(origin, hold_in_plugin, NULL);
    assert_held_until_thread_ends(origin, thread, PLUGIN_THREAD_SLOTS);
}
END_TEST

/* The thread's table of blocks still names the first library's when the second takes its number. */
START_TEST(locals_of_an_unloaded_library_do_no_harm)
{
    void *first = dlopen(PLUGIN_PATH, RTLD_NOW);
    plugin = plugin_of(first);
    ck_assert_ptr_nonnull(plugin);
    AO_store_release(&plugin_loaded, 1);
    pthread_t thread = start_thread(_i, hold_in_plugin, NULL);
    await_holders(1);
    dlclose(first);
    GC_gcollect();

    load_plugin(INITIAL_EXEC_PLUGIN_PATH);
    fill_parcel(PLUGIN_THREAD_SLOTS);
    move_parcel_to_plugin();
    assert_none_die();
    move_parcel_to_plugin();
    release_holders();
    join_thread(_i, thread);
    assert_nearly_all_die(PLUGIN_THREAD_SLOTS);
}
END_TEST

/* glibc keeps the first 32 values in the thread's descriptor, and the rest in malloc's memory. */
static void create_keys(void)
{
    for (int i = 0; i < KEYS; i++)
        ck_assert_int_eq(pthread_key_create(&keys[i], NULL), 0);
}

static NOINLINE void move_parcel_to_keys(void)
{
    for (int i = 0; i < KEYS; i++)
        pthread_setspecific(keys[i], parcel[i]);
    drop(parcel);
}

static void *hold_in_keys(void *unused)
{
    move_parcel_to_keys();
    hold_until_released();
    return unused;
}

START_TEST(main_thread_keeps_its_specific_values)
{
    create_keys();
    fill_parcel(KEYS);
    move_parcel_to_keys();
    assert_none_die();
    join_thread(REGISTERED, start_thread(REGISTERED, check_from_another_thread, NULL));
    move_parcel_to_keys();
    assert_nearly_all_die(KEYS);
}
END_TEST

START_TEST(stopped_thread_keeps_its_specific_values)
{
    create_keys();
    fill_parcel(KEYS);
    assert_held_until_thread_ends(_i, start_thread(_i, hold_in_keys, NULL), KEYS);
}
END_TEST

static int hold_in_c11_keys(void *unused)
{
    (void)unused;
    for (int i = 0; i < KEYS; i++)
        tss_set(c11_keys[i], parcel[i]);
    drop(parcel);
    hold_until_released();
    return 0;
}

START_TEST(c11_thread_keeps_its_specific_values)
{
    thrd_t thread;
    for (int i = 0; i < KEYS; i++)
        ck_assert_int_eq(tss_create(&c11_keys[i], NULL), thrd_success);
    fill_parcel(KEYS);
    ck_assert_int_eq(thrd_create(&thread, hold_in_c11_keys, NULL), thrd_success);
    await_holders(1);
    assert_none_die();
    release_holders();
    ck_assert_int_eq(thrd_join(thread, NULL), thrd_success);
    assert_nearly_all_die(KEYS);
}
END_TEST

static void hold_in_destructor(void *unused)
{
    (void)unused;
    hold_until_released();
}

static void *end_with_values_set(void *first_key)
{
    pthread_setspecific(*(pthread_key_t *)first_key, first_key);
    move_parcel_to_keys();
    fill_with_watched(own_slots);
    return NULL;
}

START_TEST(ending_thread_keeps_its_locals_for_its_destructors)
{
    pthread_key_t first_key;
    fill_parcel(KEYS);
    ck_assert_int_eq(pthread_key_create(&first_key, hold_in_destructor), 0);
    create_keys();
    pthread_t thread = start_thread(_i, end_with_values_set, &first_key);
    assert_held_until_thread_ends(_i, thread, KEYS + WATCHED);
}
END_TEST

void add_tests(TCase *tests)
{
    /* musl refuses to load a library with initial-exec variables. */
    int plugins = ON_GLIBC ? COUNT_OF(plugin_paths) : 1;
    tcase_add_test(tests, collecting_thread_keeps_its_thread_locals);
    tcase_add_loop_test(tests, stopped_thread_keeps_its_thread_locals, 0, ORIGINS);
    tcase_add_loop_test(tests, stopped_main_thread_keeps_its_thread_locals, 0, ORIGINS);
    tcase_add_test(tests, blocking_thread_keeps_its_thread_locals);
    tcase_add_test(tests, main_thread_keeps_its_specific_values);
    tcase_add_loop_test(tests, stopped_thread_keeps_its_specific_values, 0, ORIGINS);
    tcase_add_test(tests, c11_thread_keeps_its_specific_values);
    tcase_add_loop_test(tests, ending_thread_keeps_its_locals_for_its_destructors, 0, ORIGINS);
    if (ON_GLIBC && !is_linked_statically())
        tcase_add_loop_test(tests, locals_of_an_unloaded_library_do_no_harm, 0, ORIGINS);
    if (!is_linked_statically()) {
        tcase_add_loop_test(tests, loaded_library_keeps_the_main_threads_locals, 0, plugins);
        tcase_add_loop_test(tests, loaded_library_keeps_the_locals_of_an_older_thread, 0,
                            plugins * ORIGINS);
        tcase_add_loop_test(tests, loaded_library_keeps_the_locals_of_a_newer_thread, 0,
                            plugins * ORIGINS);
    }
}
