#include "src/collect/helpers.h"

#include "platform/process.h"
#include "src/mark/team.h"
#include "src/runtime/thread.h"

#define IDLE_LIFETIME (2 * SECOND)
/* Less than this takes about as long to mark as a thread takes to wake. */
#define BYTES_FOR_EACH_MARKER (512 * KIB)

int GC_parallel;

static unsigned markers;
static bool client_procedures_allowed;

/* Helpers start one at a time, under the allocation lock of the thread that starts them. */
static struct {
    struct thread *thread;
    struct member *member;
    volatile unsigned ready;
} starting;

void helpers_set_markers(unsigned count)
{
    markers = (unsigned)min_size(count, MAX_MARKERS);
}

static unsigned count_markers(void)
{
    if (markers == 0)
        helpers_set_markers(os_usable_cpus());
    GC_parallel = (int)markers - 1;
    return markers;
}

void helpers_allow_client_procedures(void)
{
    client_procedures_allowed = true;
    count_markers();
}

static void *run_helper(void *unused)
{
    struct thread *self = starting.thread;
    struct member *member = starting.member;
    os_thread_reset(&self->os, os_current_tid());
    os_thread_block(&self->os, 0);
    AO_int_store_release(&starting.ready, true); /* pairs with start_helper() */
    os_wake_one(&starting.ready);

    team_serve(member, IDLE_LIFETIME);
    /* Ending changes libc's list of threads, so from here on it is stopped like any other. */
    os_thread_unblock(&self->os);
    return unused;
}

static bool start_helper(void)
{
    if ((starting.member = team_join()) == NULL)
        return false;
    starting.thread = thread_create();
    AO_int_store(&starting.ready, false);
    if (starting.thread == NULL || !os_start_thread(run_helper, NULL)) {
        team_leave(starting.member);
        if (starting.thread != NULL)
            thread_recycle(starting.thread);
        return false;
    }
    while (!AO_int_load_acquire(&starting.ready))
        os_wait(&starting.ready, false, FOREVER);
    return thread_add(starting.thread, ROLE_HELPER);
}

bool helpers_prepare(size_t bytes_to_scan)
{
    size_t useful = bytes_to_scan / BYTES_FOR_EACH_MARKER;
    if (useful < 2 || (mark_procs_include_clients() && !client_procedures_allowed))
        return false;
    size_t wanted = min_size(useful, count_markers()) - 1;
    while (team_helpers() < wanted && start_helper())
        continue;
    return team_helpers() > 0;
}
