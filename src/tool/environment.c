#include "src/tool/environment.h"

#include "src/tool/built.h"
#include "src/tool/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char build_tree_folder[] = ".libs/tool";

static char *find_library_folder(void)
{
    char *own = realpath("/proc/self/exe", NULL);
    if (own == NULL)
        fail("cannot find my libraries: /proc/self/exe: %s", strerror(errno));
    *strrchr(own, '/') = '\0';

    char *built = text_format("%s/%s", own, build_tree_folder);
    char *installed = text_format("%s/%s", own, built_library_folder);
    char *folder = realpath(access(built, F_OK) == 0 ? built : installed, NULL);
    if (folder == NULL)
        fail("cannot find my libraries: %s: %s", installed, strerror(errno));
    free(installed);
    free(built);
    free(own);
    return folder;
}

/* The loader would only warn of a missing file, or say nothing, and run the program without it. */
static char *find_library(const char *name, const char *separators)
{
    char *folder = find_library_folder(), *path = text_format("%s/%s", folder, name);
    if (access(path, R_OK) != 0)
        fail("cannot find my library %s: %s", path, strerror(errno));
    if (strpbrk(folder, separators) != NULL)
        fail("the loader cannot take the path %s, which holds a '%c'; move the installation", path,
             *strpbrk(folder, separators));
    free(folder);
    return path;
}

const char *drop_in_folder(void)
{
    static char *folder;
    if (folder == NULL) {
        folder = find_library("gleaner/libgc.so.1", ":;");
        *strrchr(folder, '/') = '\0';
    }
    return folder;
}

static void set(const char *variable, const char *value)
{
    if (setenv(variable, value, 1) != 0)
        fail("cannot set %s: %s", variable, strerror(errno));
}

static void put_first(const char *variable, const char *path)
{
    const char *others = getenv(variable);
    char *list = others != NULL && others[0] != '\0' ? text_format("%s:%s", path, others) : NULL;
    set(variable, list != NULL ? list : path);
    free(list);
}

void environment_use_collector(void)
{
    put_first("LD_LIBRARY_PATH", drop_in_folder());
}

void environment_use_malloc(const char *mode)
{
    char *library = find_library("libgleaner-malloc.so", ": ");
    put_first("LD_PRELOAD", library);
    free(library);
    if (mode != NULL)
        set("GLEANER_MODE", mode);
}

void environment_record(const char *path, const char *unwind)
{
    char *pid = text_format("%d", getpid());
    set("GLEANER_RECORD", path);
    set("GLEANER_RECORD_PID", pid);
    set("GLEANER_UNWIND", unwind);
    free(pid);
}
