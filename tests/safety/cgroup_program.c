/* cgroup_program.c - check one promise about a cgroup's limits.  See cgroup.sh. */
#include "tests/support/garbage.h"

#include <err.h>
#include <gc.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { KIB = 1 << 10, MIB = 1 << 20, SLOTS = 1 << 18 };

static char *volatile slots[SLOTS];

/* Writes to all of each object, since the limit counts resident pages.  Returns what fitted. */
static size_t fill(size_t bytes, size_t total)
{
    size_t count = 0;
    for (; count < total / bytes && count < SLOTS; count++) {
        slots[count] = GC_malloc(bytes);
        if (slots[count] == NULL)
            break;
        memset(slots[count], (char)(count % 100), bytes);
    }
    return count * bytes;
}

static void check_and_drop(size_t bytes)
{
    for (size_t i = 0; i < SLOTS && slots[i] != NULL; i++) {
        if (slots[i][0] != (char)(i % 100) || slots[i][bytes - 1] != (char)(i % 100))
            errx(EXIT_FAILURE, "a live object was damaged");
        slots[i] = NULL;
    }
}

/* A real cgroup would have killed the process. */
static void check_peak(size_t limit, const char *activity)
{
    struct rusage usage;
    if (getrusage(RUSAGE_SELF, &usage) != 0)
        err(EXIT_FAILURE, "getrusage");
    if ((size_t)usage.ru_maxrss * KIB > limit)
        errx(EXIT_FAILURE, "%s took %ld MiB of %zu", activity, usage.ru_maxrss / KIB, limit / MIB);
}

static void press_against(size_t limit)
{
    static const size_t sizes[] = {1000, MIB};

    /* With this much live data, a heap that grew at its usual pace would pass the limit. */
    fill(sizes[0], limit * 7 / 10);
    churn(4 * limit);
    check_and_drop(sizes[0]);
    check_peak(limit, "passing garbage");

    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        size_t fitted = fill(sizes[i], 2 * limit);
        if (fitted < limit * 6 / 10 || fitted > limit)
            errx(EXIT_FAILURE, "%zu MiB fitted in %zu MiB", fitted / MIB, limit / MIB);
        check_and_drop(sizes[i]);
        check_peak(limit, "filling the heap");
    }
    churn(limit);
    check_peak(limit, "recovering");
}

static void check_markers(int quota)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        err(EXIT_FAILURE, "sched_getaffinity");
    int expected = CPU_COUNT(&allowed) < quota ? CPU_COUNT(&allowed) : quota;
    GC_start_mark_threads();
    if (GC_get_parallel() + 1 != expected)
        errx(EXIT_FAILURE, "there are %d markers, not %d", GC_get_parallel() + 1, expected);
}

int main(int argc, char **argv)
{
    const char *promise = argc == 3 ? argv[1] : "";
    size_t amount = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
    GC_INIT();
    GC_set_warn_proc(GC_ignore_warn_proc);

    if (strcmp(promise, "grants") == 0)
        return GC_malloc_atomic(amount * MIB) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (strcmp(promise, "refuses") == 0)
        return !GC_malloc_atomic(amount * MIB) && GC_malloc(KIB) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (strcmp(promise, "stays-within") == 0)
        press_against(amount * MIB);
    else if (strcmp(promise, "markers") == 0)
        check_markers((int)amount);
    else
        errx(EXIT_FAILURE, "usage: cgroup_program grants|refuses|stays-within MIB | markers MOST");
    return EXIT_SUCCESS;
}
