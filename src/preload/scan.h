/* scan.h - stop the program and look through its memory, when that is due.
 *
 * Job:       make a scan safe, hand it to the mode, and put the next one off for as long as scans
 *            find nothing new.
 * Invariant: on any doubt the scan is skipped, and malloc goes on as a plain one.
 * Locking:   the allocation lock, but for the calls that forbid, hold off and allow scans.
 */
#ifndef PRELOAD_SCAN_H
#define PRELOAD_SCAN_H

#include "platform/compiler.h"

/* In bytes. */
struct findings {
    size_t unreachable; /* or in guard mode, freed and held back */
    size_t reclaimed;
};

typedef struct findings scan_work(void);

void scan_init(void);
/* The program is about to install a seccomp filter, which may not allow a scan's calls. */
void scan_forbid(void);

/* No scan stops the caller between these two, unless it stays there for seconds. */
void scan_hold_off(void);
void scan_allow(void);

/* Does the work with the world stopped and a survey begun.  Returns why not, or NULL. */
const char *scan_run(scan_work *work, struct findings *findings);
/* With the mode's own work. */
void scan_now(void);
void scan_if_due(void);

#endif
