/* leaks.h - the leak report of one process.
 *
 * Job:       group a snapshot's leaks by stack, leave out the suppressed ones, and print the rest.
 * Invariant: each leaked byte is counted once: as direct, indirect or suppressed.
 * Locking:   none; the command has one thread.
 */
#ifndef TOOL_LEAKS_H
#define TOOL_LEAKS_H

#include "src/tool/recording.h"

#include <stdio.h>

/* An entry of "processes" in the JSON report, which docs/tools.md describes.  The snapshot is NULL
 * for a process that was not scanned. */
json_t *leaks_report(const struct recording *recording, const json_t *snapshot,
                     const json_t *rules);

bool leaks_were_found(const json_t *report);
void leaks_print(FILE *out, const json_t *report);
void leaks_write_json(FILE *out, json_t *reports);

#endif
