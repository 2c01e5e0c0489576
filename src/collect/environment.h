/* environment.h - the settings that come from environment variables.
 *
 * Job:       give libgc's documented variables their meaning, and read Gleaner's own.
 * Invariant: they are read once, and override what the program set before.
 * Locking:   the allocation lock.
 */
#ifndef COLLECT_ENVIRONMENT_H
#define COLLECT_ENVIRONMENT_H

#include "platform/compiler.h"

/* Those that only the API layer acts on. */
struct client_settings {
    bool unmap_on_gcollect, delay_debug_free, ignore_gcj_descriptors;
};

INTERNAL struct client_settings client_settings;

/* Before the layers are set up, and after. */
void environment_apply(void);
void environment_finish(void);

#endif
