/* dirty.h - ask the kernel which pages have been written.
 *
 * Job:       a page is clean from when it is protected until anyone writes to it, the kernel
 *            included.  The program sees no signal and no failed system call.
 * Invariant: a page that was never protected is dirty, so protecting less loses nothing.  Where a
 *            write could have gone unrecorded, the calls fail or every page is dirty again.
 * Locking:   the allocation lock.
 */
#ifndef PLATFORM_DIRTY_H
#define PLATFORM_DIRTY_H

#include "platform/compiler.h"

/* Ranges are multiples of this, so a kernel with larger pages cannot track them. */
enum { OS_DIRTY_GRAIN_BYTES = 16 << 10 };

/* Makes sure that the range is tracked; false if that cannot be relied on just now.  Call it
 * before the others, each time that the program has run. */
bool os_dirty_prepare(struct range range);
/* Visits the dirty parts of a page-aligned range in order.  On failure some may be missed. */
bool os_dirty_visit(struct range range, void (*visit)(struct range dirty, void *context),
                    void *context);
void os_dirty_protect(struct range range);
void os_dirty_unprotect(struct range range);

/* The page faults of the whole process so far. */
size_t os_page_faults(void);

#endif
