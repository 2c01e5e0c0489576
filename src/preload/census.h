/* census.h - record a program that runs on the malloc replacement, and report its leaks.
 *
 * Job:       take exact snapshots of the live and leaked blocks: periodically, on request and at
 *            exit.  With no recording, the mode `leaks` prints the last.
 * Invariant: a census frees nothing, and leaves the exit status alone.
 * Locking:   the allocation lock.
 */
#ifndef PRELOAD_CENSUS_H
#define PRELOAD_CENSUS_H

/* Before the program's own code runs, but not from inside malloc. */
void census_start(void);

#endif
