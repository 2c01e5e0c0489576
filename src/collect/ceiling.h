/* ceiling.h - how large the heap may get, by the client's limit and the system's.
 *
 * Job:       turn the room that cgroups and rlimits leave into heap sizes, looking again as time
 *            passes and as the heap nears them.
 * Invariant: the pool never passes the hard ceiling.
 * Locking:   the allocation lock.
 */
#ifndef COLLECT_CEILING_H
#define COLLECT_CEILING_H

#include "platform/compiler.h"

/* Zero for no limit. */
void ceiling_set_max_heap(size_t bytes);
/* Before taking memory that may not be resident, and before making a plan. */
void ceiling_check(size_t request);
void ceiling_refresh_if_old(void);

/* Each is SIZE_MAX if there is none.  Past the hard one allocation fails; past the soft one the
 * system may refuse. */
size_t ceiling_hard(void);
size_t ceiling_soft(void);
bool address_space_is_limited(void);

#endif
