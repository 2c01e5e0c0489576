#!/bin/sh
# A threaded program that has a collector of its own runs under the preload, and both do their work.

# shellcheck source=tests/preload/preload_support.sh
. "${srcdir:-.}/tests/preload/preload_support.sh"

# shellcheck disable=SC2086 # CC may hold arguments.
compile() {
    $CC -O1 -g -pthread -DGC_THREADS -I"$srcdir/include" "$@"
}

# check NAME LINKER_ARGUMENT...
check() {
    program=$scratch/$1
    shift
    compile -o "$program" "$scratch/program.o" "$@" || return
    for mode in careful eager guard; do
        under $mode 512K "$program"
    done
}

compile -c -o "$scratch/program.o" "$srcdir/tests/preload/collector_program.c" ||
    fail "collector_program.c does not build"
check shared "$libraries/libgleaner.so" -Wl,-rpath,"$libraries" || fail "it does not link"
check static libgleaner.a || fail "it does not link statically"
check libgc -lgc || skip "libgc is not installed"
