#!/bin/sh
# The collector keeps within a cgroup's memory limit and CPU quota, in both versions' layouts.
#
# No real cgroup is made or changed.  Each run has a private mount namespace, in which mock files
# cover /sys/fs/cgroup and the process's own /proc/PID/cgroup.  Nothing enforces a mock limit, so
# the program measures itself.

# shellcheck source=tests/safety/script_support.sh
. "${srcdir:-.}/tests/safety/script_support.sh"

unset GC_MARKERS GC_NPROCS
mib=$((1024 * 1024))
limit_mib=96
tree=$scratch/tree
mkdir "$tree" "$scratch/mounted"
: >"$scratch/membership"

as_root=
[ "$(id -u)" = 0 ] || as_root=--map-root-user

# Runs a command on the mock files.  It keeps the process id of the shell that mounts them.
with_mocks() {
    # shellcheck disable=SC2016,SC2086 # The inner shell expands these; as_root may be empty.
    unshare $as_root --mount --propagation private sh -ec '
        mount -n -t tmpfs mock "$0/mounted"
        cp -R "$0/tree" "$0/membership" "$0/mounted"
        mount -n --bind "$0/mounted/tree" /sys/fs/cgroup
        mount -n --bind "$0/mounted/membership" /proc/$$/cgroup
        exec "$@"' "$scratch" "$@"
}

# Starts a case: the process is in /outer/inner, and no folder but the root exists.
given() {
    case_name="version $version, $1"
    rm -rf "$tree" && mkdir "$tree"
    if [ "$version" = 1 ]; then
        printf '%s\n' 5:cpuset:/other 4:memory:/outer/inner 3:cpu,cpuacct:/outer/inner 0::/other
    else
        echo 0::/outer/inner
    fi >"$scratch/membership"
}

# write FOLDER FILE LINE...
write() {
    folder=$tree/$1 file=$2
    shift 2
    mkdir -p "$folder" && printf '%s\n' "$@" >"$folder/$file"
}

# memory_limit GROUP MIB|none
memory_limit() {
    case $version,$2 in
    1,none) write "memory/$1" memory.limit_in_bytes 9223372036854771712 ;;
    1,*) write "memory/$1" memory.limit_in_bytes $(($2 * mib)) ;;
    2,none) write "$1" memory.max max ;;
    2,*) write "$1" memory.max $(($2 * mib)) ;;
    esac
    memory_used "$1" 0 0 0
}

# memory_used GROUP ANONYMOUS_MIB SHARED_MIB CACHED_MIB
memory_used() {
    if [ "$version" = 1 ]; then
        write "memory/$1" memory.stat "cache 0" "rss 0" "shmem 0" "total_cache $((($3 + $4) * mib))" \
            "total_rss $(($2 * mib))" "total_rss_huge 0" "total_shmem $(($3 * mib))"
    else
        write "$1" memory.stat "anon $(($2 * mib))" "file $((($3 + $4) * mib))" \
            "shmem $(($3 * mib))" "anon_thp 0" "shmem_thp 0"
    fi
}

# cpu_quota GROUP MICROSECONDS|none, in each period of 50000
cpu_quota() {
    if [ "$version" = 1 ]; then
        write "cpu/$1" cpu.cfs_quota_us "$(echo "$2" | sed s/none/-1/)"
        write "cpu/$1" cpu.cfs_period_us 50000
    else
        write "$1" cpu.max "$(echo "$2" | sed s/none/max/) 50000"
    fi
}

expect() {
    with_mocks "$scratch/cgroup_program" "$@" || fail "$case_name: \"$*\" ended with status $?"
}

check_memory() {
    given "a limit on the process's own group"
    memory_limit outer/inner $limit_mib
    expect stays-within $limit_mib

    given "a tighter limit on the group above"
    memory_limit outer/inner 4096
    memory_limit outer $limit_mib
    expect refuses $limit_mib

    given "a container, where only the root exists"
    memory_limit . $limit_mib
    expect refuses $limit_mib

    given "a limit on another group alone"
    memory_limit outer/inner none
    memory_limit other 16
    expect grants $limit_mib

    given "a group that other processes have nearly filled"
    memory_limit outer/inner 1024
    memory_used outer/inner 500 500 0
    expect refuses $limit_mib

    given "a group that is full of cached files"
    memory_limit outer/inner 1024
    memory_used outer/inner 0 0 1000
    expect grants $limit_mib
}

check_cpus() {
    given "half a CPU"
    cpu_quota outer/inner 25000
    expect markers 1

    given "a little more than one CPU"
    cpu_quota outer/inner 55000
    expect markers 2

    given "a tighter quota on the group above"
    cpu_quota outer/inner 400000
    cpu_quota outer 50000
    expect markers 1

    given "a quota on another group alone"
    cpu_quota outer/inner none
    cpu_quota other 50000
    expect markers 256
}

refusal=$(with_mocks true 2>&1) || skip "cannot mount mock files in a private namespace: $refusal"
build cgroup_program
for version in 1 2; do
    check_cpus
    check_memory
done
