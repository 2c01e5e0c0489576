#include "src/preload/trace.h"

#include "src/heap/sweep.h"
#include "src/mark/mark.h"
#include "src/preload/leaks_trace.h"
#include "src/preload/notes.h"
#include "src/preload/survey.h"
#include "src/preload/wide.h"
#include "src/runtime/thread.h"

static size_t traced_bytes, reclaimed_bytes;

static inline void visit_candidate(uintptr_t word, void *context)
{
    struct tracer *tracer = context;
    tracer->visit(tracer, word);
}

static void search_block(struct range bytes, uintptr_t source, void *tracer)
{
    (void)source;
    wide_search(bytes, visit_candidate, tracer);
}

static struct GC_ms_entry *mark_block(GC_word *block, struct GC_ms_entry *top,
                                      struct GC_ms_entry *limit, GC_word unused)
{
    (void)limit, (void)unused;
    struct cell cell;
    if (!cell_find((uintptr_t)block, &cell))
        return top;
    struct range bytes = {cell.start, cell.start + cell_bytes(cell)};
    traced_bytes += bytes.high - bytes.low;
    if (unlikely(tracing_strictly))
        strict_search_block(cell, (struct tracer *)top);
    else if (unlikely(survey_is_needed_for(bytes)))
        survey_heap_part(bytes, search_block, top);
    else
        wide_search(bytes, visit_candidate, top);
    return top;
}

uintptr_t trace_descriptor(void)
{
    return GC_MAKE_PROC(mark_proc_add(mark_block, false), 0);
}

static inline void mark_candidate(uintptr_t word, void *unused)
{
    (void)unused;
    mark_root((const void *)word);
}

static void search_roots(struct range bytes, uintptr_t source, void *unused)
{
    (void)source, (void)unused;
    wide_search(bytes, mark_candidate, NULL);
}

void trace_begin(void)
{
    reclaimed_bytes = 0;
    mark_begin((struct mark_plan){0});
    /* First, so that the stale pointers in freed blocks are not followed. */
    FOR_EACH_THREAD (thread)
        supply_mark_held_cells(&thread->supply);
    survey_roots(search_roots);
    mark_until_done();
}

size_t trace_from(struct cell cell)
{
    size_t before = traced_bytes;
    mark_root((const void *)cell.start);
    mark_until_done();
    return traced_bytes - before;
}

void trace_each_unmarked(void (*visit)(struct cell cell))
{
    FOR_EACH_SPAN (SPANS_IN_USE, span) {
        const uint8_t *states = span_header(span)->states;
        for (size_t first = 0; first < span->cells; first += 64) {
            uint64_t unmarked = cpu_match_bytes(states + first, CELL_NEW);
            FOR_EACH_BIT (bit, unmarked & low_bits(min_size(span->cells - first, 64)))
                if (states[first + bit] == CELL_NEW) /* an earlier visit may have marked it */
                    visit(span_cell(span, first + bit));
        }
    }
}

void trace_reclaim(struct cell cell)
{
    reclaimed_bytes += cell_bytes(cell);
    note_erase(cell);
    sweep_free_cell(cell);
}

size_t trace_end(void)
{
    mark_end();
    sweep_unmark_all();
    return reclaimed_bytes;
}
