/* finalizing.h - run finalizers on the program's threads, as they allocate.
 *
 * Job:       run those that are due, or tell the client of them if it runs them itself.
 * Invariant: the notifier is called at most once for each collection.
 * Locking:   does nothing in a thread that holds the allocation lock.
 */
#ifndef COLLECT_FINALIZING_H
#define COLLECT_FINALIZING_H

void finalize_if_due(void);

#endif
