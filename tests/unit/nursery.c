/* nursery.c - the choice between minor and full collections, on simulated programs.
 *
 * A program's live data is steady: whatever survives a minor collection replaces something old.
 */
#include "src/collect/nursery.h"
#include "platform/process.h"
#include "src/collect/pacer.h"
#include "tests/support/suite.h"
#include "tests/unit/fixture.h"

/* The simulated machine; times are in nanoseconds. */
#define PAUSE_TIME (100.0 * MICROSECOND)
#define FAULT_TIME (1.0 * MICROSECOND)
#define MARK_TIME_PER_BYTE 0.5
#define RESCAN_TIME_PER_BYTE 0.25

enum { PAGE_BYTES = 4096, LONG_RUN = 1000 /* full budgets */ };

struct program {
    size_t live;
    double survival;       /* the share of new bytes that a minor collection keeps */
    double writes_per_mib; /* to old pages, for each MiB allocated */
    double time_per_byte;  /* of its own work */
};

struct simulation {
    bool fulls_only, tracking_fails;
    struct nursery_state state;
    size_t nursery, budget, promoted, allocated_since_full;
    bool pages_are_protected;
};

struct totals {
    double time, collector_time;
    size_t minors, fulls, failures;
    size_t allocated, allocated_before_minors;
};

static const struct program young_garbage = {256 * MIB, 0.01, 2, 0.5};
static const struct program all_survives = {256 * MIB, 1, 2, 0.5};
static const struct program heavy_writes = {256 * MIB, 0.01, 4000, 0.5};

static size_t budget_of(struct program program)
{
    return pacer_plan((struct pacer_input){
                          .live_with_pointers = program.live, .divisor = 3, .limit = SIZE_MAX})
        .budget;
}

static struct nursery_sample collect_fully(struct simulation *run, struct program program)
{
    struct nursery_sample sample = {
        .tracking_failed = run->nursery > 0,
        .collection_time = (uint64_t)(PAUSE_TIME + MARK_TIME_PER_BYTE * (double)program.live)};
    run->budget = budget_of(program);
    run->promoted = run->allocated_since_full = 0;
    return sample;
}

static struct nursery_sample collect_minor(struct simulation *run, struct program program,
                                           size_t written_pages)
{
    size_t survivors = min_size((size_t)(program.survival * (double)run->nursery), program.live);
    size_t dirty = run->pages_are_protected ? written_pages * PAGE_BYTES : program.live;
    run->promoted += survivors;
    run->pages_are_protected = true;
    return (struct nursery_sample){
        .minor = true,
        .collection_time = (uint64_t)(PAUSE_TIME + MARK_TIME_PER_BYTE * (double)survivors +
                                      RESCAN_TIME_PER_BYTE * (double)dirty)};
}

static void plan(struct simulation *run, struct program program, struct nursery_sample sample)
{
    sample.live = program.live + run->promoted;
    sample.full_budget = run->budget;
    sample.room = excess(run->budget, run->promoted);
    sample.least_nursery = PACER_LEAST_BUDGET;
    run->nursery = run->fulls_only ? 0 : nursery_plan(&run->state, sample);
    expect(run->nursery <= sample.room, "the nursery takes the heap past its goal");
    if (!sample.minor && run->nursery == 0)
        run->pages_are_protected = false;
}

static void allocate_and_collect(struct simulation *run, struct program program,
                                 struct totals *totals)
{
    size_t allocated = run->nursery ? run->nursery : excess(run->budget, run->promoted);
    size_t written_pages = min_size((size_t)(program.writes_per_mib * (double)allocated / MIB),
                                    program.live / PAGE_BYTES);
    size_t faults = run->pages_are_protected ? written_pages : 0;
    run->allocated_since_full += allocated;
    /* The limit may be passed by one last nursery, and the full collection's own budget. */
    expect(run->allocated_since_full <= (NURSERY_MAX_BUDGETS + 2) * run->budget,
           "the full collection is overdue");

    struct nursery_sample sample = run->nursery > 0 && !run->tracking_fails
                                       ? collect_minor(run, program, written_pages)
                                       : collect_fully(run, program);
    double fault_time = FAULT_TIME * (double)faults;
    sample.allocated = allocated;
    sample.page_faults = sample.minor ? faults : 0;
    sample.program_time = (uint64_t)(program.time_per_byte * (double)allocated + fault_time);
    plan(run, program, sample);

    totals->time += (double)(sample.program_time + sample.collection_time);
    totals->collector_time += (double)sample.collection_time + fault_time;
    totals->minors += sample.minor;
    totals->fulls += !sample.minor;
    totals->failures += sample.tracking_failed;
    totals->allocated += allocated;
    totals->allocated_before_minors += sample.minor ? allocated : 0;
}

static struct totals simulate(struct simulation *run, struct program program, size_t budgets)
{
    struct totals totals = {0};
    while (totals.allocated < budgets * budget_of(program))
        allocate_and_collect(run, program, &totals);
    return totals;
}

static struct totals simulate_afresh(struct program program, bool fulls_only)
{
    struct simulation run = {.fulls_only = fulls_only, .budget = budget_of(program)};
    return simulate(&run, program, LONG_RUN);
}

static double share_of_minors(struct totals totals)
{
    return (double)totals.allocated_before_minors / (double)totals.allocated;
}

static double time_per_byte(struct totals totals)
{
    return totals.time / (double)totals.allocated;
}

static double slowdown(struct program program)
{
    return time_per_byte(simulate_afresh(program, false)) /
           time_per_byte(simulate_afresh(program, true));
}

START_TEST(young_garbage_beside_a_large_old_heap_costs_a_fraction)
{
    struct totals totals = simulate_afresh(young_garbage, false);
    ck_assert_double_gt(share_of_minors(totals), 0.8);
    ck_assert_double_lt(totals.collector_time,
                        simulate_afresh(young_garbage, true).collector_time / 3);
}
END_TEST

START_TEST(minors_are_rare_where_they_lose)
{
    ck_assert_double_lt(share_of_minors(simulate_afresh(_i ? heavy_writes : all_survives, false)),
                        0.1);
}
END_TEST

START_TEST(tiny_heap_gets_only_full_collections)
{
    struct program tiny = young_garbage;
    tiny.live = (size_t)_i * 32 * KIB;
    ck_assert_uint_eq(simulate_afresh(tiny, false).minors, 0);
}
END_TEST

static const struct nursery_sample costly_full_collection = {.collection_time = SECOND,
                                                             .allocated = 128 * MIB,
                                                             .live = 256 * MIB,
                                                             .full_budget = 128 * MIB,
                                                             .room = 128 * MIB};

START_TEST(minors_are_not_tried_where_most_objects_must_be_rescanned)
{
    struct nursery_state state = {.live = 256 * MIB};
    struct nursery_sample sample = costly_full_collection;
    sample.always_rescanned = 200 * MIB;
    ck_assert_uint_eq(nursery_plan(&state, sample), 0);
    sample.always_rescanned = MIB;
    ck_assert_uint_gt(nursery_plan(&state, sample), 0);
}
END_TEST

static const size_t live_sizes[] = {64 * KIB, MIB, 4 * MIB, 32 * MIB, 256 * MIB, 2048 * MIB};

START_TEST(no_steady_program_is_a_tenth_slower_than_with_full_collections)
{
    static const double survivals[] = {0, 0.02, 0.1, 0.2, 0.3, 0.5, 0.7, 1};
    static const double writes[] = {0, 10, 100, 200, 400, 1000, 10000}, speeds[] = {0.1, 1, 20};
    for (int i = 0; i < COUNT_OF(survivals); i++) {
        for (int j = 0; j < COUNT_OF(writes); j++) {
            for (int k = 0; k < COUNT_OF(speeds); k++) {
                double ratio =
                    slowdown((struct program){live_sizes[_i], survivals[i], writes[j], speeds[k]});
                expect(ratio <= 1.1,
                       "%.2f times the time with survival %g, %g writes, %g ns a byte", ratio,
                       survivals[i], writes[j], speeds[k]);
            }
        }
    }
}
END_TEST

START_TEST(minors_stop_soon_after_they_begin_to_lose)
{
    struct program later = _i ? heavy_writes : all_survives;
    struct simulation run = {.budget = budget_of(young_garbage)};
    ck_assert_double_gt(share_of_minors(simulate(&run, young_garbage, LONG_RUN)), 0.8);
    ck_assert_double_lt(share_of_minors(simulate(&run, later, 40)), 0.3);
}
END_TEST

START_TEST(minors_return_however_long_they_have_lost)
{
    struct program earlier = _i ? heavy_writes : all_survives;
    struct simulation run = {.budget = budget_of(earlier)};
    simulate(&run, earlier, 100 * LONG_RUN);
    ck_assert_double_gt(share_of_minors(simulate(&run, young_garbage, LONG_RUN)), 0.6);
}
END_TEST

static double time_of_alternation(struct program bad, size_t good_budgets, size_t bad_budgets,
                                  bool fulls_only)
{
    struct simulation run = {.fulls_only = fulls_only, .budget = budget_of(bad)};
    struct totals totals = {0};
    size_t period = good_budgets + bad_budgets;
    for (size_t budgets = 0; budgets < LONG_RUN; budgets = totals.allocated / run.budget)
        allocate_and_collect(&run, budgets % period < good_budgets ? young_garbage : bad, &totals);
    return time_per_byte(totals);
}

START_TEST(no_rhythm_of_phases_is_a_tenth_slower_than_with_full_collections)
{
    struct program bad = _i ? heavy_writes : all_survives;
    for (size_t good = 1; good <= 64; good += 1 + good / 4) {
        for (size_t poor = 1; poor <= 64; poor += 1 + poor / 4) {
            double ratio = time_of_alternation(bad, good, poor, false) /
                           time_of_alternation(bad, good, poor, true);
            expect(ratio <= 1.1, "%.2f times the time with phases of %zu and %zu budgets", ratio,
                   good, poor);
        }
    }
}
END_TEST

START_TEST(full_collections_come_even_if_nothing_is_ever_promoted)
{
    struct totals totals = simulate_afresh((struct program){256 * MIB, 0, 0, 0.5}, false);
    ck_assert_uint_ge(totals.fulls, LONG_RUN / (NURSERY_MAX_BUDGETS + 2));
    ck_assert_uint_lt(totals.fulls, LONG_RUN / 2);
}
END_TEST

START_TEST(tracking_that_fails_is_tried_rarely_but_not_given_up)
{
    struct simulation run = {.tracking_fails = true, .budget = budget_of(young_garbage)};
    struct totals totals = simulate(&run, young_garbage, LONG_RUN);
    ck_assert_uint_lt(totals.failures, totals.fulls / 10);
    run.tracking_fails = false;
    ck_assert_double_gt(share_of_minors(simulate(&run, young_garbage, LONG_RUN)), 0.6);
}
END_TEST

START_TEST(minors_are_not_tried_where_young_objects_replace_old_ones)
{
    struct nursery_state state = {.live = 256 * MIB};
    struct nursery_sample sample = costly_full_collection;
    sample.young_survivors = sample.allocated / 2;
    ck_assert_uint_eq(nursery_plan(&state, sample), 0);
    sample.young_survivors = sample.allocated / 10;
    ck_assert_uint_gt(nursery_plan(&state, sample), 0);
}
END_TEST

START_TEST(one_slow_collection_starts_no_trial_and_two_do)
{
    struct nursery_state state = {.live = 256 * MIB, .full_time = 1000};
    ck_assert_uint_eq(nursery_plan(&state, costly_full_collection), 0);
    ck_assert_uint_gt(nursery_plan(&state, costly_full_collection), 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, young_garbage_beside_a_large_old_heap_costs_a_fraction);
    tcase_add_loop_test(tests, minors_are_rare_where_they_lose, 0, 2);
    tcase_add_loop_test(tests, tiny_heap_gets_only_full_collections, 0, 2);
    tcase_add_test(tests, minors_are_not_tried_where_most_objects_must_be_rescanned);
    tcase_add_loop_test(tests, no_steady_program_is_a_tenth_slower_than_with_full_collections, 0,
                        COUNT_OF(live_sizes));
    tcase_add_loop_test(tests, minors_stop_soon_after_they_begin_to_lose, 0, 2);
    tcase_add_loop_test(tests, minors_return_however_long_they_have_lost, 0, 2);
    tcase_add_loop_test(tests, no_rhythm_of_phases_is_a_tenth_slower_than_with_full_collections, 0,
                        2);
    tcase_add_test(tests, full_collections_come_even_if_nothing_is_ever_promoted);
    tcase_add_test(tests, tracking_that_fails_is_tried_rarely_but_not_given_up);
    tcase_add_test(tests, minors_are_not_tried_where_young_objects_replace_old_ones);
    tcase_add_test(tests, one_slow_collection_starts_no_trial_and_two_do);
}
