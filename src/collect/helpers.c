#include "src/collect/helpers.h"

#include "platform/process.h"
#include "src/mark/team.h"
#include "src/runtime/helper_thread.h"

/* Less than this takes about as long to mark as a thread takes to wake. */
#define BYTES_FOR_EACH_MARKER (512 * KIB)

int GC_parallel;

static unsigned markers, cpus;
static bool client_procedures_allowed;

void helpers_set_markers(unsigned count)
{
    markers = (unsigned)min_size(count, MAX_MARKERS);
}

unsigned helpers_usable_cpus(void)
{
    if (cpus == 0)
        cpus = os_usable_cpus();
    return cpus;
}

static unsigned count_markers(void)
{
    if (markers == 0)
        helpers_set_markers(helpers_usable_cpus());
    GC_parallel = (int)markers - 1;
    return markers;
}

void helpers_allow_client_procedures(void)
{
    client_procedures_allowed = true;
    count_markers();
}

bool helpers_have_a_cpu(void)
{
    return count_markers() > 1;
}

static void serve(void *member)
{
    team_serve(member, HELPER_IDLE_TIME);
}

static bool start_helper(void)
{
    struct member *member = team_join();
    if (member == NULL)
        return false;
    bool started = helper_thread_start(serve, member);
    if (!started)
        team_leave(member);
    return started;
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
