#include "src/heap/trim.h"

#include "platform/memory.h"
#include "src/heap/hblk.h"

static size_t cursor = SIZE_MAX;
static enum trimming trimming;

static void discard_whole_pages(uintptr_t low, uintptr_t high)
{
    low = align_up(low, os_page_bytes());
    high = align_down(high, os_page_bytes());
    if (low < high)
        os_discard(low, high - low);
}

static void trim_span(struct span *span)
{
    uintptr_t free_from = span_start(span);
    for (size_t slot = 0; slot < span->cells; slot++) {
        struct cell cell = span_cell(span, slot);
        if (AO_char_load(cell.state) == CELL_FREE)
            continue;
        discard_whole_pages(free_from, cell.start);
        free_from = cell.start + span->object_bytes;
    }
    discard_whole_pages(free_from, span_start(span + span->blocks));
    span->used_when_trimmed = span->used;
}

/* Each run of free pages costs a system call, and faults if it is used again. */
static bool is_worth_trimming(const struct span *span)
{
    size_t before = span->used_when_trimmed ? span->used_when_trimmed : span->cells;
    if (AO_char_load(&span->status) != SPAN_LISTED || span->used > span->cells / 2)
        return false;
    return trimming == TRIM_ALL ? span->used < before
                                : span->used <= before / 2 && !span->in_demand;
}

void trim_begin(enum trimming extent)
{
    trimming = extent;
    cursor = 0;
}

bool trim_some(size_t spans)
{
    for (struct span *span; spans > 0; spans--) {
        if ((span = span_next_in(SPANS_IN_USE, &cursor)) == NULL) {
            cursor = SIZE_MAX;
            break;
        }
        if (is_worth_trimming(span))
            trim_span(span);
        span->in_demand = false;
    }
    return cursor != SIZE_MAX;
}
