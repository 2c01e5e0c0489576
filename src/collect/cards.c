#include "src/collect/cards.h"

#include "platform/dirty.h"
#include "src/heap/kind.h"
#include "src/heap/pool.h"
#include "src/mark/mark.h"

/* Neighbours are joined, so that each takes one call. */
struct walk {
    struct card_pass *pass;
    struct range to_protect, to_rescan;
    bool failed;
};

static bool some_are_protected;

static struct range blocks_between(size_t first, size_t end)
{
    return (struct range){heap.base + (first << HBLK_SHIFT), heap.base + (end << HBLK_SHIFT)};
}

bool cards_prepare(void)
{
    /* An empty heap has nothing to try it on. */
    return pool_reserve(1) && os_dirty_prepare(blocks_between(0, heap_blocks()));
}

static void protect(struct walk *walk, struct range range)
{
    os_dirty_protect(range);
    some_are_protected = true;
    if (walk->pass->observe_protected != NULL)
        walk->pass->observe_protected(range);
}

static void rescan(struct walk *walk, struct range range)
{
    walk->failed |= !mark_rescan_later(range);
}

/* An empty range only flushes. */
static void join(struct walk *walk, struct range *pending, struct range next,
                 void (*flush)(struct walk *, struct range))
{
    if (pending->high == next.low) {
        pending->high = next.high;
        return;
    }
    if (pending->low < pending->high)
        flush(walk, *pending);
    *pending = next;
}

static bool should_protect(enum card_protection protection, const struct span *span)
{
    if (protection == PROTECT_OLD)
        return !span_is_in(SPANS_YOUNG, span);
    return protection == PROTECT_ALL && AO_char_load(&span->status) != SPAN_OWNED;
}

static void visit_dirty(struct range dirty, void *context)
{
    struct walk *walk = context;
    for (uintptr_t at = dirty.low, end; at < dirty.high; at = end) {
        const struct hblk *header = &heap.headers[(at - heap.base) >> HBLK_SHIFT];
        end = align_down(at, HBLK_BYTES) + HBLK_BYTES;
        if (header->descriptor == 0)
            continue;
        const struct span *span = &heap.spans[header->first_block];
        end = min_size(span_start(span + span->blocks), dirty.high);
        if (!span->has_old && walk->pass->protection == PROTECT_OLD)
            continue; /* a minor collection finds nothing marked there */
        walk->pass->dirty_bytes += end - at;
        if (should_protect(walk->pass->protection, span))
            join(walk, &walk->to_protect, (struct range){at, end}, protect);
        if (walk->pass->rescan)
            join(walk, &walk->to_rescan, (struct range){at, end}, rescan);
    }
}

size_t cards_next_boundary(size_t block)
{
    if (block >= heap_blocks())
        return heap_blocks();
    const struct hblk *header = &heap.headers[block];
    bool whole = !descriptor_is_length(header->descriptor);
    return whole ? header->first_block + heap.spans[header->first_block].blocks : block;
}

bool cards_clean(struct card_pass *pass, size_t first, size_t end)
{
    struct walk walk = {.pass = pass};
    bool complete = os_dirty_visit(blocks_between(first, end), visit_dirty, &walk);
    join(&walk, &walk.to_protect, (struct range){1, 1}, protect);
    join(&walk, &walk.to_rescan, (struct range){1, 1}, rescan);
    return complete && !walk.failed;
}

bool cards_rescan_opaque(void)
{
    FOR_EACH_SPAN (SPANS_OPAQUE, span)
        if (!mark_rescan_later((struct range){span_start(span), span_start(span + span->blocks)}))
            return false;
    return true;
}

void cards_stop_tracking(void)
{
    if (some_are_protected && cards_prepare())
        os_dirty_unprotect(blocks_between(0, heap_blocks()));
    some_are_protected = false;
}
