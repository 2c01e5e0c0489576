/* timeline.h - the records of collections, and of memory use between them.
 *
 * Job:       time the phases of a collection, and write them with the sizes that it left.
 * Invariant: phases follow one another, and belong to the next collection that is written.
 * Locking:   the allocation lock.
 */
#ifndef RECORD_TIMELINE_H
#define RECORD_TIMELINE_H

#include "platform/compiler.h"

struct timeline_entry {
    size_t number;
    const char *scope;
    uint64_t pause;
    size_t allocated, live;
};

/* Drops any phases that were not written, and begins the first. */
void timeline_start(const char *phase);
/* Ends the current phase and, unless it is NULL, begins another. */
void timeline_phase(const char *phase);
void timeline_write_collection(struct timeline_entry entry);
/* Does nothing if little has changed lately. */
void timeline_write_usage(size_t live);
void timeline_write_end(void);
/* In a forked child. */
void timeline_reset(void);

#endif
