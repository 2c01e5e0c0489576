/* frame.h - run a test program under the malloc replacement, and read its log.
 *
 * The mode is read once, as a process starts, so the program starts itself again for each one.
 */
#ifndef TESTS_PRELOAD_FRAME_H
#define TESTS_PRELOAD_FRAME_H

#include "tests/support/suite.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

enum { CAREFUL = 1, EAGER = 2, GUARD = 4, ALL_MODES = 7 };

/* Comes first in add_tests(), and returns only under the preload.  `scan_every` may be NULL. */
void run_in_modes(TCase *tests, int modes, const char *scan_every);
bool mode_is(int modes);

/* The lines of this test's standard error that hold the text. */
int count_logged(const char *text);
int count_scans(void);

/* ck_assert() for loops, threads and children: it neither allocates nor writes unless it fails. */
#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))
_Noreturn void give_up(const char *condition, const char *file, int line);

/* Runs the function in a child, and returns the status from waitpid(). */
int status_of(void (*function)(void));
int wait_for(pid_t child);
size_t peak_bytes(void);
void wipe_stack(void);

/* The compiler knows nothing of the result, and must assume that its memory was read. */
static inline void *opaque(void *pointer)
{
    __asm__ volatile("" : "+r"(pointer) : : "memory");
    return pointer;
}

/* An address in a form that no scan recognizes. */
static inline uintptr_t disguise(void *block)
{
    return (uintptr_t)opaque((void *)~(uintptr_t)block);
}

static inline void *reveal(uintptr_t disguised)
{
    return (void *)~(uintptr_t)opaque((void *)disguised);
}

/* All calls of these share one call of malloc. */
void *new_filled(size_t bytes, int byte);
bool is_filled(const void *block, size_t bytes, int byte);
/* Makes garbage in the way that the mode reuses it: freed in guard mode, and otherwise leaked. */
void churn(size_t total, size_t bytes);

#endif
