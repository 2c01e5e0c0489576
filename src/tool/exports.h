/* exports.h - a recording in the forms that other programs open.
 *
 * Job:       write the page (page.c), the heap profile (pprof.c) and the trace (trace.c).
 * Invariant: names stay text in each of them.
 * Locking:   none; the command has one thread.
 */
#ifndef TOOL_EXPORTS_H
#define TOOL_EXPORTS_H

#include "src/tool/recording.h"

#include <stdio.h>

/* What a report is about. */
struct subject {
    const struct recording *recording;
    const json_t *snapshot; /* NULL if the recording has none. */
    const json_t *rules;    /* Suppressions. */
};

void export_page(FILE *out, const struct subject *subject);
void export_pprof(FILE *out, const struct subject *subject);
void export_trace(FILE *out, const struct subject *subject);

#endif
