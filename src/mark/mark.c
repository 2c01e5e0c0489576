#include "src/mark/mark.h"

#include "src/base/vector.h"
#include "src/mark/team.h"

#include <string.h>

/* A place in a walk over the cells of a set of spans. */
struct walk {
    size_t cursor, slot;
    struct span *span;
};

static struct {
    enum mark_state state;
    struct mark_plan plan;
    bool active, roots_pushed;
    struct walk rescan, uncollectable;
    size_t root_bytes;
    unsigned overflows;
} cycle;

static struct marker *lead;
static struct vector waiting_ranges; /* of struct range */

bool mark_init(void)
{
    lead = team_init();
    return lead != NULL;
}

void mark_begin(struct mark_plan plan)
{
    memset(&cycle, 0, sizeof cycle);
    cycle.plan = plan;
    cycle.active = true;
    cycle.state = MS_INVALID;
    memset(heap.sets[BLOCKS_POINTED_AT], false, heap_blocks());
    heap.colour = heap.colour == CELL_RED ? CELL_BLUE : CELL_RED;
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

static bool mark_if_allocated(struct cell cell)
{
    if (AO_char_load(cell.state) == CELL_FREE || cell_is_marked(cell))
        return false;
    cell_set_state(cell, heap.colour);
    return true;
}

static bool advance_to_next_span(struct walk *walk, enum span_set set)
{
    walk->span = span_next_in(set, &walk->cursor);
    walk->slot = 0;
    if (walk->span != NULL && set == SPANS_TO_RESCAN) {
        span_put_in(set, walk->span, false);
        AO_nop_full(); /* a helper's overflow now either flags it again or shows in its states */
    }
    return walk->span != NULL;
}

/* Does a budget of scanning, or else of pushing the chosen cells.  False at the end of the set. */
static bool walk_some(struct walk *walk, enum span_set set, bool (*choose)(struct cell),
                      size_t budget)
{
    if (marker_depth(lead) > 0) {
        work(budget);
        return true;
    }
    for (; budget > 0 && lead_can_take_more(); budget--) {
        if ((walk->span == NULL || walk->slot == walk->span->cells) &&
            !advance_to_next_span(walk, set))
            return false;
        struct cell cell = span_cell(walk->span, walk->slot++);
        if (choose(cell) && cell.header->descriptor != 0)
            marker_push(lead, (struct mark_entry){cell.start, cell.header->descriptor});
    }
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
}

static void push_roots_once(void)
{
    if (cycle.roots_pushed)
        return;
    cycle.roots_pushed = true;
    cycle.plan.push_roots();
}

bool GC_mark_some(size_t budget)
{
    switch (cycle.state) {
    case MS_INVALID:
        if (!walk_some(&cycle.rescan, SPANS_TO_RESCAN, cell_is_marked, budget))
            cycle.state = MS_PUSH_UNCOLLECTABLE;
        break;
    case MS_PUSH_UNCOLLECTABLE:
        if (!walk_some(&cycle.uncollectable, SPANS_UNCOLLECTABLE, mark_if_allocated, budget)) {
            push_roots_once();
            cycle.state = MS_ROOTS_PUSHED;
        }
        break;
    case MS_ROOTS_PUSHED:
        if (!drain_some(budget)) {
            cycle.state = MS_NONE;
            team_for_each_marker(recover_from_overflow);
            cycle.overflows += cycle.state == MS_INVALID;
            cycle.rescan = (struct walk){0};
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
    }
    cycle.state = MS_NONE;
    cycle.active = false;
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
    if (cycle.state == MS_PUSH_UNCOLLECTABLE)
        cycle.root_bytes += range->high - range->low;
    note_new_work();
    return true;
}

void mark_range_later(struct range range)
{
    if (accept_roots(&range, AS_IN_HEAP) &&
        !VECTOR_APPEND(&waiting_ranges, struct range, range.low, range.high))
        marker_scan(lead, range, AS_IN_HEAP);
}

void mark_range_now(struct range range, enum pointer_rule rule)
{
    if (accept_roots(&range, rule))
        marker_scan(lead, range, rule);
}

void mark_root(const void *pointer)
{
    if (heap_covers((uintptr_t)pointer))
        mark_range_now((struct range){(uintptr_t)&pointer, (uintptr_t)(&pointer + 1)},
                       ANY_INTERIOR);
}

void mark_children(struct cell cell, bool ignore_self)
{
    uint8_t state = AO_char_load(cell.state);
    if (cell.header->descriptor == 0)
        return;
    note_new_work();
    if (ignore_self)
        cell_set_state(cell, heap.colour);
    descriptor_trace(&lead->tracer, cell.start, cell.header->descriptor);
    if (ignore_self)
        cell_set_state(cell, state);
}

void mark_limit_stacks(size_t entries)
{
    marker_set_cap(entries);
    team_for_each_marker(marker_shrink);
}
