/* definitions.h - the records of modules and stacks.
 *
 * Job:       write each the first time that another record is about to name it.
 * Invariant: a stack's modules come before it.
 * Locking:   the allocation lock.  No line may be half written.
 */
#ifndef RECORD_DEFINITIONS_H
#define RECORD_DEFINITIONS_H

void define_module(unsigned number);
void define_stack(unsigned number);
/* In a forked child, whose file has none yet. */
void definitions_reset(void);

#endif
