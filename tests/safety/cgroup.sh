#!/bin/sh
# Under a cgroup's memory limit, garbage passes, and too much live data gives NULL and not a kill.
# The cgroup is made below the caller's own, whose settings are left as they are.

# shellcheck source=tests/safety/script_support.sh
. "${srcdir:-.}/tests/safety/script_support.sh"

limit_mib=96

own=$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)
if [ -n "$own" ]; then
    group=/sys/fs/cgroup/memory$own/gleaner-test-$$
    limit_file=memory.limit_in_bytes
else
    group=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)/gleaner-test-$$
    limit_file=memory.max
fi

build cgroup_program

mkdir "$group" 2>/dev/null || skip "cannot create the cgroup $group"
trap 'rmdir "$group/inner" "$group" 2>/dev/null; rm -rf "$scratch"' EXIT
[ -w "$group/$limit_file" ] || skip "the memory controller is not delegated to $group"
echo $((limit_mib * 1024 * 1024)) >"$group/$limit_file" || skip "cannot set a memory limit"

run_in() {
    # shellcheck disable=SC2016 # The inner shell expands these.
    sh -c 'echo $$ >"$1/cgroup.procs" || exit 77; exec "$2" "$3"' sh \
        "$1" "$scratch/cgroup_program" "$limit_mib"
    status=$?
    [ $status -ne 77 ] || skip "cannot move a process to $1"
    [ $status -le 128 ] || fail "the program was killed by signal $((status - 128)) in $1"
    [ $status -eq 0 ] || fail "the program failed in $1"
}

run_in "$group"

# A limit also binds the cgroups below the one that sets it.
mkdir "$group/inner" || skip "cannot create a nested cgroup"
run_in "$group/inner"
