/* helpers.h - the threads that help to mark.
 *
 * Job:       start as many as the CPUs allow and the heap can keep busy.
 * Invariant: clients' mark procedures run on helpers only once the client has threads of its own.
 * Locking:   the allocation lock, with the world running.
 */
#ifndef COLLECT_HELPERS_H
#define COLLECT_HELPERS_H

#include "platform/compiler.h"

/* The collecting thread counts as one; zero follows the CPUs. */
void helpers_set_markers(unsigned count);
void helpers_allow_client_procedures(void);
/* As they were when first asked for. */
unsigned helpers_usable_cpus(void);
/* Whether the collector may run any thread of its own. */
bool helpers_have_a_cpu(void);

/* Returns whether the collection that is starting is to be marked in parallel. */
bool helpers_prepare(size_t bytes_to_scan);

#endif
