#include "src/base/address_map.h"

#include "src/base/alloc_lock.h"
#include "src/base/list.h"
#include "src/base/lock.h"
#include "src/base/meta.h"

#include <string.h>

enum {
    PAGE_BYTES = 4096,
    GROUPS = PAGE_BYTES / WORD_BYTES / 64, /* of words, one for each bit of a mask */
    SHARD_STRIPE_BYTES = 64 << 10,
};

/* A removed value leaves its slot vacant until the page is next filtered, so nothing has to move.
 */
struct map_page {
    struct list_node node;
    uintptr_t start;
    char *values;
    uint16_t count, slots, capacity;
    uint16_t end_word; /* no word from here on has a slot */
    uint16_t slots_before[GROUPS];
    uint64_t present[GROUPS], has_slot[GROUPS];
};

static struct {
    _Alignas(CACHE_LINE_BYTES) struct lock lock;
} shard_locks[ADDRESS_SHARDS];

/* These two are unordered.  The first counts only under the allocation lock. */
static volatile unsigned all_locks_depth;
static _Alignas(CACHE_LINE_BYTES) volatile AO_t value_bytes_in_use;

/* Threads' arenas and stacks are a power of two apart, so the upper bits must count too. */
static size_t shard_of(uintptr_t address)
{
    size_t stripe = address / SHARD_STRIPE_BYTES;
    return (stripe + (stripe / ADDRESS_SHARDS * GOLDEN_MULTIPLIER >> 60)) % ADDRESS_SHARDS;
}

static bool holds_all_locks(void)
{
    return unlikely(AO_int_load(&all_locks_depth) > 0) && alloc_lock_depth() > 0;
}

ALWAYS_INLINE void lock_shard(size_t shard)
{
    if (!holds_all_locks())
        lock_acquire(&shard_locks[shard].lock);
}

ALWAYS_INLINE void unlock_shard(size_t shard)
{
    if (!holds_all_locks())
        lock_release(&shard_locks[shard].lock);
}

void address_lock(uintptr_t address)
{
    lock_shard(shard_of(address));
}

void address_unlock(uintptr_t address)
{
    unlock_shard(shard_of(address));
}

void address_lock_all(void)
{
    if (AO_int_fetch_and_add1(&all_locks_depth) == 0)
        for (size_t i = 0; i < ADDRESS_SHARDS; i++)
            lock_acquire(&shard_locks[i].lock);
}

void address_unlock_all(void)
{
    if (AO_int_fetch_and_sub1(&all_locks_depth) > 1)
        return;
    for (size_t i = 0; i < ADDRESS_SHARDS; i++)
        lock_release(&shard_locks[i].lock);
}

/* Inverted, since a table takes no zero key. */
static uintptr_t key_of(uintptr_t address)
{
    return ~(address / PAGE_BYTES);
}

static void count_values(const struct address_map *map, size_t change)
{
    if (!map->uncounted)
        AO_fetch_and_add(&value_bytes_in_use, change * map->value_bytes);
}

static void drop_page(const struct address_map *map, struct map_shard *shard, struct map_page *page)
{
    table_remove(&shard->pages, key_of(page->start));
    list_remove(&page->node);
    count_values(map, -(size_t)page->capacity);
    meta_free(page->values, page->capacity * map->value_bytes);
    meta_free(page, sizeof *page);
}

static struct map_page *add_page(struct map_shard *shard, uintptr_t address)
{
    struct map_page *page = meta_alloc(sizeof *page);
    if (page == NULL || !table_add(&shard->pages, key_of(address), page)) {
        meta_free(page, sizeof *page);
        return NULL;
    }
    page->start = align_down(address, PAGE_BYTES);
    list_push(&shard->pages_by_standing[PAGE_FRESH], &page->node);
    return page;
}

enum if_missing { GIVE_NULL, ADD_PAGE };

NOINLINE static struct map_page *turn_to_page(const struct address_map *map,
                                              struct map_shard *shard, uintptr_t address,
                                              enum if_missing if_missing)
{
    struct map_page *page = table_find(&shard->pages, key_of(address));
    if (page == NULL && (if_missing == GIVE_NULL || (page = add_page(shard, address)) == NULL))
        return NULL;
    if (shard->recent != NULL && shard->recent->count == 0)
        drop_page(map, shard, shard->recent);
    return shard->recent = page;
}

ALWAYS_INLINE struct map_page *find_page(const struct address_map *map, struct map_shard *shard,
                                         uintptr_t address, enum if_missing if_missing)
{
    bool is_recent = shard->recent != NULL && address - shard->recent->start < PAGE_BYTES;
    return likely(is_recent) ? shard->recent : turn_to_page(map, shard, address, if_missing);
}

static size_t word_of(uintptr_t address)
{
    return address % PAGE_BYTES / WORD_BYTES;
}

static uint64_t bit_of(size_t word)
{
    return (uint64_t)1 << word % 64;
}

static bool has_bit(const uint64_t *masks, size_t word)
{
    return masks[word / 64] & bit_of(word);
}

/* How many slots come before this word's.  Most are added in address order. */
ALWAYS_INLINE size_t rank_of(const struct map_page *page, size_t word)
{
    if (word >= page->end_word)
        return page->slots;
    return page->slots_before[word / 64] +
           count_bits(page->has_slot[word / 64] & (bit_of(word) - 1));
}

ALWAYS_INLINE struct map_page *page_with_value(struct address_map *map, struct map_shard *shard,
                                               uintptr_t address)
{
    struct map_page *page = find_page(map, shard, address, GIVE_NULL);
    bool found = page && address % WORD_BYTES == 0 && has_bit(page->present, word_of(address));
    return found ? page : NULL;
}

void *address_map_find(struct address_map *map, uintptr_t address)
{
    struct map_page *page = page_with_value(map, &map->shards[shard_of(address)], address);
    return page ? page->values + rank_of(page, word_of(address)) * map->value_bytes : NULL;
}

static void set_standing(struct map_shard *shard, struct map_page *page, enum standing standing)
{
    if (shard->pages_by_standing[standing] == &page->node)
        return;
    list_remove(&page->node);
    list_push(&shard->pages_by_standing[standing], &page->node);
}

/* Quickly at first, and then by one size of piece at a time. */
static size_t next_capacity(size_t capacity, size_t value_bytes)
{
    if (capacity * value_bytes < KIB)
        return capacity < 32 ? max_size(4 * capacity, 2) : 2 * capacity;
    return meta_piece_bytes((capacity + capacity / 8) * value_bytes) / value_bytes;
}

static bool make_room(const struct address_map *map, struct map_page *page)
{
    if (page->slots < page->capacity)
        return true;
    size_t capacity = next_capacity(page->capacity, map->value_bytes);
    char *values =
        meta_resize(page->values, page->capacity * map->value_bytes, capacity * map->value_bytes);
    if (values == NULL)
        return false;
    count_values(map, capacity - page->capacity);
    page->values = values;
    page->capacity = (uint16_t)capacity;
    return true;
}

static bool add_slot(const struct address_map *map, struct map_page *page, size_t word, size_t rank)
{
    if (!make_room(map, page))
        return false;
    char *value = page->values + rank * map->value_bytes;
    if (rank < page->slots)
        memmove(value + map->value_bytes, value, (page->slots - rank) * map->value_bytes);
    for (size_t group = word / 64 + 1; group < GROUPS; group++)
        page->slots_before[group]++;
    page->has_slot[word / 64] |= bit_of(word);
    page->end_word = (uint16_t)max_size(page->end_word, word + 1);
    page->slots++;
    return true;
}

void *address_map_obtain(struct address_map *map, uintptr_t address, bool *is_new)
{
    struct map_shard *shard = &map->shards[shard_of(address)];
    struct map_page *page = find_page(map, shard, address, ADD_PAGE);
    if (page == NULL)
        return NULL;
    set_standing(shard, page, PAGE_FRESH);
    size_t word = word_of(address), rank = rank_of(page, word);
    *is_new = !has_bit(page->present, word);
    if (!has_bit(page->has_slot, word) && !add_slot(map, page, word, rank))
        return NULL;
    page->present[word / 64] |= bit_of(word);
    page->count = (uint16_t)(page->count + *is_new);
    shard->count += *is_new;
    return page->values + rank * map->value_bytes;
}

bool address_map_remove(struct address_map *map, uintptr_t address)
{
    struct map_shard *shard = &map->shards[shard_of(address)];
    struct map_page *page = page_with_value(map, shard, address);
    if (page == NULL)
        return false;
    page->present[word_of(address) / 64] &= ~bit_of(word_of(address));
    page->count--;
    shard->count--;
    return true;
}

struct walk {
    struct address_map *map;
    struct range range;
    map_filter *keep;
    void *context;
};

/* Also closes up the vacant slots. */
static void filter_page(const struct walk *walk, struct map_shard *shard, struct map_page *page)
{
    size_t words = walk->map->value_bytes / WORD_BYTES, kept = 0;
    any_word *value = (void *)page->values, *target = value;
    for (size_t group = 0; group < GROUPS; group++) {
        uint64_t present = page->present[group];
        page->slots_before[group] = (uint16_t)kept;
        FOR_EACH_BIT (bit, page->has_slot[group]) {
            uintptr_t address = page->start + (64 * group + bit) * WORD_BYTES;
            if (present & bit_of(bit) &&
                (!range_holds(walk->range, address) || walk->keep(address, value, walk->context))) {
                for (size_t i = 0; target != value && i < words; i++)
                    target[i] = value[i];
                target += words;
                kept++;
            } else {
                present &= ~bit_of(bit);
            }
            value += words;
        }
        page->present[group] = page->has_slot[group] = present;
    }
    shard->count -= page->count - kept;
    page->count = page->slots = (uint16_t)kept;
    if (kept == 0 && page != shard->recent)
        drop_page(walk->map, shard, page);
}

static void filter_list(const struct walk *walk, struct map_shard *shard, struct list_node *node)
{
    for (struct list_node *next; node != NULL; node = next) {
        next = node->next;
        __builtin_prefetch(next);
        filter_page(walk, shard, (struct map_page *)node);
    }
}

static void filter_pages_before(enum standing end, const struct walk *walk)
{
    for (size_t i = 0; i < ADDRESS_SHARDS; i++) {
        struct map_shard *shard = &walk->map->shards[i];
        lock_shard(i);
        for (size_t standing = 0; standing < end; standing++)
            filter_list(walk, shard, shard->pages_by_standing[standing]);
        unlock_shard(i);
    }
}

/* Takes time for the entries in the range only, however many the page has. */
static void filter_part_of_page(const struct walk *walk, struct map_page *page)
{
    size_t first = align_up(excess(walk->range.low, page->start), WORD_BYTES) / WORD_BYTES;
    size_t end =
        align_up(min_size(walk->range.high - page->start, PAGE_BYTES), WORD_BYTES) / WORD_BYTES;
    for (size_t group = first / 64; 64 * group < end; group++) {
        uint64_t wanted =
            low_bits(min_size(end - 64 * group, 64)) & UINT64_MAX << excess(first, 64 * group);
        FOR_EACH_BIT (bit, page->present[group] & wanted) {
            uintptr_t address = page->start + (64 * group + bit) * WORD_BYTES;
            if (!walk->keep(address, address_map_find(walk->map, address), walk->context))
                address_map_remove(walk->map, address);
        }
    }
}

static void filter_pages_in_range(const struct walk *walk)
{
    uintptr_t at = align_down(walk->range.low, PAGE_BYTES);
    for (; at < walk->range.high; at += PAGE_BYTES) {
        size_t shard = shard_of(at);
        lock_shard(shard);
        struct map_page *page = find_page(walk->map, &walk->map->shards[shard], at, GIVE_NULL);
        if (page != NULL)
            filter_part_of_page(walk, page);
        unlock_shard(shard);
    }
}

void address_map_filter_range(struct address_map *map, struct range range, map_filter *keep,
                              void *context)
{
    struct walk walk = {map, range, keep, context};
    size_t pages = (range.high - range.low) / PAGE_BYTES;
    if (pages < ADDRESS_SHARDS || pages < address_map_count(map))
        filter_pages_in_range(&walk);
    else
        filter_pages_before(STANDINGS, &walk);
}

void address_map_filter(struct address_map *map, map_filter *keep, void *context)
{
    if (address_map_count(map) > 0)
        filter_pages_before(STANDINGS, &(struct walk){map, {0, UINTPTR_MAX}, keep, context});
}

static bool keep_nothing(uintptr_t address, void *value, void *context)
{
    (void)address, (void)value, (void)context;
    return false;
}

void address_map_remove_range(struct address_map *map, struct range range)
{
    address_map_filter_range(map, range, keep_nothing, NULL);
}

void address_map_filter_unsettled(struct address_map *map, map_filter *keep, void *context)
{
    if (address_map_count(map) > 0)
        filter_pages_before(PAGE_SETTLED, &(struct walk){map, {0, UINTPTR_MAX}, keep, context});
}

struct examination {
    map_filter *passes;
    bool all_passed;
};

static bool examine(uintptr_t address, void *value, void *context)
{
    struct examination *examination = context;
    examination->all_passed &= examination->passes(address, value, NULL);
    return true;
}

bool address_map_settle_some(struct address_map *map, map_filter *passes, size_t pages)
{
    size_t done = 0;
    for (struct map_shard *shard = map->shards; shard < map->shards + ADDRESS_SHARDS; shard++) {
        for (; done < pages && shard->pages_by_standing[PAGE_FRESH] != NULL; done++) {
            struct map_page *page = (struct map_page *)shard->pages_by_standing[PAGE_FRESH];
            struct examination examination = {passes, true};
            filter_page(&(struct walk){map, {0, UINTPTR_MAX}, examine, &examination}, shard, page);
            set_standing(shard, page, examination.all_passed ? PAGE_SETTLED : PAGE_DOUBTFUL);
        }
    }
    return done > 0;
}

/* The settled list comes last, since it may be long and is then never walked. */
static void gather_pages(struct address_map *map, enum standing end, enum standing target)
{
    for (struct map_shard *shard = map->shards; shard < map->shards + ADDRESS_SHARDS; shard++) {
        struct list_node *all = NULL;
        for (size_t standing = 0; standing < end; standing++)
            list_append(&all, &shard->pages_by_standing[standing]);
        list_append(&shard->pages_by_standing[target], &all);
    }
}

void address_map_reconsider(struct address_map *map)
{
    gather_pages(map, PAGE_SETTLED, PAGE_FRESH);
}

void address_map_settle_all(struct address_map *map)
{
    gather_pages(map, STANDINGS, PAGE_SETTLED);
}

void address_map_unsettle_all(struct address_map *map)
{
    gather_pages(map, STANDINGS, PAGE_FRESH);
}

size_t address_map_count(const struct address_map *map)
{
    size_t count = 0;
    for (size_t i = 0; i < ADDRESS_SHARDS; i++)
        count += map->shards[i].count;
    return count;
}

size_t address_maps_bytes(void)
{
    return AO_load(&value_bytes_in_use);
}
