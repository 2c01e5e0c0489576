/* pool.h - the free blocks, and the heap's dealings with the system.
 *
 * Job:       hand out runs of blocks by best fit, resident ones first; grow the heap; give pages
 *            back.  A long run avoids blocks that a stale word would keep alive.
 * Invariant: a free run is in one tier and has no free neighbour in the same tier.  Runs that are
 *            not resident hold zeros.
 * Locking:   the allocation lock.
 */
#ifndef HEAP_POOL_H
#define HEAP_POOL_H

#include "src/heap/hblk.h"

/* How far a request may go. */
enum pool_reach { POOL_RESIDENT_ONLY, POOL_MAY_GROW };

/* In bytes.  It may be read without the lock, for statistics. */
struct pool_usage {
    size_t in_use;
    size_t resident_free;
    size_t obtained; /* the most that was ever mapped */
    bool has_holes;  /* others' mappings may lie within the heap's range */
};

INTERNAL struct pool_usage pool_usage;

static inline size_t pool_footprint(void)
{
    return pool_usage.in_use + pool_usage.resident_free;
}

/* The footprint stays within this. */
void pool_set_limit(size_t bytes);
void pool_set_executable(bool wanted);
bool pool_is_executable(void);

/* Returns the entry of the run's first block, with `blocks` and `zeroed` set, or NULL.  The
 * alignment is a power of two, in blocks. */
struct span *pool_take(size_t blocks, size_t alignment, enum pool_reach reach);
/* Lengthens a run in place if the blocks after it are free.  Sets `zeroed` for the new part. */
bool pool_extend(struct span *run, size_t blocks, enum pool_reach reach);
void pool_give(struct span *run);
/* The length of the free run that follows, if that is mapped but not resident. */
size_t pool_untouched_bytes_after(const struct span *run);

/* Maps enough for a heap of this size. */
bool pool_reserve(size_t bytes);
/* Gives back the pages of free runs until at most this much of them is resident. */
void pool_trim(size_t keep_bytes);
/* Gives back the address space of runs that are not resident. */
void pool_unmap_unused(void);

#endif
