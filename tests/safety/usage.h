/* usage.h - how much memory the kernel says that this process has. */
#ifndef TESTS_SAFETY_USAGE_H
#define TESTS_SAFETY_USAGE_H

#include "tests/support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The columns of /proc/self/statm. */
enum usage { MAPPED_BYTES = 0, RESIDENT_BYTES = 1, DATA_BYTES = 5 };

static inline size_t usage_of(enum usage usage)
{
    char line[256] = "", *cursor = line;
    FILE *file = fopen("/proc/self/statm", "r");
    ck_assert(file != NULL && fgets(line, sizeof line, file) != NULL);
    fclose(file);
    size_t pages = 0;
    for (int column = 0; column <= (int)usage; column++)
        pages = strtoul(cursor, &cursor, 10);
    return pages * (size_t)sysconf(_SC_PAGESIZE);
}

#endif
