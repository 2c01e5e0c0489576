#include "src/collect/pacer.h"

#define LEAST_BUDGET_NEAR_LIMIT (256 * KIB)

/* Each thread that runs makes a stop longer, and the time until the next one shorter. */
size_t pacer_floor(size_t busy_cpus)
{
    return max_size(PACER_LEAST_BUDGET, busy_cpus * MIB);
}

/* libgc's documented estimate of a collection's work, so that its divisor keeps its meaning. */
static size_t budget_for_work(struct pacer_input input)
{
    size_t work = 2 * input.live_with_pointers + input.live_pointer_free + input.roots;
    size_t least = pacer_floor(input.busy_cpus) -
                   min_size(input.awaiting_finalizers, PACER_LEAST_BUDGET - MIB);
    return least + work / max_size(input.divisor, 1);
}

/* Memory that was needed a moment ago is free to use, but a spike must not linger.  New memory
 * costs page faults, and may be for a spike itself, so a higher goal is approached in steps. */
static size_t budget_from_recent_peak(size_t budget, size_t live, size_t previous_goal)
{
    size_t spare = excess(previous_goal, live + budget);
    size_t growth = previous_goal ? excess(live + budget, previous_goal) : 0;
    size_t deferred = min_size(growth / 2, excess(budget, 4 * PACER_LEAST_BUDGET) / 3);
    return budget + min_size(spare - spare / 8, budget) - deferred;
}

/* Where survivors pin spans of sizes that go out of use, each budget adds its size to the heap. */
static size_t budget_beside_stranded(size_t budget, size_t stranded)
{
    return budget - min_size(excess(stranded, budget + budget / 2) / 2, budget / 2);
}

/* Live data may pass a limit that is only advice, and must not then cost a collection a page. */
static size_t budget_under_limit(size_t live, size_t limit)
{
    size_t room = excess(limit, live);
    return max_size(room - room / 8, max_size(live / 32, LEAST_BUDGET_NEAR_LIMIT));
}

struct pacer_plan pacer_plan(struct pacer_input input)
{
    size_t live = input.live_with_pointers + input.live_pointer_free;
    size_t budget = budget_from_recent_peak(budget_for_work(input), live, input.previous_goal);
    budget = budget_beside_stranded(budget, input.stranded);
    budget = max_size(budget, max_size(input.least_budget, excess(input.promised_heap, live)));
    budget = min_size(budget, budget_under_limit(live, input.limit));
    return (struct pacer_plan){budget, live + budget};
}
