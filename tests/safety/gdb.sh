#!/bin/sh
# A threaded program runs to its end under gdb, which does not stop at its collections.

# shellcheck source=tests/safety/script_support.sh
. "${srcdir:-.}/tests/safety/script_support.sh"

debug() {
    LC_ALL=C DEBUGINFOD_URLS='' timeout 120 gdb -nx -batch -ex run "$1" </dev/null 2>&1
}

command -v gdb >/dev/null || skip "gdb is not installed"
debug true | grep -q 'exited normally' || skip "gdb may not trace programs here"

build gdb_program
debug "$scratch/gdb_program" >"$scratch/log"
cat "$scratch/log"
if grep -q 'received signal' "$scratch/log"; then
    fail "gdb stopped at a signal"
fi
grep -q 'exited normally' "$scratch/log" || fail "the program did not finish"
