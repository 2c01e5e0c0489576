#include "src/collect/nursery.h"

#include "platform/process.h"

#define FAULT_TIME MICROSECOND
/* A minor collection's fixed costs leave nothing to gain on a full one quicker than this. */
#define SHORTEST_FULL_TIME (400 * MICROSECOND)

enum {
    WARM_UP_MINORS = 1, /* it scans and protects all that is old, which the next ones do not */
    LOSSES_TO_GIVE_UP = 2,
    LONGEST_WAIT = 64,
};

static size_t survivors(const struct nursery_state *state, struct nursery_sample sample)
{
    return excess(sample.live, state->live);
}

static void consider_a_trial(struct nursery_state *state, struct nursery_sample sample)
{
    /* One slow collection may only have been held up by the scheduler. */
    uint64_t steady_time =
        min_size(sample.collection_time, state->full_time ? 2 * state->full_time : FOREVER);
    /* A trial splits huge pages and causes faults, so there must be much to gain. */
    bool costly = steady_time > SHORTEST_FULL_TIME && steady_time > sample.program_time / 5;
    bool most_die_young = survivors(state, sample) < sample.allocated / 4 &&
                          sample.young_survivors < sample.allocated / 3;
    bool most_can_be_skipped = sample.always_rescanned <= sample.live / 4;
    if (state->fulls_to_wait > 0) {
        state->fulls_to_wait--;
    } else if (costly && most_die_young && most_can_be_skipped) {
        state->minors_pay = true;
        state->minors_in_trial = state->losses = 0;
        state->nursery = sample.full_budget;
    }
}

static void give_up(struct nursery_state *state)
{
    state->minors_pay = false;
    state->next_wait = (unsigned)min_size(max_size(4 * state->next_wait, 4), LONGEST_WAIT);
    state->fulls_to_wait = state->next_wait;
}

/* What was promoted uses up the budget, and so brings a full collection that much nearer. */
static void judge_minor(struct nursery_state *state, struct nursery_sample sample)
{
    double full_time_per_byte = (double)state->full_time / (double)sample.full_budget;
    uint64_t own_time = sample.collection_time + sample.page_faults * FAULT_TIME;
    double cost = (double)own_time + full_time_per_byte * (double)survivors(state, sample);
    bool won = cost < 0.9 * full_time_per_byte * (double)sample.allocated;

    /* A small nursery stays in the CPU's caches; a large one gives objects time to die. */
    if (!won || cost > (double)sample.program_time / 16)
        state->nursery = min_size(2 * state->nursery, sample.full_budget);
    else if (cost < (double)sample.program_time / 48)
        state->nursery = sample.allocated / 2;

    bool warming_up = ++state->minors_in_trial <= WARM_UP_MINORS;
    bool hopeless = survivors(state, sample) > sample.full_budget / 2;
    state->losses = won || warming_up ? 0 : state->losses + 1;
    if (hopeless || state->losses >= LOSSES_TO_GIVE_UP)
        give_up(state);
    else if (state->minors_in_trial > NURSERY_MAX_BUDGETS)
        state->next_wait = 0;
}

size_t nursery_plan(struct nursery_state *state, struct nursery_sample sample)
{
    if (sample.minor) {
        state->allocated_since_full += sample.allocated;
        judge_minor(state, sample);
    } else {
        state->allocated_since_full = 0;
        if (sample.tracking_failed)
            give_up(state);
        else if (!state->minors_pay)
            consider_a_trial(state, sample);
        state->full_time = sample.collection_time;
    }
    state->live = sample.live;

    bool full_is_due = sample.room < sample.full_budget / 3 ||
                       state->allocated_since_full / NURSERY_MAX_BUDGETS >= sample.full_budget;
    if (state->minors_pay && full_is_due && !sample.minor)
        give_up(state); /* the free room is all between old objects */
    if (!state->minors_pay || full_is_due)
        return 0;
    return min_size(max_size(state->nursery, sample.least_nursery), sample.room);
}
