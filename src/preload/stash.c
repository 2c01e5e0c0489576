#include "src/preload/stash.h"

#include "src/preload/blocks.h"

#define STASH_BYTES (2 * MIB)

static struct cache *own_stash(void)
{
    return &this_thread->supply.caches[KIND_BLOCK][LARGE_CLASS];
}

bool stash_put(struct cell cell)
{
    struct cache *stash = own_stash();
    if (stash == no_caches || stash->taken_bytes + cell_bytes(cell) > STASH_BYTES)
        return false;
    stash->taken_bytes += cell_bytes(cell);
    cell_span(cell)->zeroed = false;
    cache_put_uncleared(stash, cell.start);
    stash->freed_room = 0;
    return true;
}

bool stash_holds(struct cell cell)
{
    return cell_bytes(cell) <= STASH_BYTES && bears_seal(cell.start);
}

static size_t bytes_of(const struct freed_cell *block)
{
    return heap.spans[((uintptr_t)block - heap.base) >> HBLK_SHIFT].object_bytes;
}

static bool serves(const struct freed_cell *block, size_t bytes)
{
    return bytes_of(block) >= bytes && bytes_of(block) - bytes < HBLK_BYTES + bytes / 8;
}

void *stash_take(size_t bytes, bool *fits)
{
    struct cache *stash = own_stash();
    struct freed_cell **link = &stash->freed, *block = *link;
    if (block == NULL)
        return NULL;
    for (; !(*fits = serves(block, bytes)) && block->next != NULL; block = *link)
        link = &block->next;
    HOLD_IN_REGISTER(block);
    *link = block->next;
    AO_compiler_barrier();
    *block = (struct freed_cell){0};
    stash->taken_bytes -= bytes_of(block);
    return block;
}
