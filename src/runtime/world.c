#include "src/runtime/world.h"

#include "platform/process.h"
#include "src/base/address_map.h"
#include "src/base/message.h"

#define FIRST_LOOK (200 * MICROSECOND)
#define CHECK_TIME (50 * MICROSECOND)
#define LONGEST_WAIT (20 * MILLISECOND)
#define PATIENCE SECOND

enum { MAX_LOOKS = 100 };

GC_on_thread_event_proc on_thread_event;

static struct {
    bool stopped, others_run;
    pid_t unstoppable;
    size_t newly_asked, newly_gone;
} world;

static bool is_program_thread(const struct thread *thread)
{
    return thread != this_thread && thread_holds_roots(thread);
}

static void ask(struct thread *thread)
{
    thread->overdue = AO_int_load(&thread->os.unanswered);
    switch (os_stop_ask(&thread->os)) {
    case OS_STOP_ASKED:
        if (thread->role == ROLE_HELPER && !os_thread_is_blocked(&thread->os))
            thread->role = ROLE_STRANGER; /* it is ending, or another thread has its id */
        world.newly_asked++;
        break;
    case OS_STOP_GONE:
        world.newly_gone++;
        thread_drop(thread);
        break;
    case OS_STOP_FAILED:
        world.unstoppable = thread->os.tid;
        break;
    }
}

static void ask_known_threads(void)
{
    FOR_EACH_THREAD (thread) {
        /* It may be gone, and its id in use again; but not the main thread's. */
        if (thread->role == ROLE_INERT && thread->os.tid != os_current_pid() &&
            os_thread_fate(thread->os.tid) != OS_THREAD_INERT)
            thread->role = ROLE_STRANGER;
        if (is_program_thread(thread) || thread->role == ROLE_HELPER)
            ask(thread);
    }
}

/* Stops waiting for a thread that will never answer, or has had long enough. */
static void check_on(struct thread *thread, uint64_t quiet_time)
{
    enum os_thread_fate fate = os_thread_fate(thread->os.tid);
    bool out_of_time = quiet_time >= (thread->overdue ? LONGEST_WAIT : PATIENCE);
    if ((fate == OS_THREAD_LIVES && !out_of_time) || !os_stop_withdraw(&thread->os))
        return;
    if (fate == OS_THREAD_GONE)
        thread_drop(thread);
    else if (fate == OS_THREAD_INERT)
        thread->role = ROLE_INERT;
    else
        world.unstoppable = thread->os.tid;
}

static void await_answers(void)
{
    uint64_t quiet_time = 0, turn = FIRST_LOOK;
    for (unsigned before = 0, left; (left = os_stop_wait(turn)) > 0; before = left) {
        quiet_time = left == before ? quiet_time + turn : 0;
        /* Where many have yet to answer, asking after each would only take the CPU from them. */
        if (quiet_time < min_size(left * CHECK_TIME, LONGEST_WAIT))
            continue;
        FOR_EACH_THREAD (thread)
            if (os_thread_is_asked(&thread->os))
                check_on(thread, quiet_time);
        turn = min_size(2 * turn, LONGEST_WAIT);
    }
}

static void ask_if_unknown(pid_t tid)
{
    if (thread_find(tid) != NULL || (this_thread != &absent_thread && this_thread->os.tid == tid))
        return;
    struct thread *stranger = thread_add_running(tid, ROLE_STRANGER);
    if (stranger != NULL)
        ask(stranger);
    else
        world.unstoppable = tid;
}

/* Threads that are not parked are checked after the count, so all that remain were in it. */
static bool knows_every_thread(void)
{
    size_t count = os_count_threads();
    FOR_EACH_THREAD (thread) {
        bool parked = os_thread_is_stopped(&thread->os) && !os_thread_is_blocked(&thread->os);
        if (thread != this_thread && !parked && !os_thread_exists(thread->os.tid))
            thread_drop(thread);
    }
    return count == thread_count();
}

/* Returns whether it found any.  They may have started others meanwhile. */
static bool ask_unknown_threads(void)
{
    world.newly_asked = 0;
    for (int look = 0; look < MAX_LOOKS && !knows_every_thread(); look++) {
        world.newly_gone = 0;
        os_list_threads(ask_if_unknown);
        if (world.newly_asked == 0)
            os_list_libc_threads(ask_if_unknown);
        /* One that ended before it was asked may have left a successor. */
        if (world.newly_asked > 0 || world.newly_gone == 0)
            break;
    }
    return world.newly_asked > 0;
}

static void report_threads(GC_EventType event)
{
    if (on_thread_event == NULL)
        return;
    FOR_EACH_THREAD (thread)
        if (is_program_thread(thread) && !thread->suspended && !os_thread_is_blocked(&thread->os))
            on_thread_event(event, (void *)thread->os.id);
}

static void release_threads(void)
{
    FOR_EACH_THREAD (thread)
        if (!thread->suspended)
            os_stop_release(&thread->os);
    if (thread_count() > 1)
        os_stop_wake();
    os_stop_end();
}

static bool begin_stop(bool wait)
{
    address_lock_all();
    world.unstoppable = 0;
    if (os_stop_begin(wait))
        return true;
    address_unlock_all();
    return false;
}

static bool stop(bool wait)
{
    if (!begin_stop(wait))
        return false;
    ask_known_threads();
    do
        await_answers();
    while (world.unstoppable == 0 && ask_unknown_threads());

    if (world.unstoppable != 0) {
        release_threads();
        address_unlock_all();
        warn("Thread %lu cannot be stopped; the collection is skipped and the heap grows",
             world.unstoppable);
        return false;
    }
    world.stopped = true;
    world.others_run = false;
    FOR_EACH_THREAD (thread)
        world.others_run |= thread->role == ROLE_RETIRED ||
                            (is_program_thread(thread) && os_thread_is_blocked(&thread->os));
    report_threads(GC_EVENT_THREAD_SUSPENDED);
    return true;
}

bool world_stop(void)
{
    return stop(true);
}

bool world_try_stop(void)
{
    return stop(false);
}

void world_start(void)
{
    report_threads(GC_EVENT_THREAD_UNSUSPENDED);
    world.stopped = false;
    address_unlock_all();
    release_threads();
}

bool world_is_stopped(void)
{
    return world.stopped;
}

bool world_has_running_threads(void)
{
    return world.others_run;
}

void world_suspend(struct thread *thread)
{
    begin_stop(true);
    ask(thread);
    await_answers();
    thread->suspended = os_thread_is_stopped(&thread->os);
    os_stop_end();
    address_unlock_all();
    if (world.unstoppable != 0)
        warn("Thread %lu cannot be suspended", world.unstoppable);
}

void world_resume(struct thread *thread)
{
    thread->suspended = false;
    os_stop_release(&thread->os);
    os_stop_wake();
}
