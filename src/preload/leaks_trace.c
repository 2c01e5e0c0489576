#include "src/preload/leaks_trace.h"

#include "platform/roots.h"
#include "src/base/meta.h"
#include "src/mark/mark.h"
#include "src/preload/notes.h"
#include "src/preload/setup.h"
#include "src/preload/survey.h"
#include "src/preload/trace.h"
#include "src/record/paths.h"
#include "src/record/recording.h"

bool tracing_strictly;

static uintptr_t own_sp;

static bool points_into_block(uintptr_t word, struct cell *cell)
{
    if (!cell_find_allocated(word, cell))
        return false;
    size_t offset = word - cell->start;
    if (likely(offset == 0))
        return true;
    /* An empty array from C++'s new is only its count, and is held by its end. */
    size_t bytes = requested_bytes(*cell);
    return offset < bytes || (offset == WORD_BYTES && bytes == WORD_BYTES &&
                              !survey_is_needed_for((struct range){cell->start, word}) &&
                              *(const any_word *)cell->start == 0);
}

ALWAYS_INLINE uintptr_t word_at(uintptr_t address)
{
    uintptr_t word;
    memcpy(&word, (const void *)address, sizeof word);
    return word;
}

/* The context is a tracer; or for roots, NULL. */
static void search_words(struct range copy, uintptr_t source, void *context)
{
    struct tracer *tracer = context;
    uintptr_t at = copy.low + (align_up(source, WORD_BYTES) - source);
    for (; at + WORD_BYTES <= copy.high; at += WORD_BYTES) {
        struct cell cell;
        if (!points_into_block(word_at(at), &cell))
            continue;
        if (tracer != NULL) {
            tracer->visit(tracer, cell.start);
            continue;
        }
        mark_root((const void *)cell.start);
        if (recording_is_on)
            paths_add_root(source ? source + (at - copy.low) : 0, cell.start);
    }
}

static struct range used_words(struct cell cell)
{
    /* In the other modes, malloc_usable_size offers the program the whole cell. */
    size_t bytes = preload.mode == MODE_LEAKS ? requested_bytes(cell) : cell_bytes(cell);
    return (struct range){cell.start, cell.start + align_down(bytes, WORD_BYTES)};
}

void strict_search_block(struct cell cell, struct tracer *tracer)
{
    struct range rest = {cell.start, cell.start + cell_bytes(cell)};
    if (unlikely(survey_is_needed_for(rest))) {
        survey_heap_part(used_words(cell), search_words, tracer);
        return;
    }
    /* Many blocks hold no pointer, and then their notes need not be fetched. */
    while (rest.low < rest.high && !heap_covers(word_at(rest.low)))
        rest.low += WORD_BYTES;
    if (rest.low < rest.high)
        search_words((struct range){rest.low, used_words(cell).high}, rest.low, tracer);
}

static void search_roots(struct range copy, uintptr_t source, void *unused)
{
    (void)unused;
    search_words(copy, source, NULL);
}

static void leave_out_dead_frames(const struct thread *thread)
{
    uintptr_t sp = thread == this_thread ? own_sp : thread->os.sp;
    struct range stack = os_stack_of(thread->os.id, sp);
    /* A thread that has switched stacks may have live frames anywhere on its own. */
    if (range_holds(stack, sp) && !os_find_stack_switch((struct range){sp, stack.high}, sp).found)
        survey_leave_out((struct range){os_stack_of(thread->os.id, 0).low, sp});
}

static void leave_out_if_ended(const struct os_descriptor *descriptor)
{
    const struct thread *thread = descriptor->tid > 0 ? thread_find(descriptor->tid) : NULL;
    bool is_ours = thread != NULL && thread->role == ROLE_HELPER;
    if (descriptor->tid > 0 && !descriptor->is_spare && !is_ours)
        return;
    struct range stack = os_stack_of(descriptor->id, 0);
    /* The main thread's stack lies elsewhere, and has the environment in it. */
    if (stack.high > descriptor->record.low)
        return;
    /* Until the thread is joined, its record has its result. */
    struct range record = descriptor->record;
    survey_leave_out((struct range){stack.low, descriptor->is_spare ? record.high : record.low});
    mark_root((const void *)descriptor->tls_table);
}

void strict_trace_begin(const struct os_exit_call *exit_call)
{
    tracing_strictly = true;
    mark_begin((struct mark_plan){0});
    /* The frames inside exit lie over dead ones, and have gaps in which those show. */
    own_sp = exit_call->sp ? exit_call->sp : this_thread->os.sp;
    FOR_EACH_THREAD (thread) {
        supply_mark_held_cells(&thread->supply);
        if (thread_holds_roots(thread))
            leave_out_dead_frames(thread);
    }
    meta_visit_regions(survey_leave_out);
    os_visit_descriptors(leave_out_if_ended);
    const uintptr_t *registers = exit_call->registers;
    search_words(
        (struct range){(uintptr_t)registers, (uintptr_t)(registers + OS_PRESERVED_REGISTERS)},
        own_sp, NULL);
    survey_roots(search_roots);
    mark_until_done();
}

void strict_trace_end(void)
{
    paths_forget_roots();
    trace_end();
    tracing_strictly = false;
}
