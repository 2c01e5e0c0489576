#include "src/heap/pool.h"

#include "platform/memory.h"
#include "src/heap/page_size.h"

#include <string.h>

enum tier { NOT_FREE, RESIDENT, DISCARDED, UNMAPPED, TIER_COUNT };

enum {
    BIN_COUNT = 64,
    EXACT_BINS = 32, /* a bin for each length below this, then two for each power of two */
    HUGE_PAGE_BLOCKS = OS_HUGE_PAGE_BYTES / HBLK_BYTES,
    MAX_GROWTH_BLOCKS = 32 * HUGE_PAGE_BLOCKS,
    MAX_HOLES = 64,
    WARY_BLOCKS = 2 * HUGE_PAGE_BLOCKS, /* this much is too much for a stale word to keep alive */
};

struct free_runs {
    uint64_t filled_bins; /* a bit may stay set after its bin empties */
    struct list_node *bins[BIN_COUNT];
    size_t blocks;
};

/* A search for room, and where in the run it was found. */
struct fit {
    size_t blocks;
    bool wary; /* of blocks that something points at already */
    size_t skipped;
};

struct pool_usage pool_usage;

static struct free_runs tiers[TIER_COUNT];
static size_t limit = SIZE_MAX;
static bool executable;

void pool_set_limit(size_t bytes)
{
    limit = bytes;
}

void pool_set_executable(bool wanted)
{
    executable = wanted;
}

bool pool_is_executable(void)
{
    return executable;
}

static size_t bytes_of(size_t blocks)
{
    return blocks << HBLK_SHIFT;
}

/* Mappings start and end at multiples of this. */
static size_t page_blocks(void)
{
    return max_size(os_page_bytes() >> HBLK_SHIFT, 1);
}

static unsigned bin_of(size_t blocks)
{
    if (blocks < EXACT_BINS)
        return (unsigned)blocks;
    unsigned power = highest_bit(blocks);
    size_t step = 2 * (power - highest_bit(EXACT_BINS)) + (blocks >> (power - 1) & 1);
    return (unsigned)min_size(EXACT_BINS + step, BIN_COUNT - 1);
}

static void count_blocks(enum tier tier, size_t blocks)
{
    tiers[tier].blocks = blocks;
    pool_usage.resident_free = bytes_of(tiers[RESIDENT].blocks);
}

static void link_run(struct span *run, size_t blocks, enum tier tier)
{
    if (blocks == 0)
        return;
    struct span *last = run + blocks - 1;
    run->blocks = last->blocks = (uint32_t)blocks;
    run->free_tier = last->free_tier = (uint8_t)tier;
    list_push(&tiers[tier].bins[bin_of(blocks)], &run->node);
    tiers[tier].filled_bins |= (uint64_t)1 << bin_of(blocks);
    count_blocks(tier, tiers[tier].blocks + blocks);
}

static size_t unlink_run(struct span *run)
{
    count_blocks(run->free_tier, tiers[run->free_tier].blocks - run->blocks);
    list_remove(&run->node);
    run->free_tier = run[run->blocks - 1].free_tier = NOT_FREE;
    return run->blocks;
}

static void add_run(struct span *run, size_t blocks, enum tier tier)
{
    if (run[blocks].free_tier == tier)
        blocks += unlink_run(run + blocks);
    if (run[-1].free_tier == tier) {
        run -= run[-1].blocks;
        blocks += unlink_run(run);
    }
    link_run(run, blocks, tier);
}

/* Takes part of a free run out of the pool. */
static struct span *cut(struct span *run, size_t skipped, size_t blocks)
{
    enum tier tier = run->free_tier;
    size_t total = unlink_run(run);
    link_run(run, skipped, tier);
    link_run(run + skipped + blocks, total - skipped - blocks, tier);
    return run + skipped;
}

static bool fits(const struct span *run, struct fit *fit)
{
    const uint8_t *pointed_at = heap.sets[BLOCKS_POINTED_AT] + span_index(run), *stray;
    for (fit->skipped = 0; fit->skipped + fit->blocks <= run->blocks;) {
        if (!fit->wary || !(stray = memrchr(pointed_at + fit->skipped, true, fit->blocks)))
            return true;
        fit->skipped = (size_t)(stray - pointed_at) + 1;
    }
    return false;
}

static struct span *find_fit(enum tier tier, struct fit *fit)
{
    struct free_runs *runs = &tiers[tier];
    FOR_EACH_BIT (bin, runs->filled_bins & UINT64_MAX << bin_of(fit->blocks)) {
        if (runs->bins[bin] == NULL)
            runs->filled_bins &= ~((uint64_t)1 << bin);
        for (struct list_node *node = runs->bins[bin]; node != NULL; node = node->next)
            if (fits((struct span *)node, fit))
                return (struct span *)node;
    }
    return NULL;
}

static struct span *find_run(enum tier tier, size_t blocks)
{
    return find_fit(tier, &(struct fit){.blocks = blocks});
}

static struct span *a_longest_run(enum tier tier)
{
    for (size_t bin = BIN_COUNT; bin-- > 0;)
        if (tiers[tier].bins[bin] != NULL)
            return (struct span *)tiers[tier].bins[bin];
    return NULL;
}

static enum os_map_result map_blocks(size_t first, size_t blocks)
{
    uintptr_t start = heap.base + bytes_of(first);
    enum os_map_result result = os_map_at(start, bytes_of(blocks), executable);
    if (result == OS_MAPPED && first + blocks > heap_blocks() && !hblk_extend(first + blocks)) {
        os_unmap((void *)start, bytes_of(blocks));
        return OS_NO_MEMORY;
    }
    pool_usage.has_holes |= result == OS_ADDRESS_TAKEN;
    if (result == OS_MAPPED)
        page_size_advise(first, blocks);
    return result;
}

static bool map_at_top(size_t blocks)
{
    blocks = align_up(blocks, page_blocks());
    size_t first = max_size(heap_blocks(), page_blocks()), skip = HUGE_PAGE_BLOCKS;
    for (int holes = 0; holes < MAX_HOLES && first + blocks < MAX_BLOCKS; holes++) {
        enum os_map_result result = map_blocks(first, blocks);
        if (result == OS_MAPPED) {
            add_run(&heap.spans[first], blocks, DISCARDED);
            pool_usage.obtained += bytes_of(blocks);
        }
        if (result != OS_ADDRESS_TAKEN)
            return result == OS_MAPPED;
        first += skip;
        skip *= 2;
    }
    return false;
}

static bool map_again(size_t blocks)
{
    blocks = align_up(blocks, page_blocks());
    struct span *run = find_run(UNMAPPED, blocks);
    if (run == NULL)
        return false;
    enum os_map_result result = map_blocks(span_index(run), blocks);
    if (result != OS_NO_MEMORY)
        cut(run, 0, blocks); /* if another mapping has moved in, this is a hole from now on */
    if (result == OS_MAPPED)
        add_run(run, blocks, DISCARDED);
    return result == OS_MAPPED;
}

/* Adds a discarded run of at least this length. */
static bool grow(size_t blocks)
{
    size_t top = max_size(heap_blocks(), page_blocks());
    size_t ample = max_size(blocks, min_size(top / 4, MAX_GROWTH_BLOCKS));
    ample = align_up(top + ample, HUGE_PAGE_BLOCKS) - top;
    if (map_again(ample) || map_again(blocks) || map_at_top(ample) || map_at_top(blocks))
        return true;
    /* Free runs in other tiers may join to make one that is long enough. */
    pool_trim(0);
    if (find_run(DISCARDED, blocks) != NULL)
        return true;
    pool_unmap_unused();
    return map_again(blocks) || map_at_top(blocks);
}

static struct span *claim(struct span *run, size_t skipped, size_t blocks)
{
    bool zeroed = run->free_tier != RESIDENT;
    if (zeroed && blocks + skipped < run->blocks && run->blocks >= HUGE_PAGE_BLOCKS)
        page_size_set_shrunken(false);
    run = cut(run, skipped, blocks);
    if (zeroed)
        page_size_note_growth(span_index(run), blocks, pool_footprint());
    *run = (struct span){.blocks = (uint32_t)blocks, .zeroed = zeroed};
    pool_usage.in_use += bytes_of(blocks);
    return run;
}

static void trim_to_limit(void)
{
    if (pool_footprint() > limit)
        pool_trim(excess(limit, pool_usage.in_use));
}

static bool within_limit(size_t blocks)
{
    return bytes_of(blocks) <= excess(limit, pool_usage.in_use);
}

/* What trimming left resident can keep long runs apart, and the heap would grow past them without
 * end.  Giving it back must cost less than the request itself. */
static bool is_worth_joining_tiers(size_t blocks)
{
    return tiers[RESIDENT].blocks <= blocks && tiers[DISCARDED].blocks >= 2 * blocks;
}

static struct span *find_or_grow(struct fit *fit, enum pool_reach reach)
{
    struct span *run = find_fit(RESIDENT, fit);
    if (run != NULL || reach == POOL_RESIDENT_ONLY)
        return run;
    run = find_fit(DISCARDED, fit);
    if (run == NULL && fit->wary && is_worth_joining_tiers(fit->blocks)) {
        pool_trim(0);
        run = find_fit(DISCARDED, fit);
    }
    return run == NULL && grow(fit->blocks) ? find_fit(DISCARDED, fit) : run;
}

/* Counts the free blocks from here on that are within reach, until there are enough. */
static size_t free_blocks_from(const struct span *first, size_t enough, enum pool_reach reach)
{
    enum tier worst = reach == POOL_MAY_GROW ? DISCARDED : RESIDENT;
    size_t blocks = 0;
    while (blocks < enough && first[blocks].free_tier != NOT_FREE &&
           first[blocks].free_tier <= worst)
        blocks += first[blocks].blocks;
    return blocks;
}

/* Trimming may have taken the end off a run that a large object would otherwise fit again. */
static struct span *take_mostly_resident(size_t blocks)
{
    struct span *run = a_longest_run(RESIDENT);
    if (run == NULL || run->blocks >= blocks || run->blocks < blocks - blocks / 4 ||
        free_blocks_from(run, blocks, POOL_MAY_GROW) < blocks ||
        memchr(heap.sets[BLOCKS_POINTED_AT] + span_index(run), true, blocks) != NULL)
        return NULL;
    pool_extend(claim(run, 0, run->blocks), blocks, POOL_MAY_GROW);
    run->zeroed = false;
    return run;
}

struct span *pool_take(size_t blocks, size_t alignment, enum pool_reach reach)
{
    if (!within_limit(blocks))
        return NULL;
    struct fit fit = {blocks + alignment - 1, blocks >= WARY_BLOCKS, 0};
    bool may_join = fit.wary && alignment == 1 && reach == POOL_MAY_GROW;
    struct span *run = may_join ? take_mostly_resident(blocks) : NULL;
    if (run != NULL)
        return run;
    run = find_or_grow(&fit, reach);
    if (run == NULL && fit.wary && reach == POOL_MAY_GROW) {
        fit.wary = false;
        run = find_or_grow(&fit, reach);
    }
    if (run == NULL)
        return NULL;
    uintptr_t start = align_up(span_start(run + fit.skipped), bytes_of(alignment));
    run = claim(run, (start - span_start(run)) >> HBLK_SHIFT, blocks);
    trim_to_limit();
    return run;
}

bool pool_extend(struct span *run, size_t blocks, enum pool_reach reach)
{
    struct span *next = run + run->blocks;
    size_t more = blocks - run->blocks, found = free_blocks_from(next, more, reach);
    if (reach == POOL_MAY_GROW && found < more && span_index(next) + found == heap_blocks())
        map_at_top(align_up(more - found, HUGE_PAGE_BLOCKS));
    if (free_blocks_from(next, more, reach) < more || !within_limit(more))
        return false;
    size_t resident = 0;
    for (struct span *part = next; run->blocks < blocks; part = run + run->blocks) {
        claim(part, 0, min_size(part->blocks, blocks - run->blocks));
        resident += part->zeroed ? 0 : part->blocks;
        run->blocks += part->blocks;
    }
    /* A few soiled blocks must not make the caller clear, and so touch, many fresh ones. */
    run->zeroed =
        resident == 0 || (resident < more / 4 && os_discard(span_start(next), bytes_of(more)));
    trim_to_limit();
    return true;
}

void pool_give(struct span *run)
{
    pool_usage.in_use -= bytes_of(run->blocks);
    add_run(run, run->blocks, RESIDENT);
}

size_t pool_untouched_bytes_after(const struct span *run)
{
    const struct span *next = run + run->blocks;
    return next->free_tier == DISCARDED ? bytes_of(next->blocks) : 0;
}

bool pool_reserve(size_t bytes)
{
    size_t mapped = pool_usage.in_use + bytes_of(tiers[RESIDENT].blocks + tiers[DISCARDED].blocks);
    return bytes <= mapped || (bytes < MAX_HEAP_BYTES && grow((bytes - mapped) / HBLK_BYTES + 1));
}

/* Huge pages, and pages faulted in ahead of need, reach into runs that were never used. */
static void discard_unused_pages(void)
{
    for (size_t bin = 0; bin < BIN_COUNT; bin++)
        for (struct list_node *run = tiers[DISCARDED].bins[bin]; run != NULL; run = run->next)
            os_discard(span_start((struct span *)run), bytes_of(((struct span *)run)->blocks));
}

void pool_trim(size_t keep_bytes)
{
    size_t surplus = excess(tiers[RESIDENT].blocks, keep_bytes >> HBLK_SHIFT);
    if (bytes_of(surplus) > max_size(pool_usage.in_use / 4, 4 * OS_HUGE_PAGE_BYTES) &&
        page_size_set_shrunken(true))
        discard_unused_pages();
    for (struct span *run; surplus > 0 && (run = a_longest_run(RESIDENT));) {
        size_t blocks = min_size(surplus, run->blocks), kept = run->blocks - blocks;
        if (!os_discard(span_start(run + kept), bytes_of(blocks)))
            return;
        add_run(cut(run, kept, blocks), blocks, DISCARDED);
        surplus -= blocks;
    }
}

void pool_unmap_unused(void)
{
    if (heap.marking)
        return; /* a mark stack may still point into what was freed */
    /* A run this long holds a whole page wherever it starts. */
    for (struct span *run; (run = find_run(DISCARDED, 2 * page_blocks() - 1));) {
        size_t skipped = align_up(span_index(run), page_blocks()) - span_index(run);
        size_t blocks = align_down(run->blocks - skipped, page_blocks());
        if (!os_unmap((void *)span_start(run + skipped), bytes_of(blocks)))
            return;
        add_run(cut(run, skipped, blocks), blocks, UNMAPPED);
        pool_usage.has_holes = true;
    }
}
