/* heap_size.h - the heap's size as clients see it.
 *
 * Job:       count what is in use, free and resident, or promised; and tell the client of changes.
 * Invariant: promised memory is mapped, but need not be resident.
 * Locking:   the allocation lock; the sizes may be read without it.
 */
#ifndef COLLECT_HEAP_SIZE_H
#define COLLECT_HEAP_SIZE_H

#include "platform/compiler.h"

size_t heap_size(void);
size_t heap_size_peak(void);
/* Calls the client's hook if the size has changed. */
void heap_size_report(void);

/* The size that the client has asked for, or zero. */
size_t heap_size_promised(void);
bool heap_size_promise_more(size_t bytes);
void heap_size_withdraw_promise(void);

#endif
