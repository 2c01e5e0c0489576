/* recording.h - this process's file of records, as docs/recording-format.md describes it.
 *
 * Job:       choose the file, write its header, and append lines of JSON to it.
 * Invariant: only whole lines reach the file, and only while it still starts with our header.  No
 *            descriptor stays open, since programs close and reuse them.
 * Locking:   the allocation lock; the world may be stopped.
 */
#ifndef RECORD_RECORDING_H
#define RECORD_RECORDING_H

#include "platform/compiler.h"

/* While it is false, what is put here goes nowhere. */
INTERNAL bool recording_is_on;

/* Starts the recording that the environment asks for, if any.  Says why if it cannot. */
bool recording_open(const char *kind);
/* In a forked child: starts afresh.  Its file is made when first flushed, so exec leaves none. */
void recording_reopen(void);
/* Says so if records were lost. */
void recording_close(void);

const char *recording_path(void);
/* Nanoseconds since the header. */
uint64_t recording_time(void);

/* A line is: begin; members, each with a comma before it; end. */
void record_begin(const char *type);
PRINTF_LIKE(1) void record_put(const char *format, ...);
void record_put_string(const char *text);
void record_end(void);
void record_note(const char *text);

void recording_flush(void);
/* Flushes unless that was done a moment ago. */
void recording_flush_if_due(void);

#endif
