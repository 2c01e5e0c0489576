#include "src/preload/scan.h"

#include "platform/memory.h"
#include "platform/process.h"
#include "platform/roots.h"
#include "src/base/alloc_lock.h"
#include "src/base/message.h"
#include "src/heap/sweep.h"
#include "src/preload/careful.h"
#include "src/preload/guard.h"
#include "src/preload/setup.h"
#include "src/preload/survey.h"
#include "src/preload/trace.h"
#include "src/record/timeline.h"
#include "src/runtime/world.h"

#include <signal.h>

#define FIRST_STEP (24 * MIB)
#define STEP_WHILE_LEAKING (16 * MIB)

/* A program that does not leak is scanned when its heap has doubled, if scans then take no more
 * than this share of its time; and in any case when it has grown this many times. */
enum { QUIET_TIME_SHARE = 100, QUIET_GROWTH = 8 };

struct attempt {
    scan_work *work;
    struct findings *findings;
    const char *doubt;
};

static volatile unsigned forbidden;
static size_t inherited_filters;

/* Each side sets its own word and then reads the other's, with full barriers. */
static volatile unsigned stopping, holding_off;
static volatile AO_t held_off_at;

static struct {
    size_t soon_at, surely_at; /* bytes in use */
    uint64_t not_before;
    size_t in_use, spared, allocated;
} plan = {.soon_at = FIRST_STEP, .surely_at = FIRST_STEP};

void scan_init(void)
{
    inherited_filters = os_count_filters();
}

void scan_forbid(void)
{
    AO_int_store(&forbidden, true);
    os_forgo_huge_pages();
}

void scan_hold_off(void)
{
    AO_store(&held_off_at, os_now());
    AO_int_fetch_and_add1_full(&holding_off);
    while (AO_int_load_full(&stopping))
        os_wait(&stopping, true, MILLISECOND);
}

void scan_allow(void)
{
    AO_int_fetch_and_sub1_full(&holding_off);
}

static bool is_held_off(void)
{
    return AO_int_load_full(&holding_off) > 0 && os_now() - AO_load(&held_off_at) < 10 * SECOND;
}

static void stop_and_work(uintptr_t sp, void *context)
{
    struct attempt *attempt = context;
    if (!world_try_stop()) {
        attempt->doubt = "a thread could not be stopped";
        return;
    }
    os_thread_describe_self(&this_thread->os, sp);
    survey_begin();
    if (survey_doubt() == NULL)
        *attempt->findings = attempt->work();
    attempt->doubt = survey_end();
    world_start();
}

static const char *reason_not_to_stop(void)
{
    if (AO_int_load(&forbidden) || os_count_filters() != inherited_filters) {
        scan_forbid();
        return "the program has set up a sandbox";
    }
    if (!os_roots_init())
        return "this C library does not describe its threads";
    if (this_thread->os.tid != os_current_tid())
        return "this process was not made by fork, and may share its memory";
    return alloc_lock_depth() > 1 ? "malloc was entered twice" : NULL;
}

const char *scan_run(scan_work *work, struct findings *findings)
{
    struct attempt attempt = {work, findings, reason_not_to_stop()};
    if (attempt.doubt != NULL)
        return attempt.doubt;
    /* A handler could move a pointer behind the scan, or wait for a thread that it has stopped. */
    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    AO_int_store_full(&stopping, true);
    if (is_held_off())
        attempt.doubt = "another collector has stopped a thread";
    else
        os_call_with_registers_saved(stop_and_work, &attempt);
    AO_int_store_release(&stopping, false);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return attempt.doubt;
}

static struct findings reclaim_all_unreachable(void)
{
    trace_begin();
    if (survey_doubt() == NULL)
        trace_each_unmarked(trace_reclaim);
    size_t bytes = trace_end();
    return (struct findings){bytes, bytes};
}

static void plan_next(struct findings findings, size_t in_use_before, uint64_t time)
{
    size_t in_use = occupied_bytes(), growth = excess(in_use_before, plan.in_use);
    bool leaking = excess(findings.unreachable, plan.spared) > growth / 8;
    plan.in_use = in_use;
    plan.spared = findings.unreachable - findings.reclaimed;
    plan.allocated = byte_totals.allocated;
    size_t live = excess(in_use, plan.spared) + survey_root_bytes();
    plan.soon_at =
        in_use + (leaking ? max_size(STEP_WHILE_LEAKING, live / 2) : max_size(FIRST_STEP, in_use));
    plan.surely_at = leaking ? plan.soon_at : max_size(plan.soon_at, QUIET_GROWTH * in_use);
    plan.not_before = os_now() + QUIET_TIME_SHARE * time;
}

static void log_scan(const char *doubt, struct findings findings, uint64_t time)
{
    if (!preload.log || !standard_error_is_intact())
        return;
    if (doubt != NULL)
        print(CHANNEL_LOG, "gleaner: scan skipped: %s\n", doubt);
    else
        print(CHANNEL_LOG,
              "gleaner: scan %lu: %zu KiB %s, %zu KiB reclaimed, %zu KiB in use, paused %zu us\n",
              GC_gc_no, findings.unreachable / KIB,
              preload.mode == MODE_GUARD ? "held back" : "unreachable", findings.reclaimed / KIB,
              occupied_bytes() / KIB, (size_t)(time / MICROSECOND));
}

void scan_now(void)
{
    static scan_work *const works[] = {[MODE_CAREFUL] = careful_scan,
                                       [MODE_EAGER] = reclaim_all_unreachable,
                                       [MODE_GUARD] = guard_scan};
    struct findings findings = {0};
    size_t in_use = occupied_bytes();
    uint64_t started = os_now();
    if (preload.mode == MODE_LEAKS)
        return;
    timeline_start("scan");
    const char *doubt = scan_run(works[preload.mode], &findings);
    uint64_t time = os_now() - started;
    GC_gc_no += doubt == NULL;
    sweep_note_freed(findings.reclaimed);
    sweep_gather_freed();
    if (doubt == NULL)
        timeline_write_collection((struct timeline_entry){
            GC_gc_no, "scan", time, byte_totals.allocated - plan.allocated, occupied_bytes()});
    plan_next(doubt ? (struct findings){0} : findings, in_use, time);
    log_scan(doubt, findings, time);
}

static bool is_due(void)
{
    if (preload.scan_every != 0 && byte_totals.allocated - plan.allocated >= preload.scan_every)
        return true;
    size_t in_use = occupied_bytes();
    return preload.mode != MODE_GUARD && in_use >= plan.soon_at &&
           (in_use >= plan.surely_at || os_now() >= plan.not_before);
}

void scan_if_due(void)
{
    if (unlikely(is_due()) && !is_held_off())
        scan_now();
}
