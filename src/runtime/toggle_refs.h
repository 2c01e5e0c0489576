/* toggle_refs.h - references that the client makes strong or weak at each collection.
 *
 * Job:       ask the client about each, mark the strong ones, and drop those whose object died.
 * Invariant: the client is asked only about objects that survived the last collection.
 * Locking:   the allocation lock.
 */
#ifndef RUNTIME_TOGGLE_REFS_H
#define RUNTIME_TOGGLE_REFS_H

#include "platform/compiler.h"

#include <gc.h>

INTERNAL GC_toggleref_func toggle_ref_judge;

bool toggle_ref_add(void *object, bool strong);

/* Before the world stops. */
void toggle_refs_review(void);
/* With it stopped. */
void toggle_refs_push_roots(void);
void toggle_refs_drop_dead(void);

#endif
