/* census.h - who holds the live memory in a snapshot.
 *
 * Job:       choose a snapshot, and rank its stacks, with their growth and their paths from roots.
 * Invariant: each stack appears once.
 * Locking:   none; the command has one thread.
 */
#ifndef TOOL_CENSUS_H
#define TOOL_CENSUS_H

#include "src/tool/recording.h"

#include <stdio.h>

int64_t snapshot_live_bytes(const json_t *snapshot);

/* The last for a search for leaks, and otherwise the fullest, since a program may free everything
 * before it exits.  NULL if there is none. */
json_t *snapshot_of_most_interest(const struct recording *recording);

/* A new array, largest first.  Each holder has a "stack", "bytes" and "blocks".  It may have a
 * "path" record, and its "growth" since the first snapshot. */
json_t *census_holders(const struct recording *recording, const json_t *snapshot);

void census_print(FILE *out, const struct recording *recording, const json_t *snapshot,
                  size_t most_holders);

#endif
