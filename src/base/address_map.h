/* address_map.h - side metadata for aligned addresses, in the heap or out of it.
 *
 * Job:       attach a value of a few words to an address.  Each page that has any keeps a bit for
 *            each word and its values in address order, so keys take no room, neighbours share one
 *            lookup, and a walk reads memory in order.
 * Invariant: a page is in its shard's table exactly while it has a value.
 * Locking:   a lock for each shard of the address space, shared by all maps.  The collector holds
 *            them all before it stops the world, so it never finds a map half changed.  Locks are
 *            taken here, but a value may be used only under address_lock().
 */
#ifndef BASE_ADDRESS_MAP_H
#define BASE_ADDRESS_MAP_H

#include "src/base/table.h"

enum { ADDRESS_SHARDS = 16 };

struct map_shard {
    _Alignas(CACHE_LINE_BYTES) struct table pages;
    struct list_node *list;
    struct map_page *recent;
    size_t count;
};

struct address_map {
    size_t value_bytes; /* a multiple of the word size */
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
void address_rouse_waiters(void);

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
size_t address_map_count(const struct address_map *map);
/* The memory that all maps' values take. */
size_t address_maps_bytes(void);

#endif
