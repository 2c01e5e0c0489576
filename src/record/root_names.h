/* root_names.h - say what holds a root, from the address of its word.
 *
 * Job:       write the `root` of a path.
 * Invariant: no address inside the heap is written.
 * Locking:   the world is stopped, and its roots have been pushed.
 */
#ifndef RECORD_ROOT_NAMES_H
#define RECORD_ROOT_NAMES_H

#include "platform/compiler.h"

/* Before the line begins. */
void root_define(uintptr_t place);
void root_put(uintptr_t place);

#endif
