#include "src/mark/mark.h"

#include "src/base/vector.h"
#include "src/heap/kind.h"
#include "src/mark/team.h"

#include <string.h>

/* The most of a run of marked cells that goes into one entry. */
enum { RUN_BYTES = 8 << 10 };

static struct {
    enum mark_state state;
    struct mark_plan plan;
    bool active, roots_pushed, pushing_roots;
    size_t root_bytes;
    unsigned overflows;

    struct range rescanning;
    const struct span *rescanned_whole;
    size_t next_overflowed; /* in SPANS_TO_RESCAN */

    struct {
        size_t cursor, slot;
        struct span *span;
        bool only_young; /* the others were pushed before */
    } uncollectable;
} cycle;

static struct marker *lead;
static struct vector waiting_ranges,
    stale_ranges; /* of struct range: roots, and parts of the heap */
static bool trusted;

bool mark_init(void)
{
    lead = team_init();
    return lead != NULL;
}

static void enter(struct mark_plan plan, bool only_young)
{
    cycle.plan = plan;
    cycle.state = MS_INVALID;
    cycle.active = heap.marking = true;
    cycle.roots_pushed = false;
    cycle.root_bytes = 0;
    memset(&cycle.uncollectable, 0, sizeof cycle.uncollectable);
    cycle.uncollectable.only_young = only_young;
}

void mark_begin(struct mark_plan plan)
{
    memset(&cycle, 0, sizeof cycle);
    cycle.next_overflowed = SIZE_MAX;
    stale_ranges.count = 0;
    memset(heap.sets[BLOCKS_POINTED_AT], false, heap_blocks());
    heap.colour = heap.colour == CELL_RED ? CELL_BLUE : CELL_RED;
    trusted = true;
    enter(plan, false);
}

void mark_resume(struct mark_plan plan)
{
    enter(plan, cycle.roots_pushed);
}

bool mark_rescan_later(struct range range)
{
    cycle.rescanned_whole = NULL;
    if (heap.marking)
        cycle.state = MS_INVALID;
    return VECTOR_APPEND(&stale_ranges, struct range, range.low, range.high);
}

/* Stops well short of an overflow, which only scanning should cause. */
static bool lead_can_take_more(void)
{
    return marker_room(lead) > marker_depth(lead) && marker_depth(lead) < SLICE_WORDS / 4;
}

static void work(size_t budget)
{
    for (size_t done = 0; done < budget && marker_depth(lead) > 0;) {
        done += marker_work(lead, budget - done);
        if (cycle.plan.parallel)
            team_share();
    }
}

static uintptr_t end_of_span(struct cell cell)
{
    return span_start(cell_span(cell) + cell_span(cell)->blocks);
}

/* These return where to go on. */
static uintptr_t push_if_marked_large(struct cell cell, struct range range)
{
    struct mark_entry entry = {cell.start, cell.header->descriptor};
    if (descriptor_is_length(entry.descriptor)) {
        entry.descriptor = excess(min_size(cell.start + entry.descriptor, range.high), range.low);
        entry.start = range.low;
    } else if (cycle.rescanned_whole == cell_span(cell)) {
        entry.descriptor = 0; /* for an earlier part of it */
    }
    cycle.rescanned_whole = cell_span(cell);
    if (cell_is_marked(cell) && entry.descriptor != 0)
        marker_push(lead, entry);
    return end_of_span(cell);
}

static uintptr_t push_next_marked_run(struct cell cell, struct range range)
{
    size_t bytes = cell.header->cell_bytes, descriptor = cell.header->descriptor;
    uintptr_t end = min_size(range.high, end_of_span(cell)), at = cell.start;
    const uint8_t *state = cell.state, colour = heap.colour;
    for (; at < end && AO_char_load(state) != colour; state++)
        at += bytes;
    uintptr_t start = at;
    /* Neighbours that are scanned whole can be scanned as one. */
    uintptr_t limit = min_size(end, start + (descriptor == bytes ? RUN_BYTES : 1));
    for (; at < limit && AO_char_load(state) == colour; state++)
        at += bytes;
    if (at > start)
        marker_push(lead,
                    (struct mark_entry){start, descriptor == bytes ? at - start : descriptor});
    return min_size(at, end_of_span(cell));
}

static bool take_stale_range(void)
{
    if (stale_ranges.count > 0) {
        cycle.rescanning = VECTOR_ITEMS(&stale_ranges, struct range)[--stale_ranges.count];
        return true;
    }
    struct span *span = span_next_in(SPANS_TO_RESCAN, &cycle.next_overflowed);
    cycle.rescanned_whole = NULL;
    if (span == NULL) {
        cycle.rescanning = (struct range){0}; /* this is static data, and so a root */
        cycle.next_overflowed = SIZE_MAX;
        return false;
    }
    span_put_in(SPANS_TO_RESCAN, span, false);
    AO_nop_full(); /* a helper's overflow now either flags it again or shows in its states */
    cycle.rescanning = (struct range){span_start(span), span_start(span + span->blocks)};
    return true;
}

/* These push a little, and return false when there is nothing more. */
static bool push_stale(void)
{
    struct range *range = &cycle.rescanning;
    struct cell cell;
    if (range->low >= range->high)
        return take_stale_range();
    if (!cell_find(range->low, &cell) || cell.header->descriptor == 0)
        range->low = align_up(range->low + 1, HBLK_BYTES);
    else if (cell.header->cell_bytes == 0)
        range->low = push_if_marked_large(cell, *range);
    else
        range->low = push_next_marked_run(cell, *range);
    return true;
}

static bool push_uncollectable(void)
{
    struct span *span = cycle.uncollectable.span;
    if (span == NULL || cycle.uncollectable.slot == span->cells) {
        span = span_next_in(SPANS_UNCOLLECTABLE, &cycle.uncollectable.cursor);
        bool skip = span && cycle.uncollectable.only_young && !span_is_in(SPANS_YOUNG, span);
        cycle.uncollectable.span = skip ? NULL : span;
        cycle.uncollectable.slot = 0;
        return span != NULL;
    }
    struct cell cell = span_cell(span, cycle.uncollectable.slot++);
    if (AO_char_load(cell.state) == CELL_FREE || cell_is_marked(cell))
        return true;
    cell_set_state(cell, heap.colour);
    if (cell.header->descriptor != 0)
        marker_push(lead, (struct mark_entry){cell.start, cell.header->descriptor});
    return true;
}

/* Spends the budget on scanning if there is any to do, or else on pushing. */
static bool push_some(bool (*push)(void), size_t budget)
{
    const size_t words_for_each_push = 8;
    if (marker_depth(lead) > 0) {
        work(budget);
        return true;
    }
    for (; budget > 0 && lead_can_take_more(); budget = excess(budget, words_for_each_push))
        if (!push())
            return false;
    return true;
}

static void push_waiting_ranges(void)
{
    while (waiting_ranges.count > 0 && lead_can_take_more()) {
        struct range range = VECTOR_ITEMS(&waiting_ranges, struct range)[--waiting_ranges.count];
        marker_push(lead, (struct mark_entry){range.low, range.high - range.low});
    }
}

/* False once no marker has anything left. */
static bool drain_some(size_t budget)
{
    if (marker_depth(lead) == 0)
        push_waiting_ranges();
    if (marker_depth(lead) == 0 && !(cycle.plan.parallel && team_find_work()))
        return false;
    work(budget);
    return true;
}

static void recover_from_overflow(struct marker *marker)
{
    if (!marker->overflowed)
        return;
    marker->overflowed = false;
    marker_grow(marker);
    cycle.state = MS_INVALID;
    cycle.next_overflowed = 0;
}

static void push_roots_once(void)
{
    if (cycle.roots_pushed)
        return;
    cycle.roots_pushed = true;
    cycle.pushing_roots = true;
    if (cycle.plan.push_roots != NULL)
        cycle.plan.push_roots();
    cycle.pushing_roots = false;
}

bool GC_mark_some(size_t budget)
{
    switch (cycle.state) {
    case MS_INVALID:
        if (!push_some(push_stale, budget))
            cycle.state = MS_PUSH_UNCOLLECTABLE;
        break;
    case MS_PUSH_UNCOLLECTABLE:
        if (!push_some(push_uncollectable, budget)) {
            push_roots_once();
            cycle.state = MS_ROOTS_PUSHED;
        }
        break;
    case MS_ROOTS_PUSHED:
        if (!drain_some(budget)) {
            cycle.state = MS_NONE;
            team_for_each_marker(recover_from_overflow);
            cycle.overflows += cycle.state == MS_INVALID;
        }
        break;
    case MS_NONE:
        break;
    }
    return cycle.state == MS_NONE;
}

void mark_until_done(void)
{
    while (!GC_mark_some(SIZE_MAX))
        continue;
}

void mark_end(void)
{
    if (cycle.state != MS_NONE) {
        team_abandon();
        team_for_each_marker(recover_from_overflow);
        memset(heap.sets[SPANS_TO_RESCAN], false, heap_blocks());
        waiting_ranges.count = 0;
        trusted = false;
    }
    cycle.state = MS_NONE;
    cycle.active = heap.marking = false;
    team_for_each_marker(marker_shrink);
}

enum mark_state mark_state(void)
{
    return cycle.state;
}

bool mark_is_active(void)
{
    return cycle.active;
}

void mark_set_active(bool active)
{
    cycle.active = active;
}

bool marks_are_trusted(void)
{
    return trusted;
}

void mark_distrust(void)
{
    trusted = false;
}

bool mark_is_stepwise(void)
{
    return cycle.plan.stepwise;
}

size_t mark_root_bytes(void)
{
    return cycle.root_bytes;
}

unsigned mark_overflows(void)
{
    return cycle.overflows;
}

static void note_new_work(void)
{
    if (cycle.state == MS_NONE)
        cycle.state = MS_ROOTS_PUSHED;
}

/* Trims the range to whole words; false if none is left. */
static bool accept_roots(struct range *range, enum pointer_rule rule)
{
    *range = (struct range){align_up(range->low, WORD_BYTES), align_down(range->high, WORD_BYTES)};
    if (range->low >= range->high)
        return false;
    if (unlikely(cycle.plan.observe_roots != NULL))
        cycle.plan.observe_roots(*range, rule);
    if (cycle.pushing_roots)
        cycle.root_bytes += range->high - range->low;
    note_new_work();
    return true;
}

void mark_range_later(struct range range)
{
    if (accept_roots(&range, AS_IN_HEAP) &&
        (cycle.plan.stepwise ||
         !VECTOR_APPEND(&waiting_ranges, struct range, range.low, range.high)))
        marker_scan(lead, range, AS_IN_HEAP);
}

void mark_range_now(struct range range, enum pointer_rule rule)
{
    if (accept_roots(&range, rule))
        marker_scan(lead, range, rule);
}

void mark_root(const void *pointer)
{
    if (!address_survives((uintptr_t)pointer) ||
        (unlikely(cycle.plan.observe_roots != NULL) && heap_covers((uintptr_t)pointer)))
        mark_range_now((struct range){(uintptr_t)&pointer, (uintptr_t)(&pointer + 1)},
                       ANY_INTERIOR);
}

void mark_children(struct cell cell, bool ignore_self)
{
    uint8_t state = AO_char_load(cell.state);
    uintptr_t descriptor = cell.header->descriptor;
    if (ignore_self)
        cell_set_state(cell, heap.colour);
    if (descriptor_is_length(descriptor))
        marker_scan(lead, (struct range){cell.start, cell.start + descriptor}, AS_IN_HEAP);
    else
        descriptor_trace(&lead->tracer, cell.start, descriptor);
    if (ignore_self)
        cell_set_state(cell, state);
    if (marker_depth(lead) > 0 || lead->overflowed)
        note_new_work();
}

void mark_limit_stacks(size_t entries)
{
    marker_set_cap(entries);
    team_for_each_marker(marker_shrink);
}
