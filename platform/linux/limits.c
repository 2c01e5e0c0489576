/* limits.c - CPU and memory limits from the affinity mask, rlimits and both cgroup versions. */
#include "platform/linux/text_file.h"
#include "platform/memory.h"
#include "platform/process.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

struct cgroup {
    const char *controller;
    bool unified; /* version 2 */
    size_t root_length;
    char folder[PATH_MAX];
};

static bool list_holds(char *list, const char *name)
{
    for (const char *item; (item = strsep(&list, ","));)
        if (strcmp(item, name) == 0)
            return true;
    return false;
}

/* A line is "id:controllers:path".  Version 2 lists none, and serves unless version 1 does. */
static bool read_membership(char *line, void *context)
{
    struct cgroup *group = context;
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    if (line == NULL || (*controllers && !list_holds(controllers, group->controller)))
        return false;
    group->unified = *controllers == '\0';
    const char *hierarchy = group->unified ? "" : group->controller;
    snprintf(group->folder, sizeof group->folder, CGROUP_ROOT "/%s%s", hierarchy, line);
    group->root_length = sizeof CGROUP_ROOT + strlen(hierarchy);
    return !group->unified;
}

static const char *path_in(const struct cgroup *group, const char *file)
{
    static UNSCANNED char path[PATH_MAX + NAME_MAX];
    snprintf(path, sizeof path, "%s/%s", group->folder, file);
    return path;
}

/* The least measure from the process's cgroup up to the root.  In a container the root is often
 * the only folder on that path that exists. */
static size_t tightest(const char *controller, size_t (*measure)(const struct cgroup *))
{
    static UNSCANNED struct cgroup group;
    group.controller = controller;
    group.root_length = 0;
    file_find_line("/proc/self/cgroup", read_membership, &group);
    if (group.root_length == 0)
        return SIZE_MAX;

    size_t least = measure(&group);
    for (char *slash; (slash = strrchr(group.folder + group.root_length, '/'));) {
        *slash = '\0';
        least = min_size(least, measure(&group));
    }
    return least;
}

static bool read_second_number(char *line, void *number)
{
    const char *space = strchr(line, ' ');
    *(size_t *)number = space ? strtoul(space, NULL, 10) : 0;
    return true;
}

static size_t cpu_quota(const struct cgroup *group)
{
    size_t quota, period = 0;
    if (group->unified) {
        quota = file_number(path_in(group, "cpu.max"), "", 0);
        file_find_line(path_in(group, "cpu.max"), read_second_number, &period);
    } else {
        quota = file_number(path_in(group, "cpu.cfs_quota_us"), "", 0);
        period = file_number(path_in(group, "cpu.cfs_period_us"), "", 0);
    }
    return quota && period ? (quota + period - 1) / period : SIZE_MAX;
}

unsigned os_usable_cpus(void)
{
    static cpu_set_t allowed[8];
    if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
        return 1;
    size_t cpus = (size_t)CPU_COUNT_S(sizeof allowed, allowed);
    return (unsigned)min_size(cpus, tightest("cpu", cpu_quota));
}

static size_t memory_room(const struct cgroup *group)
{
    const size_t version_1_unlimited = (size_t)1 << 62;
    const char *limit_file = group->unified ? "memory.max" : "memory.limit_in_bytes";
    size_t limit = file_number(path_in(group, limit_file), "", SIZE_MAX);
    if (limit >= version_1_unlimited)
        return SIZE_MAX;
    /* The kernel drops cached files by itself, so only the rest counts. */
    const char *stat = path_in(group, "memory.stat");
    size_t used = file_number(stat, group->unified ? "anon " : "total_rss ", 0) +
                  file_number(stat, group->unified ? "shmem " : "total_shmem ", 0);
    size_t own = file_number("/proc/thread-self/status", "RssAnon:", 0) * KIB;
    return excess(limit, max_size(used, own)); /* the cgroup's figures can lag */
}

size_t os_resident_room(void)
{
    return tightest("memory", memory_room);
}

size_t os_address_room(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return SIZE_MAX;
    return excess(limit.rlim_cur, file_number("/proc/thread-self/statm", "", 0) * os_page_bytes());
}
