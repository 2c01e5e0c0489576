/* incremental.c - a collection in steps loses nothing, whatever the program does between them.
 *
 * The heap is one chain, so the marker's order is known:
 *
 *     holders -> near milestone -> a long list -> far milestone -> vault
 *
 * Between the milestones, the holders are behind the marker and the vault is ahead of it.
 */
#include "tests/safety/list.h"
#include "tests/safety/tracking.h"

enum { CELLS = 100000, MOST_STEPS = 1000000, STEP_NANOSECONDS = 5000 };

enum milestone_name { NEAR, FAR, MILESTONES };

struct milestone {
    void *next;
    enum milestone_name name;
};

static volatile bool passed[MILESTONES];
static volatile GC_hidden_pointer hidden_vault;

static struct GC_ms_entry *mark_milestone(GC_word *address, struct GC_ms_entry *top,
                                          struct GC_ms_entry *limit, GC_word unused)
{
    const struct milestone *milestone = (struct milestone *)address;
    (void)unused;
    passed[milestone->name] = true;
    return GC_MARK_AND_PUSH(milestone->next, top, limit, (void **)address);
}

static void *new_milestone(enum milestone_name name, void *next)
{
    struct milestone *milestone =
        GC_generic_malloc(sizeof *milestone, new_procedure_kind(mark_milestone));
    *milestone = (struct milestone){next, name};
    return milestone;
}

static void enable_short_steps(void)
{
    GC_INIT();
    GC_set_time_limit_tv((struct GC_timeval_s){0, STEP_NANOSECONDS});
    GC_enable_incremental();
    ck_assert_int_eq(GC_is_incremental_mode(), 1);
}

static void *build_chain(void *kind)
{
    void **vault = GC_malloc(sizeof parcel);
    hidden_vault = GC_HIDE_POINTER(vault);
    fill_parcel_with_mortals();
    take_parcel(vault);
    void *list = new_milestone(FAR, vault);
    for (int i = 0; i < CELLS; i++) {
        struct cell *cell = GC_malloc(sizeof *cell);
        cell->next = list;
        list = cell;
    }
    make_holders(*(enum holder_kind *)kind, new_milestone(NEAR, list));
    return NULL;
}

/* Another thread builds it, so that no stale word leads the marker past the list. */
static void make_chain_with_mortals_in_vault(enum holder_kind kind)
{
    enable_short_steps();
    GC_set_disable_automatic_collection(true);
    join_thread(REGISTERED, start_thread(REGISTERED, build_chain, &kind));
}

static NOINLINE void move_vault_to_parcel(void)
{
    void **vault = GC_REVEAL_POINTER(hidden_vault);
    for (int i = 0; i < WATCHED; i++)
        parcel[i] = vault[i];
    drop(vault);
}

static void step_past(enum milestone_name name)
{
    for (int steps = 0; !passed[name]; steps++)
        ck_assert(GC_collect_a_little() && steps < MOST_STEPS);
}

static void step_to_mid_cycle(void)
{
    passed[NEAR] = passed[FAR] = false;
    wipe_stack();
    GC_start_incremental_collection();
    step_past(NEAR);
    ck_assert_msg(!passed[FAR], "one step went through the whole list");
}

/* Returns the number of steps. */
static int step_to_the_end(void)
{
    int steps = 1;
    wipe_stack();
    while (GC_collect_a_little())
        if (++steps == MOST_STEPS)
            ck_abort_msg("the cycle does not end");
    return steps;
}

/* The same, but fails if a full collection took over. */
static int finish_cycle(void)
{
    struct gleaner_stats before = statistics();
    int steps = step_to_the_end();
    ck_assert_uint_eq(statistics().incremental_collections, before.incremental_collections + 1);
    ck_assert_uint_eq(statistics().full_collections, before.full_collections);
    return steps;
}

static int run_cycle(void)
{
    wipe_stack();
    GC_start_incremental_collection();
    return finish_cycle();
}

static void assert_mortals_live_until_dropped(void)
{
    assert_mortals_live();
    empty_holders();
    drop(parcel);
    run_cycle();
    assert_mortals_dead();
}

START_TEST(pointer_moved_behind_the_marker_keeps_its_object)
{
    make_chain_with_mortals_in_vault(_i);
    step_to_mid_cycle();
    move_vault_to_parcel();
    move_parcel_to_holders();
    finish_cycle();
    assert_mortals_live_until_dropped();
}
END_TEST

START_TEST(pointer_moved_behind_the_marker_by_the_kernel_keeps_its_object)
{
    make_chain_with_mortals_in_vault(NORMAL);
    step_to_mid_cycle();
    move_vault_to_parcel();
    pipe_parcel_to_holders();
    finish_cycle();
    assert_mortals_live_until_dropped();
}
END_TEST

START_TEST(pointer_moved_to_a_root_that_was_scanned_keeps_its_object)
{
    make_chain_with_mortals_in_vault(NORMAL);
    step_to_mid_cycle();
    move_vault_to_parcel();
    finish_cycle();
    assert_mortals_live_until_dropped();
}
END_TEST

START_TEST(pointer_dropped_ahead_of_the_marker_keeps_nothing)
{
    make_chain_with_mortals_in_vault(NORMAL);
    step_to_mid_cycle();
    move_vault_to_parcel();
    drop(parcel);
    finish_cycle();
    assert_mortals_dead();
}
END_TEST

/* Tries moments from the first step of a cycle to the last. */
START_TEST(object_made_at_any_step_lives_while_it_is_held)
{
    enable_short_steps();
    make_holders(_i, NULL);
    for (int moment = 0, more = true; more; moment += 1 + moment / 16) {
        GC_start_incremental_collection();
        for (int step = 0; step < moment && more; step++)
            more = GC_collect_a_little();
        fill_parcel_with_mortals();
        move_parcel_to_holders();
        if (more)
            finish_cycle();
        assert_mortals_live();
        empty_holders();
        collect_and_count_deaths();
        assert_mortals_dead();
    }
}
END_TEST

static void collect_minor(void)
{
    gleaner_collect_minor();
}

static int stop_on_third_call(void)
{
    static int calls;
    return ++calls >= 3;
}

static void give_up_a_collection(void)
{
    ck_assert_int_eq(GC_try_to_collect(stop_on_third_call), 0);
}

static void close_tracker(void)
{
    ck_assert_int_eq(close(find_tracker()), 0);
}

static void let_a_child_finish_the_cycle(void)
{
    pid_t child = fork();
    if (child == 0) {
        step_to_the_end();
        assert_mortals_live_until_dropped();
        _exit(EXIT_SUCCESS);
    }
    ck_assert_int_eq(await_child(child), 0);
}

static void (*const interruptions[])(void) = {
    GC_gcollect,          GC_gcollect_and_unmap, collect_minor,
    give_up_a_collection, close_tracker,         let_a_child_finish_the_cycle,
};

START_TEST(interrupted_cycle_loses_nothing)
{
    make_chain_with_mortals_in_vault(NORMAL);
    step_to_mid_cycle();
    move_vault_to_parcel();
    move_parcel_to_holders();
    interruptions[_i]();
    step_to_the_end();
    assert_mortals_live_until_dropped();
}
END_TEST

START_TEST(full_collection_in_mid_cycle_frees_what_the_cycle_had_marked)
{
    make_chain_with_mortals_in_vault(NORMAL);
    move_vault_to_parcel();
    move_parcel_to_holders();
    step_to_mid_cycle();
    empty_holders();
    wipe_stack();
    GC_gcollect();
    assert_mortals_dead();
    ck_assert_int_eq(GC_collect_a_little(), 0);
}
END_TEST

START_TEST(disabling_collection_suspends_a_cycle)
{
    make_chain_with_mortals_in_vault(NORMAL);
    step_to_mid_cycle();
    GC_disable();
    GC_word pauses = statistics().pauses;
    ck_assert_int_eq(GC_collect_a_little(), 0);
    ck_assert_uint_eq(statistics().pauses, pauses);
    move_vault_to_parcel();
    move_parcel_to_holders();
    GC_enable();
    finish_cycle();
    assert_mortals_live_until_dropped();
}
END_TEST

static NOINLINE void *new_wide_array(void)
{
    void **array = GC_malloc(8 * CELLS * sizeof *array);
    for (int i = 0; i < 8 * CELLS; i++)
        array[i] = GC_malloc_atomic(1);
    return array;
}

START_TEST(cycle_of_a_large_heap_takes_many_steps_unless_they_may_be_long)
{
    GC_INIT();
    GC_set_disable_automatic_collection(true);
    void *volatile live = _i ? new_wide_array() : new_list(8 * CELLS);
    enable_short_steps();
    ck_assert_int_gt(run_cycle(), 100);
    GC_set_time_limit(60000);
    ck_assert_int_lt(run_cycle(), 20);
    GC_reachable_here(live);
}
END_TEST

/* Steps this short get next to nothing done, and every round finds the array written again. */
START_TEST(heap_stays_bounded_when_the_program_outruns_the_marker)
{
    enum { SLOTS = 8192, LENGTH = 32, ROUNDS = 48 };
    const size_t live_bytes = (size_t)SLOTS * LENGTH * GC_size(new_list(1));
    enable_short_steps();
    GC_set_time_limit_tv((struct GC_timeval_s){0, 1});
    struct cell **lists = GC_malloc(SLOTS * sizeof *lists);
    size_t peak = 0;
    for (size_t i = 0; i < ROUNDS * SLOTS; i++) {
        lists[i * 4099 % SLOTS] = new_list(LENGTH);
        if (GC_get_heap_size() > peak)
            peak = GC_get_heap_size();
    }
    ck_assert_uint_lt(peak, ROUNDS / 4 * live_bytes);
    ck_assert_uint_gt(statistics().incremental_collections, 2);
    for (size_t i = 0; i < SLOTS; i++)
        ck_assert(list_is_intact(lists[i], LENGTH));
}
END_TEST

START_TEST(verifier_accepts_pointers_moved_between_steps)
{
    setenv("GLEANER_VERIFY", "1", true);
    make_chain_with_mortals_in_vault(_i);
    step_to_mid_cycle();
    move_vault_to_parcel();
    move_parcel_to_holders();
    finish_cycle();
    assert_mortals_live();
}
END_TEST

static const struct {
    const char *name, *value;
    bool incremental;
} companions[] = {
    {"GC_PAUSE_TIME_TARGET", "1", true},
    {"GC_DISABLE_INCREMENTAL", "1", false},
    {"GLEANER_GENERATIONAL", "0", false},
};

START_TEST(environment_enables_steps_unless_it_also_forbids_them)
{
    setenv("GC_ENABLE_INCREMENTAL", "1", true);
    setenv(companions[_i].name, companions[_i].value, true);
    GC_INIT();
    ck_assert_int_eq(GC_is_incremental_mode(), companions[_i].incremental);
    churn(32 * MIB);
    ck_assert_int_eq(statistics().incremental_collections > 0, companions[_i].incremental);
    GC_enable_incremental();
    ck_assert_int_eq(GC_is_incremental_mode(), companions[_i].incremental);
}
END_TEST

START_TEST(environment_sets_the_time_limit)
{
    setenv("GC_PAUSE_TIME_TARGET", "17", true);
    GC_enable_incremental();
    ck_assert_uint_eq(GC_get_time_limit(), 17);
}
END_TEST

START_TEST(no_cycle_goes_by_steps_unless_asked)
{
    GC_INIT();
    GC_start_incremental_collection();
    ck_assert_int_eq(GC_collect_a_little(), 0);
    churn(32 * MIB);
    ck_assert_int_eq(GC_is_incremental_mode(), 0);
    ck_assert_uint_eq(statistics().incremental_collections, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    skip_all_unless_writes_are_tracked();
    tcase_add_loop_test(tests, pointer_moved_behind_the_marker_keeps_its_object, 0, HOLDER_KINDS);
    tcase_add_test(tests, pointer_moved_behind_the_marker_by_the_kernel_keeps_its_object);
    tcase_add_test(tests, pointer_moved_to_a_root_that_was_scanned_keeps_its_object);
    tcase_add_test(tests, pointer_dropped_ahead_of_the_marker_keeps_nothing);
    tcase_add_loop_test(tests, object_made_at_any_step_lives_while_it_is_held, 0, HOLDER_KINDS);
    tcase_add_loop_test(tests, interrupted_cycle_loses_nothing, 0, COUNT_OF(interruptions));
    tcase_add_test(tests, full_collection_in_mid_cycle_frees_what_the_cycle_had_marked);
    tcase_add_test(tests, disabling_collection_suspends_a_cycle);
    tcase_add_loop_test(tests, cycle_of_a_large_heap_takes_many_steps_unless_they_may_be_long, 0,
                        2);
    tcase_add_test(tests, heap_stays_bounded_when_the_program_outruns_the_marker);
    tcase_add_loop_test(tests, verifier_accepts_pointers_moved_between_steps, 0, HOLDER_KINDS);
    tcase_add_loop_test(tests, environment_enables_steps_unless_it_also_forbids_them, 0,
                        COUNT_OF(companions));
    tcase_add_test(tests, environment_sets_the_time_limit);
    tcase_add_test(tests, no_cycle_goes_by_steps_unless_asked);
}
