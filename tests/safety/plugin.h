/* plugin.h - a library for tests to load, with places to keep pointers.
 *
 * The loader puts all of a library's thread-local storage in one kind of block, so plugin.c is
 * built twice: as PLUGIN_PATH, and with -ftls-model=initial-exec as INITIAL_EXEC_PLUGIN_PATH.
 */
#ifndef TESTS_SAFETY_PLUGIN_H
#define TESTS_SAFETY_PLUGIN_H

#include "tests/support/garbage.h"

#include <dlfcn.h>

/* Few, since the loader has little static thread-local storage to spare. */
enum { PLUGIN_THREAD_SLOTS = 50 };

/* If this variable is set, the constructor and destructor allocate the answer and collect. */
#define PLUGIN_COLLECTS "PLUGIN_COLLECTS"

/* The library exports one of these, named "plugin". */
struct plugin {
    void *volatile slots[WATCHED];
    void *volatile *(*thread_slots)(void);
    long *answer;
};

static inline struct plugin *plugin_of(void *library)
{
    return library ? dlsym(library, "plugin") : NULL;
}

#endif
