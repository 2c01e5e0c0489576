/* hblk.c - place the tables below the heap, and map them as it grows.  Reserving them whole would
 * break under a limit on address space. */
#include "src/heap/hblk.h"

#include "platform/dirty.h"
#include "platform/memory.h"

#include <gc/gc_mark.h>
#include <string.h>

enum { TABLE_COUNT = 2 + SPAN_SET_COUNT, TABLE_STEP_BLOCKS = 16 << 10, MAX_ATTEMPTS = 64 };

_Static_assert(HBLK_BYTES % OS_DIRTY_GRAIN_BYTES == 0, "writes are tracked by the block");

struct side_table {
    size_t entry_bytes;
    uintptr_t start;
    size_t mapped_bytes;
};

struct hblk_map heap = {.colour = CELL_RED};
void *GC_least_plausible_heap_addr, *GC_greatest_plausible_heap_addr;

static struct side_table tables[TABLE_COUNT];

static enum os_map_result map_tables(size_t blocks)
{
    for (struct side_table *table = tables; table < tables + TABLE_COUNT; table++) {
        size_t bytes = align_up(blocks, TABLE_STEP_BLOCKS) * table->entry_bytes;
        size_t missing = excess(align_up(bytes, os_page_bytes()), table->mapped_bytes);
        if (missing == 0)
            continue;
        enum os_map_result result = os_map_at(table->start + table->mapped_bytes, missing, false);
        if (result != OS_MAPPED)
            return result;
        table->mapped_bytes += missing;
    }
    return OS_MAPPED;
}

static void place_tables_below(uintptr_t base)
{
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        if (tables[i].mapped_bytes > 0)
            os_unmap((void *)tables[i].start, tables[i].mapped_bytes);
        size_t entry_bytes = i == 0 ? sizeof *heap.headers : i == 1 ? sizeof *heap.spans : 1;
        /* The extra step keeps the tables' first entries out of one another's cache sets. */
        base -= MAX_BLOCKS * entry_bytes + 5 * os_page_bytes();
        tables[i] = (struct side_table){entry_bytes, base, 0};
    }
}

bool hblk_init(void)
{
    enum os_map_result result = OS_NO_MEMORY;
    for (unsigned attempt = 0; result != OS_MAPPED && attempt < MAX_ATTEMPTS; attempt++) {
        heap.base = os_suggest_heap_base(attempt);
        place_tables_below(heap.base);
        result = map_tables(1);
    }
    heap.headers = (struct hblk *)tables[0].start;
    heap.spans = (struct span *)tables[1].start;
    for (size_t set = 0; set < SPAN_SET_COUNT; set++)
        heap.sets[set] = (uint8_t *)tables[2 + set].start;
    GC_least_plausible_heap_addr = (void *)heap.base;
    GC_greatest_plausible_heap_addr = (void *)(heap.base + MAX_HEAP_BYTES);
    return result == OS_MAPPED;
}

bool hblk_extend(size_t blocks)
{
    /* One entry more, so that the pool can look past its last run. */
    if (blocks >= MAX_BLOCKS || map_tables(blocks + 1) != OS_MAPPED)
        return false;
    AO_store_release(&heap.extent, blocks << HBLK_SHIFT); /* pairs with cell_find() */
    return true;
}

struct span *span_next_in(enum span_set set, size_t *cursor)
{
    const uint8_t *members = heap.sets[set];
    size_t blocks = heap_blocks();
    if (*cursor >= blocks)
        return NULL;
    const uint8_t *found = members + *cursor;
    if (!*found)
        found = memchr(found, true, blocks - *cursor);
    *cursor = found ? (size_t)(found - members) + 1 : blocks;
    return found ? &heap.spans[*cursor - 1] : NULL;
}
