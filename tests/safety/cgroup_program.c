/* cgroup_program.c - press against a memory limit, given in MiB.  See cgroup.sh. */
#include "tests/support/garbage.h"

#include <err.h>
#include <gc.h>
#include <stdlib.h>
#include <string.h>

enum { MIB = 1 << 20, SLOTS = 1 << 18 };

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

int main(int argc, char **argv)
{
    static const size_t sizes[] = {1000, MIB};
    if (argc != 2)
        errx(EXIT_FAILURE, "usage: cgroup_program LIMIT_MIB");
    size_t limit = strtoul(argv[1], NULL, 10) * MIB;
    GC_INIT();
    GC_set_warn_proc(GC_ignore_warn_proc);

    /* With this much live data, a heap that grew at its usual pace would pass the limit. */
    fill(sizes[0], limit * 6 / 10);
    churn(4 * limit);
    check_and_drop(sizes[0]);

    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        size_t fitted = fill(sizes[i], 2 * limit);
        if (fitted < limit * 6 / 10 || fitted > limit)
            errx(EXIT_FAILURE, "%zu MiB fitted in %zu MiB", fitted / MIB, limit / MIB);
        check_and_drop(sizes[i]);
    }
    churn(limit);
    return EXIT_SUCCESS;
}
