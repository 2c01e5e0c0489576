/* loader.c - libraries' data is a root while they are loaded, and the loader never deadlocks. */
#include "tests/safety/holding.h"
#include "tests/safety/list.h"
#include "tests/safety/plugin.h"
#include "tests/support/system.h"

#include <link.h>
#include <stdlib.h>

enum { LOADS = 100, CELLS = 1000 };

static void *load(void)
{
    void *library = dlopen(PLUGIN_PATH, RTLD_NOW);
    ck_assert_msg(library != NULL, "%s", dlerror());
    return library;
}

static void *unload(void *library)
{
    dlclose(library);
    return NULL;
}

START_TEST(library_data_is_a_root_until_it_is_unloaded)
{
    if (_i)
        GC_gcollect();
    void *library = load();
    fill_with_watched(plugin_of(library)->slots);
    assert_none_die();
    unload(library);
    if (!ON_GLIBC)
        drop(plugin_of(library)->slots); /* musl unloads nothing */
    assert_nearly_all_die(WATCHED);
}
END_TEST

#ifdef LM_ID_NEWLM
START_TEST(library_in_another_namespace_is_a_root_too)
{
    GC_gcollect();
    void *library = dlmopen(LM_ID_NEWLM, PLUGIN_PATH, RTLD_NOW);
    ck_assert_msg(library != NULL, "%s", dlerror());
    fill_with_watched(plugin_of(library)->slots);
    assert_none_die();
    unload(library);
    assert_nearly_all_die(WATCHED);
}
END_TEST
#endif

enum manner { PLAINLY, WHILE_BLOCKING, UNDER_THE_LOCK, MANNERS };

static void *call(enum manner manner, GC_fn_type function, void *argument)
{
    if (manner == WHILE_BLOCKING)
        return GC_do_blocking(function, argument);
    if (manner == UNDER_THE_LOCK)
        return GC_call_with_alloc_lock(function, argument);
    return function(argument);
}

static void *open_library(void *path)
{
    return dlopen(path, RTLD_NOW);
}

/* A blocking thread is not stopped, so it can unmap a library in the middle of a collection. */
START_TEST(libraries_come_and_go_beside_collections)
{
    GC_INIT();
    pthread_t collector = start_collecting();
    GC_word enough = GC_get_gc_no() + LOADS;
    fill_with_watched(parcel);
    for (int i = 0; i < LOADS || GC_get_gc_no() < enough; i++) {
        void *library = call(_i, open_library, PLUGIN_PATH);
        ck_assert_ptr_nonnull(library);
        void *volatile *slots = plugin_of(library)->slots;
        take_parcel(slots);
        usleep(i % 3 * 100);
        for (int slot = 0; slot < WATCHED; slot++)
            parcel[slot] = slots[slot];
        call(_i, unload, library);
    }
    stop_collecting(collector);
    assert_none_die();
    drop(parcel);
    assert_nearly_all_die(WATCHED);
}
END_TEST

static GC_EventType unload_event;
static volatile AO_t may_unload, unloaded;

/* The wait is bounded, since the collector may hold the unloading thread off. */
static void let_library_go(GC_EventType event)
{
    if (event != unload_event)
        return;
    AO_store_release(&may_unload, 1);
    for (int i = 0; i < 30 && !AO_load_acquire(&unloaded); i++)
        usleep(1000);
}

static void *unload_on_cue(void *library)
{
    announce_holding();
    await_count(&may_unload, 1);
    unload(library);
    AO_store_release(&unloaded, 1);
    return NULL;
}

static void *unload_on_cue_while_blocking(void *library)
{
    return GC_do_blocking(unload_on_cue, library);
}

static const GC_EventType events[] = {GC_EVENT_START, GC_EVENT_PRE_STOP_WORLD,
                                      GC_EVENT_POST_STOP_WORLD, GC_EVENT_MARK_START,
                                      GC_EVENT_MARK_END};

START_TEST(library_may_be_unloaded_at_any_stage_of_a_collection)
{
    void *library = load();
    fill_with_watched(plugin_of(library)->slots);
    assert_none_die();
    pthread_t thread =
        start_thread(REGISTERED, _i % 2 ? unload_on_cue_while_blocking : unload_on_cue, library);
    await_holders(1);
    unload_event = events[_i / 2];
    GC_set_on_collection_event(let_library_go);
    GC_gcollect();
    GC_set_on_collection_event(NULL);
    ck_assert(may_unload);
    join_thread(REGISTERED, thread);
    assert_nearly_all_die(WATCHED);
}
END_TEST

START_TEST(constructor_may_initialize_the_collector)
{
    setenv(PLUGIN_COLLECTS, "1", 1);
    void *library = load();
    GC_gcollect();
    churn(8 * MIB);
    ck_assert_int_eq(*plugin_of(library)->answer, 42);
}
END_TEST

START_TEST(constructors_and_destructors_may_collect_beside_other_collections)
{
    setenv(PLUGIN_COLLECTS, "1", 1);
    GC_INIT();
    pthread_t collector = start_collecting();
    for (int i = 0; i < LOADS / 2; i++) {
        void *library = load();
        churn(MIB / 8);
        ck_assert_int_eq(*plugin_of(library)->answer, 42);
        unload(library);
    }
    stop_collecting(collector);
}
END_TEST

static int allocate_in_callback(struct dl_phdr_info *info, size_t size, void *damaged)
{
    (void)info, (void)size;
    struct cell *list = new_list(CELLS);
    GC_gcollect();
    churn(MIB / 16);
    *(int *)damaged += !list_is_intact(list, CELLS);
    return 0;
}

START_TEST(loader_callback_may_initialize_allocate_and_collect)
{
    int damaged = 0;
    dl_iterate_phdr(allocate_in_callback, &damaged);
    pthread_t collector = start_collecting();
    for (int i = 0; i < 10; i++)
        dl_iterate_phdr(allocate_in_callback, &damaged);
    stop_collecting(collector);
    ck_assert_int_eq(damaged, 0);
}
END_TEST

static int hold_in_callback(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size;
    hold_parcel_on_stack(unused);
    return 1;
}

static void *hold_the_loaders_lock(void *unused)
{
    dl_iterate_phdr(hold_in_callback, unused);
    return NULL;
}

START_TEST(collection_finishes_while_a_thread_holds_the_loaders_lock)
{
    fill_with_watched(parcel);
    assert_held_until_thread_ends(_i, start_thread(_i, hold_the_loaders_lock, NULL), WATCHED);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, library_data_is_a_root_until_it_is_unloaded, 0, 2);
#ifdef LM_ID_NEWLM
    tcase_add_test(tests, library_in_another_namespace_is_a_root_too);
#endif
    tcase_add_test(tests, constructor_may_initialize_the_collector);
    tcase_add_test(tests, constructors_and_destructors_may_collect_beside_other_collections);
    tcase_add_test(tests, loader_callback_may_initialize_allocate_and_collect);
    tcase_add_loop_test(tests, collection_finishes_while_a_thread_holds_the_loaders_lock, 0,
                        ORIGINS);
    if (ON_GLIBC && !is_emulated()) {
        tcase_add_loop_test(tests, library_may_be_unloaded_at_any_stage_of_a_collection, 0,
                            2 * COUNT_OF(events));
        tcase_add_loop_test(tests, libraries_come_and_go_beside_collections, 0, MANNERS);
    }
}
