/* address_map.h - side metadata for aligned addresses, in the heap or out of it.
 *
 * Job:       attach a value of a few words to an address.  Each page that has any keeps a bit for
 *            each word and its values in address order, so keys take no room, neighbours share one
 *            lookup, and a walk reads memory in order.
 * Invariant: a page that has a value is in its shard's table.  Of those that have none, only the
 *            shard's most recent one may be, since it is likely to be used again.
 * Locking:   a lock for each shard of the address space, shared by all maps.  The collector holds
 *            them all before it stops the world, so it never finds a map half changed.  Locks are
 *            taken here, but a value may be used only under address_lock().
 */
#ifndef BASE_ADDRESS_MAP_H
#define BASE_ADDRESS_MAP_H

#include "src/base/table.h"

enum { ADDRESS_SHARDS = 16 };

/* A collection that keeps its marks need not look again at entries that concern only marked
 * objects.  A page is fresh from when an entry is added to it or obtained. */
enum standing { PAGE_FRESH, PAGE_DOUBTFUL, PAGE_SETTLED, STANDINGS };

struct map_shard {
    _Alignas(CACHE_LINE_BYTES) struct table pages;
    struct list_node *pages_by_standing[STANDINGS];
    struct map_page *recent;
    size_t count;
};

struct address_map {
    size_t value_bytes; /* a multiple of the word size */
    bool uncounted;     /* left out of address_maps_bytes() */
    struct map_shard shards[ADDRESS_SHARDS];
};

/* Returns whether to keep the entry.  It must not change the map. */
typedef bool map_filter(uintptr_t address, void *value, void *context);

/* These two do nothing in a thread that holds all the locks. */
void address_lock(uintptr_t address);
void address_unlock(uintptr_t address);
/* Under the allocation lock.  They nest. */
void address_lock_all(void);
void address_unlock_all(void);

/* Under address_lock().  A pointer to a value lasts until the next change near that address. */
void *address_map_find(struct address_map *map, uintptr_t address);
/* Finds the value, or adds one for the caller to fill in.  NULL if there is no memory. */
void *address_map_obtain(struct address_map *map, uintptr_t address, bool *is_new);
bool address_map_remove(struct address_map *map, uintptr_t address);

/* Not under address_lock(). */
void address_map_filter(struct address_map *map, map_filter *keep, void *context);
void address_map_filter_range(struct address_map *map, struct range range, map_filter *keep,
                              void *context);
void address_map_remove_range(struct address_map *map, struct range range);

/* With the world stopped. */
void address_map_filter_unsettled(struct address_map *map, map_filter *keep, void *context);
/* Settles up to this many fresh pages, where all their entries pass; false if none was fresh. */
bool address_map_settle_some(struct address_map *map, map_filter *passes, size_t pages);
/* Makes the doubtful pages fresh again. */
void address_map_reconsider(struct address_map *map);
void address_map_settle_all(struct address_map *map);
void address_map_unsettle_all(struct address_map *map);

size_t address_map_count(const struct address_map *map);
/* The memory that all maps' values take. */
size_t address_maps_bytes(void);

#endif
