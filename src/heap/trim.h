/* trim.h - give back the free pages inside sparse spans.
 *
 * Job:       keep a few survivors from holding memory that no other size of object can use.
 * Invariant: only listed spans are trimmed, so no thread is allocating from them.
 * Locking:   the allocation lock.
 */
#ifndef HEAP_TRIM_H
#define HEAP_TRIM_H

#include "platform/compiler.h"

/* The first spares the spans that are likely to be used again, or have little more to give. */
enum trimming { TRIM_IDLE, TRIM_ALL };

void trim_begin(enum trimming extent);
/* Looks at this many more spans; true if any are left. */
bool trim_some(size_t spans);

#endif
