/* meta.c - small pieces come from aligned slabs of one size each; large ones are mappings. */
#include "src/base/meta.h"

#include "platform/memory.h"
#include "src/base/list.h"
#include "src/base/lock.h"

#include <string.h>

enum {
    SLAB_BYTES = 64 << 10,
    LARGEST_PIECE = 16 << 10,
    FINE_LIMIT = 1024 + CACHE_LINE_BYTES, /* sizes step by a cache line up to here */
    SIZE_COUNT = 32,
    LISTED_REGIONS = 64,
};

struct slab {
    struct list_node node;
    void *free_pieces;
    uint32_t piece_bytes, unused_offset, in_use;
};

static struct lock lock;
static struct list_node *slabs_with_room[SIZE_COUNT];
static struct list_node *empty_slabs, *discarded_slabs;
static struct range fresh;
static size_t mapped_bytes;
static struct range regions[LISTED_REGIONS];
static size_t region_count;

size_t meta_piece_bytes(size_t bytes)
{
    if (bytes <= CACHE_LINE_BYTES / 2)
        return CACHE_LINE_BYTES / 2;
    if (bytes <= FINE_LIMIT)
        return align_up(bytes, CACHE_LINE_BYTES);
    return align_up(bytes, (size_t)1 << (highest_bit(bytes - 1) - 1));
}

static struct list_node **list_for(size_t piece_bytes)
{
    if (piece_bytes <= FINE_LIMIT)
        return &slabs_with_room[piece_bytes / CACHE_LINE_BYTES];
    /* Two sizes for each power of two, from 1536. */
    unsigned power = highest_bit(piece_bytes);
    size_t step = 2 * (power - 10) + (piece_bytes >> (power - 1) & 1);
    return &slabs_with_room[FINE_LIMIT / CACHE_LINE_BYTES + step];
}

static bool map_fresh_slabs(void)
{
    bool huge = mapped_bytes >= 8 * OS_HUGE_PAGE_BYTES;
    size_t alignment = huge ? OS_HUGE_PAGE_BYTES : SLAB_BYTES;
    size_t bytes = huge ? 2 * OS_HUGE_PAGE_BYTES : MIB;
    uintptr_t start = (uintptr_t)os_map(bytes + alignment);
    if (start == 0)
        return false;
    fresh.low = align_up(start, alignment);
    fresh.high = fresh.low + bytes;
    if (huge)
        os_use_huge_pages(start, bytes + alignment, true);
    mapped_bytes += bytes;
    if (region_count < LISTED_REGIONS)
        regions[region_count++] = fresh;
    return true;
}

static struct slab *new_slab(size_t piece_bytes)
{
    struct slab *slab = (struct slab *)(empty_slabs ? empty_slabs : discarded_slabs);
    if (slab != NULL) {
        list_remove(&slab->node);
    } else if (fresh.low < fresh.high || map_fresh_slabs()) {
        slab = (struct slab *)fresh.low;
        fresh.low += SLAB_BYTES;
    } else {
        return NULL;
    }
    *slab = (struct slab){.piece_bytes = (uint32_t)piece_bytes, .unused_offset = CACHE_LINE_BYTES};
    list_push(list_for(piece_bytes), &slab->node);
    return slab;
}

static bool is_full(const struct slab *slab)
{
    return slab->free_pieces == NULL &&
           slab->unused_offset + slab->piece_bytes > SLAB_BYTES - CACHE_LINE_BYTES;
}

static void *take_piece(size_t piece_bytes)
{
    struct slab *slab = (struct slab *)*list_for(piece_bytes);
    if (slab == NULL && (slab = new_slab(piece_bytes)) == NULL)
        return NULL;
    void *piece = slab->free_pieces;
    if (piece != NULL) {
        slab->free_pieces = *(void **)piece;
    } else {
        piece = (char *)slab + slab->unused_offset;
        slab->unused_offset += slab->piece_bytes;
    }
    slab->in_use++;
    if (is_full(slab))
        list_remove(&slab->node);
    return piece;
}

void *meta_alloc(size_t bytes)
{
    if (bytes > LARGEST_PIECE)
        return os_map(bytes);
    size_t piece_bytes = meta_piece_bytes(bytes);
    lock_acquire(&lock);
    void *piece = take_piece(piece_bytes);
    lock_release(&lock);
    return piece ? memset(piece, 0, piece_bytes) : NULL;
}

static void return_piece(void *piece)
{
    struct slab *slab = (struct slab *)align_down((uintptr_t)piece, SLAB_BYTES);
    if (is_full(slab))
        list_push(list_for(slab->piece_bytes), &slab->node);
    *(void **)piece = slab->free_pieces;
    slab->free_pieces = piece;
    if (--slab->in_use == 0) {
        list_remove(&slab->node);
        list_push(&empty_slabs, &slab->node);
    }
}

void meta_free(void *piece, size_t bytes)
{
    if (piece == NULL)
        return;
    if (bytes > LARGEST_PIECE) {
        os_unmap(piece, bytes);
        return;
    }
    lock_acquire(&lock);
    return_piece(piece);
    lock_release(&lock);
}

void *meta_resize(void *piece, size_t old_bytes, size_t new_bytes)
{
    if (old_bytes > LARGEST_PIECE && new_bytes > LARGEST_PIECE)
        return os_remap(piece, old_bytes, new_bytes);
    void *resized = meta_alloc(new_bytes);
    if (resized != NULL && piece != NULL) {
        memcpy(resized, piece, min_size(old_bytes, new_bytes));
        meta_free(piece, old_bytes);
    }
    return resized;
}

void meta_trim(void)
{
    size_t kept = os_page_bytes(); /* the page that holds the slab's links */
    lock_acquire(&lock);
    for (struct list_node *slab; (slab = empty_slabs);) {
        list_remove(slab);
        list_push(&discarded_slabs, slab);
        os_discard((uintptr_t)slab + kept, excess(SLAB_BYTES, kept));
    }
    lock_release(&lock);
}

void meta_visit_regions(void (*visit)(struct range region))
{
    for (size_t i = 0; i < region_count; i++)
        visit(regions[i]);
}
