/* prefault.h - have a spare CPU fault in the memory that a growing heap is about to use.
 *
 * Job:       the kernel clears each new page, and in a virtual machine the host may have to supply
 *            it first.  That can take longer than filling it, and need not hold up the program.
 * Invariant: it changes no byte, and stays within what the budget will use anyway.
 * Locking:   the allocation lock.
 */
#ifndef COLLECT_PREFAULT_H
#define COLLECT_PREFAULT_H

#include "src/heap/hblk.h"

/* The span has just been made from memory that was not resident. */
void prefault_after(const struct span *span);
/* The heap may be about to shrink. */
void prefault_call_off(void);
/* In a forked child. */
void prefault_forget_helper(void);

#endif
