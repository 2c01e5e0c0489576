#include "src/preload/guard.h"

#include "platform/memory.h"
#include "src/base/alloc_lock.h"
#include "src/preload/survey.h"
#include "src/preload/wide.h"
#include "src/runtime/thread.h"

#define LEAST_BUDGET (6 * MIB)
#define REPORT_BYTES (64 * KIB)
#define DISCARD_BYTES (64 * KIB) /* from this size a block's pages are given back, not written */

static FAST_THREAD_LOCAL size_t unreported;
static volatile AO_t newly_held, budget = LEAST_BUDGET;

NOINLINE static void report(void)
{
    size_t bytes = unreported;
    unreported = 0;
    if (AO_fetch_and_add(&newly_held, bytes) + bytes < AO_load(&budget))
        return;
    alloc_lock_acquire();
    if (AO_load(&newly_held) >= AO_load(&budget) && thread_attach() != NULL) {
        AO_store(&budget, 2 * AO_load(&budget)); /* unless the scan is made */
        scan_now();
    }
    alloc_lock_release();
}

void guard_hold(struct cell cell)
{
    size_t bytes = cell_bytes(cell);
    if (likely(bytes < DISCARD_BYTES))
        clear_granules(cell.start, bytes);
    else if (os_discard(cell.start, align_down(bytes, HBLK_BYTES)))
        clear_granules(cell.start + align_down(bytes, HBLK_BYTES), bytes % HBLK_BYTES);
    unreported += bytes < DISCARD_BYTES ? bytes : bytes / 64;
    AO_char_store_release(cell.state, CELL_HELD);
    if (unlikely(unreported >= REPORT_BYTES))
        report();
}

static inline void pin_if_held(uintptr_t word, void *unused)
{
    (void)unused;
    struct cell cell;
    if (cell_find(word, &cell) && unlikely(*cell.state == CELL_HELD))
        *cell.state = CELL_POINTED_AT;
}

static void search(struct range bytes, uintptr_t source, void *context)
{
    (void)source, (void)context;
    wide_search(bytes, pin_if_held, NULL);
}

/* Searches the runs of live cells among 64, and returns their bytes. */
static size_t search_live_cells(const struct span *span, size_t first)
{
    uint64_t live = cpu_match_bytes(span_header(span)->states + first, CELL_NEW);
    size_t bytes = span->object_bytes, searched = count_bits(live) * bytes;
    uintptr_t start = span_start(span) + first * bytes;
    while (live != 0) {
        struct range run = cells_take_run(&live, start, bytes);
        if (survey_is_needed_for(run))
            survey_heap_part(run, search, NULL);
        else
            search(run, 0, NULL);
    }
    return searched;
}

static size_t search_heap(void)
{
    size_t searched = 0;
    FOR_EACH_SPAN (SPANS_IN_USE, span)
        for (size_t first = 0; first < span->cells; first += 64)
            searched += search_live_cells(span, first);
    return searched;
}

static void settle(const struct span *span, bool release, struct findings *findings)
{
    uint8_t *states = span_header(span)->states;
    size_t pinned = 0, released = 0;
    for (size_t first = 0; first < span->cells; first += 64) {
        uint64_t held = release ? cpu_match_bytes(states + first, CELL_HELD) : 0;
        released += count_bits(held);
        FOR_EACH_BIT (bit, held)
            states[first + bit] = CELL_FREE;
        FOR_EACH_BIT (bit, cpu_match_bytes(states + first, CELL_POINTED_AT)) {
            states[first + bit] = CELL_HELD;
            pinned++;
        }
    }
    if (released > 0)
        span_put_in(SPANS_FREED_IN, span, true);
    findings->unreachable += (pinned + released) * span->object_bytes;
    findings->reclaimed += released * span->object_bytes;
}

struct findings guard_scan(void)
{
    struct findings findings = {0};
    survey_roots(search);
    size_t searched = search_heap() + survey_root_bytes();
    FOR_EACH_SPAN (SPANS_IN_USE, span)
        settle(span, survey_doubt() == NULL, &findings);
    if (survey_doubt() == NULL) {
        AO_store(&budget, LEAST_BUDGET + searched / 4);
        AO_store(&newly_held, 0);
    }
    return findings;
}
