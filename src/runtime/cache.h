/* cache.h - a thread's own supply of cells.
 *
 * A cache serves one kind and class.  It owns a chain of spans and moves a window of up to 64 cells
 * along them; the window's free cells are cleared in bulk and handed out from a bit mask.  Cells
 * that the thread frees go on a list, and stay allocated as far as the heap knows.
 *
 * Job:       allocate and free with no lock and no atomic operation.
 * Invariant: the owner may be stopped at any instruction.  Every span that it may yet allocate from
 *            is then on the chain, and every cell that it holds is on a list or in a register.
 *            The collector reads those, and changes a cache only if its owner is at rest.
 * Locking:   the owner's calls need none; the others say.  A stop runs on the owner's own CPU and
 *            publishes all that it has done, so compiler barriers give the order that it needs.
 */
#ifndef RUNTIME_CACHE_H
#define RUNTIME_CACHE_H

#include "src/heap/kind.h"
#include "src/heap/size_class.h"
#include "src/heap/spans.h"

#include <string.h>

struct freed_cell {
    struct freed_cell *next;
    uintptr_t seal; /* tells a second free from the first */
} __attribute__((may_alias));

struct cache {
    _Alignas(CACHE_LINE_BYTES) uint64_t vacant; /* the window's free cells */
    uintptr_t window;
    uint8_t *window_states;
    size_t cell_bytes;
    struct freed_cell *freed;
    struct span *spans;
    uint16_t next_slot;  /* where the next window starts in the first span */
    uint16_t freed_room; /* how many more cells the list takes */
    uint32_t cycle;      /* the collection after which... */
    size_t taken_bytes;  /* ...this much was taken from the heap */
};

struct byte_totals {
    size_t allocated, freed;
    size_t uncollectable; /* allocated less freed; a thread's share may wrap */
};

/* All of a thread's caches. */
struct supply {
    struct cache *caches[MAX_KINDS]; /* by class; no_caches until the kind is used a lot */
    struct byte_totals counts;       /* not yet in the totals */
    struct freed_cell *batch;        /* a list on its way to the client */
};

/* Always empty and without room, so that the fast paths need no other test. */
INTERNAL struct cache no_caches[CLASS_COUNT];
/* Serves, under the allocation lock, the threads that have no caches of their own. */
INTERNAL struct supply shared_supply;
INTERNAL uintptr_t seal_secret;
/* Written under the allocation lock. */
INTERNAL struct byte_totals byte_totals;

/* The cache must have a vacant cell. */
ALWAYS_INLINE void *cache_take_vacant(struct cache *cache)
{
    uint64_t vacant = cache->vacant;
    size_t slot = lowest_bit(vacant);
    uintptr_t object = cache->window + slot * cache->cell_bytes;
    uint8_t *state = cache->window_states + slot;
    cache->vacant = vacant & (vacant - 1);
    HOLD_IN_REGISTER(object); /* from the next store on, a collection could reclaim it */
    AO_char_store(state, CELL_NEW);
    return (void *)object;
}

/* The cache must have a freed cell. */
ALWAYS_INLINE void *cache_take_freed(struct cache *cache)
{
    struct freed_cell *cell = cache->freed;
    HOLD_IN_REGISTER(cell);
    cache->freed = cell->next;
    cache->freed_room++;
    AO_compiler_barrier();
    *cell = (struct freed_cell){0};
    return cell;
}

ALWAYS_INLINE void clear_granules(uintptr_t start, size_t bytes)
{
    if (bytes > 8 * GRANULE_BYTES) {
        memset((void *)start, 0, bytes);
        return;
    }
    for (uintptr_t at = start; at < start + bytes; at += GRANULE_BYTES) {
        memset((void *)at, 0, GRANULE_BYTES);
        __asm__("" : "+r"(at)); /* or the compiler makes the loop a call */
    }
}

/* For these two the cache must have room. */
ALWAYS_INLINE void cache_put_uncleared(struct cache *cache, uintptr_t object)
{
    struct freed_cell *freed = (struct freed_cell *)object;
    *freed = (struct freed_cell){cache->freed, object ^ seal_secret};
    AO_compiler_barrier();
    cache->freed = freed;
    cache->freed_room--;
}

ALWAYS_INLINE void cache_put_freed(struct cache *cache, struct cell cell)
{
    if (cell.header->descriptor != 0)
        clear_granules(cell.start + GRANULE_BYTES, cell.header->cell_bytes - GRANULE_BYTES);
    cache_put_uncleared(cache, cell.start);
}

ALWAYS_INLINE bool bears_seal(uintptr_t object)
{
    return ((const struct freed_cell *)object)->seal == (object ^ seal_secret);
}

/* Whether a live cell is really on some thread's list of freed ones. */
ALWAYS_INLINE bool cell_is_sealed(struct cell cell)
{
    return cell.header->size_class != LARGE_CLASS && bears_seal(cell.start);
}

/* Moves the window to the next free cells; false if the spans are used up. */
bool cache_advance(struct supply *supply, struct cache *cache);

/* NULL if the cache needs a refill. */
static inline void *cache_take(struct supply *supply, struct cache *cache)
{
    if (cache->freed != NULL) {
        supply->counts.allocated += cache->cell_bytes;
        return cache_take_freed(cache);
    }
    return cache->vacant != 0 || cache_advance(supply, cache) ? cache_take_vacant(cache) : NULL;
}

/* Hands out all vacant cells, linked through their first words. */
void cache_take_batch(struct supply *supply, struct cache *cache, void **list);
/* Leaves the window this many vacant cells, fewer than it has.  The next starts with the rest. */
void cache_shorten_window(struct supply *supply, struct cache *cache, size_t cells);
/* Returns the freed cells to their spans, and gives the list its full room. */
void cache_flush_freed(struct cache *cache, unsigned size_class);

/* The rest need the allocation lock. */
void supply_init(struct supply *supply);
/* Gives the supply caches of its own for this kind. */
bool supply_equip(struct supply *supply, unsigned kind);
void cache_add_span(struct cache *cache, struct span *span);
/* Adds the supply's counts to the totals. */
void supply_report(struct supply *supply);
/* Gives everything back.  The owner is the caller, or is gone. */
void supply_release(struct supply *supply);

/* With the world stopped.  Caches that have long needed no refill can give back what they hold, if
 * the owner is at rest. */
bool supply_has_idle_caches(const struct supply *supply);
void supply_release_idle_caches(const struct supply *supply);

/* With the world stopped: first, once marking is done; second, once sweeping has begun. */
void supply_mark_held_cells(const struct supply *supply);
void supply_sweep_spans(const struct supply *supply);

#endif
