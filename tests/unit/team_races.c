/* team_races.c - real markers steal work, sleep, give up, leave and join, for ThreadSanitizer to
 * watch.  See races.sh.
 *
 * Between collections the lead changes the graph and the markers with plain writes, so any helper
 * that is not ordered after the start of marking and before its end shows as a race.
 */
#include "platform/memory.h"
#include "platform/process.h"
#include "tests/unit/random_graph.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

enum { NODES = 4000, ROUNDS = 12, MOST_ROUNDS = 1000 };

/* The heap's usual place is inside the sanitizer's shadow; the lowest 512 GiB are not. */
uintptr_t __wrap_os_suggest_heap_base(unsigned attempt)
{
    return (uintptr_t)(256 + attempt) << 30;
}

/* The sanitizer does not see mremap, and would take the reuse of an address for a race. */
void *__wrap_os_remap(void *start, size_t old_bytes, size_t new_bytes)
{
    void *moved = os_map(new_bytes);
    if (moved != NULL) {
        memcpy(moved, start, min_size(old_bytes, new_bytes));
        os_unmap(start, old_bytes);
    }
    return moved;
}

/* Goes on until helpers have had a part in enough rounds. */
static void run_rounds(unsigned helpers, uint64_t idle_nanoseconds, size_t stack_entries)
{
    mark_limit_stacks(stack_entries);
    for (int round = 0, shared_rounds = 0; shared_rounds < ROUNDS; round++) {
        if (round == MOST_ROUNDS)
            errx(EXIT_FAILURE, "helpers took part in only %d of %d rounds", shared_rounds, round);
        graph_change(NODES);
        start_helpers(helpers, idle_nanoseconds);
        if (round % 3 == 2)
            graph_give_up_marking(random_below(100));
        AO_t traced_before = AO_load(&graph.traced_by_helpers);
        struct verdict verdict = graph_collect();
        if (verdict.lost > 0 || verdict.retained > 0 || verdict.kept == 0)
            errx(EXIT_FAILURE, "%u helpers kept %zu objects, lost %zu and retained %zu", helpers,
                 verdict.kept, verdict.lost, verdict.retained);
        shared_rounds += AO_load(&graph.traced_by_helpers) != traced_before;
    }
}

int main(void)
{
    graph_start(1);
    run_rounds(3, MILLISECOND, SIZE_MAX);
    run_rounds(2, FOREVER, SIZE_MAX);
    run_rounds(7, FOREVER, SIZE_MAX);
    run_rounds(7, FOREVER, 16);
    return EXIT_SUCCESS;
}
