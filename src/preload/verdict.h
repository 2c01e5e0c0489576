/* verdict.h - which allocation stacks leak beyond reasonable doubt.
 *
 * Job:       condemn the heaviest of the stacks that keep leaking, and only when together they
 *            hold more than a program should have to bear.
 * Invariant: a pure function of the records.  A trusted stack is never condemned.
 * Locking:   none.
 */
#ifndef PRELOAD_VERDICT_H
#define PRELOAD_VERDICT_H

#include "platform/compiler.h"

#define TOLERATED_BYTES (16 * MIB)

enum { SCANS_OF_EVIDENCE = 3 };

struct suspect {
    size_t dead_bytes;    /* of its own blocks, in this scan */
    size_t held_bytes;    /* that its spared blocks kept alive in the last */
    unsigned leaky_scans; /* those that found new dead blocks */
    bool leaked_now;
    bool trusted; /* its blocks are known to be held where no scan looks */
    bool condemned;
};

/* Takes in one scan's evidence. */
void verdict_reach(struct suspect *suspects, size_t count);

#endif
