/* call_stacks.h - number the stacks that allocate, mostly without unwinding them.
 *
 * Unwinding a stack shows where each of its return addresses is kept.  The next call from the same
 * place only compares those words.  Where one differs, a table leads to the stack that goes on that
 * way, so known stacks form a tree and only a new branch is unwound.  A guess from this call and
 * the last spares most walks through the tree.
 *
 * Job:       give the calling stack a number, and keep its frames.
 * Invariant: numbers and frames never change.  Number 0 stands for a stack that is not known.
 * Locking:   finding a known stack takes no lock; adding one takes the allocation lock, which the
 *            last two calls need.
 */
#ifndef RECORD_CALL_STACKS_H
#define RECORD_CALL_STACKS_H

#include "platform/calls.h"

/* Stacks are told apart by their inner frames.  The outer ones are those of the first to come. */
enum { MOST_FRAMES = 64, TELLING_FRAMES = 12 };

struct call_frame {
    uintptr_t pc;
    unsigned module;
};

/* With `thrifty`, a flood of new stacks that differ only far from the call is counted with their
 * nearest known neighbours. */
unsigned call_stack_find(struct os_caller caller, bool thrifty);
/* Unwinds every time, and tells stacks apart by all their frames. */
unsigned call_stack_unwind(struct os_caller caller);

/* The highest number so far. */
unsigned call_stacks_count(void);
const struct call_frame *call_stack_frames(unsigned number, size_t *count);

#endif
