/* leaks_trace.h - mark by the strict rules that finding leaks needs.
 *
 * Reclaiming must never miss a pointer, but a report must not be misled by what only looks like
 * one. Here a pointer is an aligned word that leads into the bytes that were asked for.
 *
 * Job:       mark from the memory that the program can still use, and show the paths its roots.
 * Invariant: dead frames, and what ended threads have left, keep nothing.
 * Locking:   the world is stopped, and a survey has begun.
 */
#ifndef PRELOAD_LEAKS_TRACE_H
#define PRELOAD_LEAKS_TRACE_H

#include "platform/frames.h"
#include "src/heap/hblk.h"
#include "src/mark/descriptor.h"

/* Between the next two calls, when every tracer sees blocks through strict_search_block(). */
INTERNAL bool tracing_strictly;

/* The marks mean nothing if the survey has a doubt. */
void strict_trace_begin(const struct os_exit_call *exit_call);
void strict_trace_end(void);
void strict_search_block(struct cell cell, struct tracer *tracer);

#endif
