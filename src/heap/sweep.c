#include "src/heap/sweep.h"

#include "src/heap/kind.h"

#include <string.h>

typedef uint8_t lanes __attribute__((vector_size(16), may_alias));

static size_t cursor = SIZE_MAX;
static size_t reclaimed_bytes;
static struct {
    size_t bytes, surviving_bytes;
} first_swept;                    /* in this sweep, of the spans that had never been */
static volatile AO_t freed_bytes; /* only a hint, so unordered */

/* Each lane counts at most 64 cells. */
static size_t sum_of(lanes counts)
{
    uint64_t halves[2];
    memcpy(halves, &counts, sizeof halves);
    uint64_t bytes = halves[0] + halves[1], even = 0x00ff00ff00ff00ff;
    return ((bytes & even) + (bytes >> 8 & even)) * 0x0001000100010001 >> 48;
}

/* A cell freed by hand at this very moment may be written back as marked, and wait one more
 * collection.  That would be for ever for an uncollectable one, but those need only counting. */
static size_t free_unmarked(const struct span *span)
{
    lanes *states = (void *)span_header(span)->states, counts = {0};
    uint8_t colour = heap.colour;
    for (size_t i = 0, cells = span->cells; i * sizeof *states < cells; i++) {
        lanes marked = (lanes)(states[i] == colour);
        states[i] &= marked;
        counts -= marked;
    }
    AO_nop_read(); /* pairs with sweep_free_cell() */
    return sum_of(counts);
}

static size_t count_used(const struct span *span)
{
    const lanes *states = (void *)span_header(span)->states;
    lanes counts = {0};
    for (size_t i = 0; i * sizeof *states < span->cells; i++)
        counts -= (lanes)(states[i] != CELL_FREE);
    AO_nop_read(); /* pairs with sweep_free_cell() */
    return sum_of(counts);
}

static bool is_owned(const struct span *span)
{
    /* Pairs with the owner letting go, so that its last allocations are counted. */
    return AO_char_load_acquire(&span->status) == SPAN_OWNED;
}

void sweep_begin(enum span_set set)
{
    memcpy(heap.sets[SPANS_UNSWEPT], heap.sets[set], heap_blocks());
    memset(heap.sets[SPANS_YOUNG], false, heap_blocks());
    cursor = first_swept.bytes = first_swept.surviving_bytes = 0;
}

void sweep_span(struct span *span)
{
    if (!span_is_in(SPANS_UNSWEPT, span))
        return;
    bool owned = is_owned(span);
    bool uncollectable = kind_is_uncollectable(span_header(span)->kind);
    size_t used = uncollectable ? count_used(span) : free_unmarked(span);
    if (!span->has_old && !owned) {
        first_swept.bytes += span->used * span->object_bytes;
        first_swept.surviving_bytes += used * span->object_bytes;
    }
    span->has_old = true;
    span_put_in(SPANS_UNSWEPT, span, false);
    if (owned) {
        span_put_in(SPANS_YOUNG, span, true);
        return;
    }
    reclaimed_bytes += excess(span->used, used) * span->object_bytes;
    span_file(span, used);
}

bool sweep_some(size_t spans)
{
    for (; spans > 0; spans--) {
        struct span *span = span_next_in(SPANS_UNSWEPT, &cursor);
        if (span == NULL) {
            cursor = SIZE_MAX;
            break;
        }
        sweep_span(span);
    }
    return cursor == SIZE_MAX;
}

size_t sweep_reclaimed_bytes(void)
{
    return reclaimed_bytes;
}

size_t sweep_estimate_survivors(size_t allocated)
{
    if (first_swept.bytes <= allocated / 8)
        return 0;
    return (size_t)((double)allocated * (double)first_swept.surviving_bytes /
                    (double)first_swept.bytes);
}

void sweep_unmark_all(void)
{
    FOR_EACH_SPAN (SPANS_IN_USE, span) {
        lanes *states = (void *)span_header(span)->states;
        for (size_t i = 0; i * sizeof *states < span->cells; i++)
            states[i] = (lanes)(states[i] != CELL_FREE) & CELL_NEW;
    }
}

void sweep_note_freed(size_t bytes)
{
    AO_fetch_and_add(&freed_bytes, bytes);
}

void sweep_recount(struct span *span)
{
    if (!heap.marking && !span_is_in(SPANS_UNSWEPT, span))
        span_file(span, count_used(span));
}

size_t sweep_ungathered_bytes(void)
{
    return AO_load(&freed_bytes);
}

void sweep_gather_freed(void)
{
    if (heap.marking || AO_load(&freed_bytes) < max_size(4 * HBLK_BYTES, pool_usage.in_use / 64))
        return;
    AO_store(&freed_bytes, 0);
    FOR_EACH_SPAN (SPANS_FREED_IN, span) {
        bool in_use = span_is_in(SPANS_IN_USE, span);
        if (in_use && is_owned(span))
            continue;
        span_put_in(SPANS_FREED_IN, span, false);
        if (in_use)
            sweep_recount(span);
    }
}

static struct span *swept_listed_span(unsigned kind, unsigned size_class)
{
    struct span *span;
    while ((span = span_densest(kind, size_class)) && span_is_in(SPANS_UNSWEPT, span))
        sweep_span(span);
    return span;
}

struct span *sweep_find_span(unsigned kind, unsigned size_class, enum pool_reach reach)
{
    struct span *span = swept_listed_span(kind, size_class);
    return span ? span : span_create(kind, size_class, reach);
}
