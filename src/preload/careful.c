#include "src/preload/careful.h"

#include "src/base/alloc_lock.h"
#include "src/heap/spans.h"
#include "src/preload/blocks.h"
#include "src/preload/notes.h"
#include "src/preload/survey.h"
#include "src/preload/trace.h"
#include "src/preload/verdict.h"
#include "src/record/call_stacks.h"
#include "src/record/modules.h"

static struct vector suspects; /* of struct suspect, by stack number */
static size_t dead_bytes;

/* Interpreters keep what foreign calls return as numbers, in forms of their own. */
static bool is_foreign_call_library(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return strncmp(name, "libffi", 6) == 0 || strncmp(name, "ffi_c", 5) == 0 ||
           strncmp(name, "_ctypes", 7) == 0 || strncmp(name, "_cffi", 5) == 0;
}

static bool passes_through_foreign_call(unsigned stack)
{
    size_t count;
    const struct call_frame *frames = call_stack_frames(stack, &count);
    for (size_t i = 0; i < count; i++)
        if (frames[i].module && is_foreign_call_library(module_numbered(frames[i].module)->path))
            return true;
    return false;
}

static bool open_records(void)
{
    if (!vector_reserve(&suspects, (call_stacks_count() + 1) * sizeof(struct suspect)))
        return false;
    struct suspect *all = suspects.items;
    for (unsigned stack = (unsigned)suspects.count; stack <= call_stacks_count(); stack++)
        all[stack] = (struct suspect){.trusted = stack == 0 || passes_through_foreign_call(stack)};
    suspects.count = call_stacks_count() + 1;
    VECTOR_FOR_EACH (&suspects, struct suspect, suspect) {
        suspect->dead_bytes = 0;
        suspect->leaked_now = false;
    }
    return true;
}

static struct suspect *suspect_for(struct cell cell)
{
    const struct note *note = note_of(cell);
    return &VECTOR_ITEMS(&suspects, struct suspect)[note ? note->stack : 0];
}

static void take_evidence(struct cell cell)
{
    struct note *note = note_of(cell);
    struct suspect *suspect = suspect_for(cell);
    dead_bytes += cell_bytes(cell);
    suspect->dead_bytes += cell_bytes(cell);
    if (note != NULL && note->stack != 0 && !note->looked_dead)
        note->looked_dead = suspect->leaked_now = true;
}

static void spare_unless_condemned(struct cell cell)
{
    struct suspect *suspect = suspect_for(cell);
    if (!suspect->condemned)
        suspect->held_bytes += trace_from(cell);
}

static void judge_and_reclaim(void)
{
    verdict_reach(suspects.items, suspects.count);
    VECTOR_FOR_EACH (&suspects, struct suspect, suspect)
        suspect->held_bytes = 0;
    trace_each_unmarked(spare_unless_condemned);
    if (survey_doubt() == NULL)
        trace_each_unmarked(trace_reclaim);
}

struct findings careful_scan(void)
{
    dead_bytes = 0;
    trace_begin();
    if (survey_doubt() == NULL && open_records())
        trace_each_unmarked(take_evidence);
    if (dead_bytes > 0 && call_stacks_count() > 0)
        judge_and_reclaim();
    if (dead_bytes > min_size(TOLERATED_BYTES, max_size(TOLERATED_BYTES / 2, occupied_bytes() / 4)))
        blocks_start_noting();
    return (struct findings){dead_bytes, trace_end()};
}

void careful_trust(unsigned stack)
{
    WITH_ALLOC_LOCK(VECTOR_ITEMS(&suspects, struct suspect)[stack].trusted = true);
}
