/* condemned.h - dead objects that someone must see before they go.
 *
 * Job:       offer objects to their kind's disclaim procedure, and report leaks in find-leak mode.
 * Invariant: such objects are marked during the pause and freed one by one after it, so client
 *            code never runs while the world is stopped, and the sweep need not know of them.
 * Locking:   the allocation lock.
 */
#ifndef COLLECT_CONDEMNED_H
#define COLLECT_CONDEMNED_H

#include "platform/compiler.h"

/* With the world stopped: once the roots have been traced, and after all other marking. */
void condemned_mark_children(void);
void condemned_gather(void);
/* Once it runs again.  Returns whether it reported a leak. */
bool condemned_dispose(void);

#endif
