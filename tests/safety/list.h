/* list.h - live data that can tell whether it was damaged. */
#ifndef TESTS_SAFETY_LIST_H
#define TESTS_SAFETY_LIST_H

#include <gc.h>
#include <stdbool.h>

struct cell {
    struct cell *next;
    long value;
};

/* Returns cells numbered from length down to 1, or NULL if memory runs out. */
static inline struct cell *new_list(long length)
{
    struct cell *list = NULL;
    for (long value = 1; value <= length; value++) {
        struct cell *cell = GC_malloc(sizeof *cell);
        if (cell == NULL)
            return NULL;
        *cell = (struct cell){list, value};
        list = cell;
    }
    return list;
}

static inline bool list_is_intact(const struct cell *list, long length)
{
    for (; length > 0; length--, list = list->next)
        if (list == NULL || list->value != length)
            return false;
    return list == NULL;
}

#endif
