/* garbage.h - make objects and watch them die, through the public API alone.
 *
 * A stale word can keep any one object alive, so tests watch many: none may die while held, and
 * nearly all must die once dropped.
 */
#ifndef TESTS_GARBAGE_H
#define TESTS_GARBAGE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { WATCHED = 200, NEARLY_ALL = WATCHED * 9 / 10 };

/* Returns a new object whose death is counted. */
void *new_watched(size_t bytes);
/* Stores a new watched object in each of the WATCHED slots. */
void fill_with_watched(void *volatile *slots);
/* Overwrites dead stack frames, which may hold stale pointers. */
void wipe_stack(void);
/* Collects and runs finalizers a few times; returns how many watched objects have died so far. */
int collect_and_count_deaths(void);
/* Allocates and overwrites this much garbage in many sizes, so that a lost object is damaged. */
void churn(size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
