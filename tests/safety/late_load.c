/* late_load.c - the collector itself may be loaded by dlopen, from any thread.
 *
 * This program links neither the collector nor garbage.c, so it watches objects by itself.
 */
#include "tests/support/suite.h"

#include <atomic_ops.h>
#include <dlfcn.h>
#include <gc.h>
#include <pthread.h>
#include <unistd.h>

enum { WATCHED = 200, NEARLY_ALL = WATCHED * 9 / 10 };
enum stage { STARTED, LOADED, HOLDING, CHECKED };

static struct {
    void *library;
    __typeof__(GC_malloc) *malloc;
    __typeof__(GC_gcollect) *gcollect;
    __typeof__(GC_register_finalizer) *register_finalizer;
    __typeof__(GC_invoke_finalizers) *invoke_finalizers;
} collector;

static volatile AO_t deaths, stage;
static void *volatile global_slots[WATCHED];
static _Thread_local void *volatile thread_slots[WATCHED];

static void *find(const char *name)
{
    void *function = dlsym(collector.library, name);
    ck_assert_msg(function != NULL, "%s", dlerror());
    return function;
}

static void *load_collector(void *unused)
{
    ck_assert_msg(dlsym(RTLD_DEFAULT, "GC_malloc") == NULL, "the collector is linked in");
    collector.library = dlopen(GLEANER_LIBRARY, RTLD_NOW);
    ck_assert_msg(collector.library != NULL, "%s", dlerror());
    collector.malloc = find("GC_malloc");
    collector.gcollect = find("GC_gcollect");
    collector.register_finalizer = find("GC_register_finalizer");
    collector.invoke_finalizers = find("GC_invoke_finalizers");
    collector.malloc(1);
    AO_store_release(&stage, LOADED);
    return unused;
}

static void await_stage(enum stage awaited)
{
    while (AO_load_acquire(&stage) < awaited)
        usleep(500);
}

static void count_death(void *object, void *unused)
{
    (void)object, (void)unused;
    AO_fetch_and_add1(&deaths);
}

static __attribute__((noinline)) void fill(void *volatile *slots)
{
    for (int i = 0; i < WATCHED; i++) {
        slots[i] = collector.malloc(40);
        collector.register_finalizer(slots[i], count_death, NULL, NULL, NULL);
    }
}

static int count_deaths(void)
{
    for (int i = 0; i < 3; i++) {
        collector.gcollect();
        collector.invoke_finalizers();
    }
    return (int)AO_load(&deaths);
}

static void *hold_everywhere(void *unused)
{
    void *volatile held[WATCHED];
    await_stage(LOADED);
    fill(held);
    fill(global_slots);
    fill(thread_slots);
    AO_store_release(&stage, HOLDING);
    await_stage(CHECKED);
    for (int i = 0; i < WATCHED; i++)
        held[i] = global_slots[i] = thread_slots[i] = NULL;
    GC_reachable_here(held);
    return unused;
}

static void *check_holder(void *unused)
{
    await_stage(HOLDING);
    ck_assert_int_eq(count_deaths(), 0);
    AO_store_release(&stage, CHECKED);
    return unused;
}

static void *load_and_check_holder(void *unused)
{
    return check_holder(load_collector(unused));
}

static pthread_t start(void *(*body)(void *))
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, body, NULL), 0);
    return thread;
}

START_TEST(main_thread_is_scanned_when_another_loads_the_collector)
{
    pthread_t loader = start(load_and_check_holder);
    hold_everywhere(NULL);
    pthread_join(loader, NULL);
    ck_assert_int_ge(count_deaths(), 3 * NEARLY_ALL);
}
END_TEST

START_TEST(older_thread_is_scanned_after_the_loading_thread_has_ended)
{
    pthread_t holder = start(hold_everywhere);
    pthread_join(start(load_collector), NULL);
    check_holder(NULL);
    pthread_join(holder, NULL);
    ck_assert_int_ge(count_deaths(), 3 * NEARLY_ALL);
}
END_TEST

START_TEST(collector_that_was_loaded_late_can_start_a_thread)
{
    load_collector(NULL);
    __typeof__(pthread_create) *create = find("GC_pthread_create");
    pthread_t holder;
    ck_assert_int_eq(create(&holder, NULL, hold_everywhere, NULL), 0);
    check_holder(NULL);
    pthread_join(holder, NULL);
    ck_assert_int_ge(count_deaths(), 3 * NEARLY_ALL);
}
END_TEST

/* The collector's signal handler and its destructors for threads must not be left dangling. */
START_TEST(program_goes_on_after_closing_the_collector)
{
    load_collector(NULL);
    pthread_t holder = start(hold_everywhere);
    await_stage(HOLDING);
    ck_assert_int_eq(count_deaths(), 0);
    ck_assert_int_eq(dlclose(collector.library), 0);
    ck_assert_int_eq(setuid(getuid()), 0);
    AO_store_release(&stage, CHECKED);
    pthread_join(holder, NULL);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, main_thread_is_scanned_when_another_loads_the_collector);
    tcase_add_test(tests, older_thread_is_scanned_after_the_loading_thread_has_ended);
    tcase_add_test(tests, collector_that_was_loaded_late_can_start_a_thread);
    tcase_add_test(tests, program_goes_on_after_closing_the_collector);
}
