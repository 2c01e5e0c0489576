#include "src/runtime/cache.h"

#include "src/base/message.h"
#include "src/base/meta.h"
#include "src/heap/sweep.h"

enum {
    WINDOW_BYTES = 4 << 10, /* cleared at a time: it should still be in the first cache when used */
    FREED_LIST_BYTES = 32 << 10,
    MAX_FREED_CELLS = 256,
    IDLE_COLLECTIONS = 4,
};

struct cache no_caches[CLASS_COUNT];
struct supply shared_supply;
uintptr_t seal_secret;
struct byte_totals byte_totals;
GC_word GC_gc_no, GC_non_gc_bytes;

static struct span *next_in_chain(const struct span *span)
{
    return (struct span *)span->node.next;
}

static void clear_vacant_cells(const struct cache *cache)
{
    for (uint64_t rest = cache->vacant; rest != 0;) {
        struct range run = cells_take_run(&rest, cache->window, cache->cell_bytes);
        clear_granules(run.low, run.high - run.low);
    }
}

static size_t window_cells(const struct hblk *header)
{
    return min_size(max_size((size_t)WINDOW_BYTES * header->reciprocal >> RECIPROCAL_SHIFT, 1), 64);
}

static uint64_t free_cells_from(const struct span *span, size_t slot)
{
    const struct hblk *header = span_header(span);
    size_t width = min_size(window_cells(header), span->cells - slot);
    return cpu_match_bytes(header->states + slot, CELL_FREE) & low_bits(width);
}

static void prefetch_for_writing(uintptr_t start, size_t bytes)
{
    for (uintptr_t at = start; at < start + bytes; at += CACHE_LINE_BYTES)
        __builtin_prefetch((const void *)at, 1);
}

/* Free memory is rarely in the CPU's caches, so it is fetched while this window is being used. */
static void prefetch_next_window(const struct cache *cache)
{
    bool in_this_span = cache->next_slot < cache->spans->cells;
    const struct span *span = in_this_span ? cache->spans : next_in_chain(cache->spans);
    if (span == NULL || cache->cell_bytes > WINDOW_BYTES)
        return;
    size_t slot = in_this_span ? cache->next_slot : 0, bytes = cache->cell_bytes;
    uintptr_t start = span_start(span) + slot * bytes;
    uint64_t vacant = free_cells_from(span, slot);
    __builtin_prefetch(span_header(span)->states + slot + 2 * CACHE_LINE_BYTES, 1);
    if (slot == 0 && next_in_chain(span) != NULL)
        __builtin_prefetch(span_header(next_in_chain(span))->states, 1);
    if (vacant != 0 && (vacant & (vacant + 1)) == 0)
        prefetch_for_writing(start, (highest_bit(vacant) + 1) * bytes);
    else
        FOR_EACH_BIT (cell, vacant)
            prefetch_for_writing(start + cell * bytes, bytes);
}

static bool open_window(struct supply *supply, struct cache *cache, const struct span *span)
{
    struct cell first = span_cell(span, cache->next_slot);
    uint64_t vacant = free_cells_from(span, cache->next_slot);
    AO_nop_read(); /* pairs with sweep_free_cell() */
    cache->next_slot = (uint16_t)(cache->next_slot + window_cells(first.header));
    if (vacant == 0)
        return false;

    cache->vacant = vacant;
    cache->window = first.start;
    cache->window_states = first.state;
    cache->cell_bytes = first.header->cell_bytes;
    supply->counts.allocated += count_bits(vacant) * cache->cell_bytes;
    if (kinds[first.header->kind].cleared && !span->zeroed)
        clear_vacant_cells(cache);
    prefetch_next_window(cache);
    return true;
}

static struct span *let_go_of_first_span(struct cache *cache)
{
    struct span *span = cache->spans;
    cache->spans = next_in_chain(span);
    cache->next_slot = 0;
    /* Only now may a sweep file it, and reuse its link. */
    AO_char_store_release(&span->status, SPAN_RESTING); /* pairs with is_owned() */
    return span;
}

bool cache_advance(struct supply *supply, struct cache *cache)
{
    for (; cache->spans != NULL; let_go_of_first_span(cache))
        while (cache->next_slot < cache->spans->cells)
            if (open_window(supply, cache, cache->spans))
                return true;
    return false;
}

void cache_shorten_window(struct supply *supply, struct cache *cache, size_t cells)
{
    uint64_t rest = cache->vacant;
    for (; cells > 0; cells--)
        rest &= rest - 1;
    cache->vacant &= ~rest;
    cache->next_slot =
        (uint16_t)(cache->window_states + lowest_bit(rest) - span_header(cache->spans)->states);
    supply->counts.allocated -= count_bits(rest) * cache->cell_bytes;
}

void cache_take_batch(struct supply *supply, struct cache *cache, void **list)
{
    uint64_t vacant = cache->vacant;
    uintptr_t window = cache->window;
    size_t bytes = cache->cell_bytes;
    struct freed_cell *head = NULL, **link = &head;
    FOR_EACH_BIT (slot, vacant) {
        *link = (struct freed_cell *)(window + slot * bytes);
        link = &(*link)->next;
    }
    *link = NULL;
    cache->vacant = 0;

    /* Nothing else would follow the links of pointer-free cells. */
    AO_compiler_barrier();
    supply->batch = head;
    AO_compiler_barrier();
    uint8_t *states = cache->window_states;
    if (vacant == UINT64_MAX)
        memset(states, CELL_NEW, 64);
    else
        FOR_EACH_BIT (slot, vacant)
            AO_char_store(states + slot, CELL_NEW);
    AO_compiler_barrier();
    *list = head;
    AO_compiler_barrier();
    supply->batch = NULL;
}

static struct cell cell_of_listed(const struct freed_cell *listed)
{
    struct cell cell;
    if (!cell_find((uintptr_t)listed, &cell) || cell.start != (uintptr_t)listed)
        fatal("a freed object was overwritten with %p; the program writes to an object after "
              "freeing it",
              (const void *)listed);
    return cell;
}

void cache_flush_freed(struct cache *cache, unsigned size_class)
{
    size_t bytes = size_classes.shapes[size_class].cell_bytes, flushed = 0;
    while (cache->freed != NULL) {
        struct cell cell = cell_of_listed(cache->freed);
        HOLD_IN_REGISTER(cell.start);
        cache_take_freed(cache);
        flushed += cell_bytes(cell);
        sweep_free_cell(cell);
    }
    if (flushed > 0)
        sweep_note_freed(flushed);
    cache->cell_bytes = bytes;
    cache->freed_room =
        (uint16_t)min_size(FREED_LIST_BYTES / max_size(bytes, 1) + 2, MAX_FREED_CELLS);
}

void supply_init(struct supply *supply)
{
    if (seal_secret == 0)
        seal_secret = heap.base * GOLDEN_MULTIPLIER | (uintptr_t)1 << 63 | 1;
    *supply = (struct supply){0};
    for (size_t kind = 0; kind < MAX_KINDS; kind++)
        supply->caches[kind] = no_caches;
}

bool supply_equip(struct supply *supply, unsigned kind)
{
    if (supply->caches[kind] != no_caches)
        return true;
    struct cache *caches = meta_alloc(sizeof no_caches);
    if (caches != NULL)
        supply->caches[kind] = caches;
    return caches != NULL;
}

void cache_add_span(struct cache *cache, struct span *span)
{
    cache->taken_bytes += (size_t)(span->cells - span->used) * span->object_bytes;
    span_own(span);
    span->node.next = NULL;
    /* At the end, so that fresh memory is used in address order. */
    struct span *last = cache->spans;
    while (last != NULL && next_in_chain(last) != NULL)
        last = next_in_chain(last);
    if (last != NULL)
        last->node.next = &span->node;
    else
        cache->spans = span;
}

void supply_report(struct supply *supply)
{
    byte_totals.allocated += supply->counts.allocated;
    byte_totals.freed += supply->counts.freed;
    GC_non_gc_bytes += supply->counts.uncollectable;
    supply->counts = (struct byte_totals){0};
}

static void for_each_cache(const struct supply *supply, void (*visit)(struct cache *, unsigned))
{
    for (unsigned kind = 0; kind < kind_count; kind++) {
        struct cache *caches = supply->caches[kind];
        for (unsigned size_class = 0; caches != no_caches && size_class < CLASS_COUNT; size_class++)
            if (caches[size_class].spans != NULL || caches[size_class].freed != NULL)
                visit(&caches[size_class], size_class);
    }
}

static void release_cache(struct cache *cache, unsigned size_class)
{
    cache_flush_freed(cache, size_class);
    cache->vacant = cache->window = 0;
    while (cache->spans != NULL)
        sweep_recount(let_go_of_first_span(cache));
}

void supply_release(struct supply *supply)
{
    supply_report(supply);
    for_each_cache(supply, release_cache);
    for (size_t kind = 0; kind < MAX_KINDS; kind++)
        if (supply->caches[kind] != no_caches)
            meta_free(supply->caches[kind], sizeof no_caches);
    supply_init(supply);
}

static bool is_idle(const struct cache *cache)
{
    return cache->spans != NULL && (uint32_t)GC_gc_no - cache->cycle >= IDLE_COLLECTIONS;
}

bool supply_has_idle_caches(const struct supply *supply)
{
    for (unsigned kind = 0; kind < kind_count; kind++)
        for (size_t i = 0; supply->caches[kind] != no_caches && i < CLASS_COUNT; i++)
            if (is_idle(&supply->caches[kind][i]))
                return true;
    return false;
}

static void release_if_idle(struct cache *cache, unsigned size_class)
{
    if (is_idle(cache))
        release_cache(cache, size_class);
}

void supply_release_idle_caches(const struct supply *supply)
{
    for_each_cache(supply, release_if_idle);
}

/* The bound guards against a list that the program has turned into a cycle. */
static void mark_list(const struct freed_cell *listed)
{
    for (int i = 0; listed != NULL && i <= MAX_FREED_CELLS; i++, listed = listed->next) {
        struct cell cell = cell_of_listed(listed);
        if (AO_char_load(cell.state) != CELL_FREE)
            cell_set_state(cell, heap.colour);
    }
}

static void mark_freed_cells(struct cache *cache, unsigned size_class)
{
    (void)size_class;
    mark_list(cache->freed);
}

void supply_mark_held_cells(const struct supply *supply)
{
    mark_list(supply->batch);
    for_each_cache(supply, mark_freed_cells);
}

static void sweep_chain(struct cache *cache, unsigned size_class)
{
    (void)size_class;
    for (struct span *span = cache->spans; span != NULL; span = next_in_chain(span))
        sweep_span(span);
}

void supply_sweep_spans(const struct supply *supply)
{
    for_each_cache(supply, sweep_chain);
}
