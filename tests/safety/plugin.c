/* plugin.c - a library for tests to load.  It does not link the collector. */
#include "tests/safety/plugin.h"

#include <stdlib.h>

static _Thread_local void *volatile slots_of_thread[PLUGIN_THREAD_SLOTS];

static void *volatile *thread_slots(void)
{
    return slots_of_thread;
}

__attribute__((visibility("default"))) struct plugin plugin = {.thread_slots = thread_slots};

static void *find(const char *name)
{
    return dlsym(RTLD_DEFAULT, name);
}

/* Allocates an object that holds the number 42, and collects. */
static void use_collector(void)
{
    if (getenv(PLUGIN_COLLECTS) == NULL)
        return;
    void *(*allocate)(size_t) = (void *(*)(size_t))find("GC_malloc");
    void (*collect)(void) = (void (*)(void))find("GC_gcollect");
    plugin.answer = allocate(sizeof *plugin.answer);
    *plugin.answer = 42;
    collect();
}

__attribute__((constructor)) static void on_load(void)
{
    use_collector();
}

__attribute__((destructor)) static void on_unload(void)
{
    use_collector();
}
