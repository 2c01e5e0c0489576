/* careful.h - the default mode: reuse unreachable blocks only on strong evidence.
 *
 * Job:       once much is unreachable, have stacks noted; gather the evidence against each; reclaim
 *            the blocks of those that are condemned.
 * Invariant: every other block may be alive, so it is kept, with all that it reaches.
 * Locking:   the allocation lock.
 */
#ifndef PRELOAD_CAREFUL_H
#define PRELOAD_CAREFUL_H

#include "src/preload/scan.h"

struct findings careful_scan(void);
/* A block from this stack looked dead, and yet the program has freed it.  Takes the lock. */
void careful_trust(unsigned stack);

#endif
