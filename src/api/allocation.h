/* allocation.h - what the files that define allocators share. */
#ifndef API_ALLOCATION_H
#define API_ALLOCATION_H

#include <string.h>

/* Allocates a debug object of any kind. */
void *allocate_guarded(size_t bytes, unsigned kind, const char *file, int line);

/* The copy may be NULL. */
static inline char *fill_string(char *copy, const char *string, size_t length)
{
    if (copy != NULL)
        *(char *)mempcpy(copy, string, length) = '\0';
    return copy;
}

#endif
