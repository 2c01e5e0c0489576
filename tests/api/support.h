/* support.h - helpers shared by the tests of the public API.
 *
 * These tests also build against libgc, with -DPEER_LIBGC, which leaves out the promises that only
 * Gleaner makes.  Check's assertions call malloc and stdio, so a callback that may run with the
 * world stopped records what it saw and leaves the asserting to its test.
 */
#ifndef TESTS_API_SUPPORT_H
#define TESTS_API_SUPPORT_H

#include "tests/support/garbage.h"
#include "tests/support/suite.h"

#include <gc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define WORD sizeof(void *)

/* For a function whose dead locals must stay in a frame that wipe_stack() can reach. */
#define OWN_FRAME __attribute__((noinline))

#define assert_watched_live() ck_assert_int_eq(collect_and_count_deaths(), 0)
#define assert_watched_die() ck_assert_int_ge(collect_and_count_deaths(), NEARLY_ALL)

/* Memory */

enum { FEW = WATCHED - NEARLY_ALL };

/* Hides a size from the compiler, which would reject the absurd ones. */
size_t opaque_size(size_t bytes);
bool is_filled(const void *start, int byte, size_t bytes);
/* Returns zeroed memory that the collector does not scan. */
void *new_unscanned(size_t bytes);
/* Returns WATCHED unscanned slots, each holding the only pointer to a watched object. */
void **new_unscanned_watched(void);
/* Makes this one slot the only path to WATCHED watched objects. */
void hold_watched_in(void *volatile *slot);
void clear_slots(void *volatile *slots);
/* Points an unscanned link at the object, to be cleared when it dies.  Returns the object. */
void *link_weakly(void **link, void *object);
/* Counts the non-null slots among WATCHED. */
int count_set(void *const volatile *slots);
void collect(void);
/* Tells whether a pointer in this word of the objects from make() keeps its target alive. */
bool word_is_traced(void *(*make)(void), size_t word);
int kind_of(const void *object);

/* Output */

/* Diverts standard output or standard error for the rest of the test. */
void capture(int fd);
/* Returns all that has been diverted from fd so far. */
const char *captured(int fd);
int count_lines(const char *text);
/* Tells whether one line of the text holds both strings. */
bool has_line_with(const char *text, const char *first, const char *second);

struct outcome {
    int exit_code; /* -1 if a signal ended the process */
    int signal;
    const char *out;
    const char *err;
};

/* Runs the function in a new process, which then calls exit(0). */
struct outcome run_in_child(void (*function)(void));

/* Lock state */

/* Starts the threads that the four questions below observe.  A "yes" to the first of each pair
 * means that a thread stood still for a moment, so load can hide a fault but never fake one. */
void start_bystanders(void);
bool lock_is_held(void);
bool lock_is_free(void);
bool world_is_stopped(void);
bool world_is_running(void);

#endif
