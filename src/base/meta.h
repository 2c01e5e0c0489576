/* meta.h - memory for the collector's own records.
 *
 * Job:       allocate without malloc, whose lock a stopped thread may hold.
 * Invariant: it comes from mappings of our own that no collection scans, so heap addresses in it
 *            keep nothing alive.  Sizes from 64 up get whole cache lines, and the 64 bytes after
 *            the start of any piece are readable.
 * Locking:   its own, the innermost.  Callers hold the allocation lock or an address map's, so no
 *            thread is stopped or forked away while it holds this one.
 */
#ifndef BASE_META_H
#define BASE_META_H

#include "platform/compiler.h"

/* Zeroed, or NULL. */
void *meta_alloc(size_t bytes);
void meta_free(void *piece, size_t bytes);
/* NULL leaves the old piece as it was. */
void *meta_resize(void *piece, size_t old_bytes, size_t new_bytes);

/* What a request for a small piece really takes. */
size_t meta_piece_bytes(size_t bytes);

/* Gives unused pages back to the system. */
void meta_trim(void);
/* Visits the first mappings that small pieces came from.  The world is stopped. */
void meta_visit_regions(void (*visit)(struct range region));

#endif
