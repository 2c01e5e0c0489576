/* statistics.h - the figures of a whole run.
 *
 * Job:       sum up collections, pauses and sizes.
 * Invariant: a step of an incremental collection counts as a pause, but not as a collection.
 * Locking:   none; the command has one thread.
 */
#ifndef TOOL_STATISTICS_H
#define TOOL_STATISTICS_H

#include "src/tool/recording.h"

#include <stdio.h>

/* An array of [label, text] pairs. */
json_t *statistics_of(const struct recording *recording);
void statistics_print(FILE *out, const struct recording *recording);

#endif
