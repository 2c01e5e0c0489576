#!/bin/sh
# An installed Gleaner works in each way that a program can use it.
#
# usage: use.sh BINDIR LIBDIR
# shellcheck disable=SC2046,SC2086 # CC, CXX and pkg-config's output hold several arguments.
set -eu
gleaner=${1-}/gleaner libdir=${2:?usage: use.sh BINDIR LIBDIR}
: "${CXX:=c++}"

# shellcheck source=tests/safety/script_support.sh
. "${srcdir:-.}/tests/safety/script_support.sh"

cp "$srcdir/examples/threads.c" "$srcdir/examples/containers.cc" "$srcdir/examples/leaky.c" \
    "$srcdir/tests/consumers/CMakeLists.txt" "$scratch"
cd "$scratch"
export PKG_CONFIG_PATH="$libdir/pkgconfig"

# runs_on_installed_library PROGRAM
runs_on_installed_library() {
    ldd "$1" | grep -qF "libgleaner.so.0 => $libdir/" || fail "$1 does not load $libdir's library"
    "$1"
}

links_through_pkg_config() {
    $CC threads.c -o shared $(pkg-config --cflags --libs gleaner)
    runs_on_installed_library ./shared
}

links_through_cmake() {
    command -v cmake >/dev/null || exit 77
    cmake -S . -B cmake
    cmake --build cmake
    runs_on_installed_library cmake/threads
}

links_statically() {
    $CC threads.c -o static $(pkg-config --cflags gleaner) "$libdir/libgleaner.a" -pthread
    ! ldd static | grep libgleaner || fail "the program needs the shared library"
    ./static
    $CC -static threads.c -o fully_static $(pkg-config --static --cflags --libs gleaner)
    ./fully_static
}

archive_defines_only_public_names() {
    nm --extern-only --defined-only --format=just-symbols "$libdir/libgleaner.a" >names
    grep -qx GC_malloc names
    ! grep -v '^GC_\|^gleaner_' names || fail "these names could clash with a program's"
}

stands_in_for_libgc() {
    PKG_CONFIG_PATH=$libdir/gleaner/pkgconfig
    $CXX -std=c++17 containers.cc -o drop_in $(pkg-config --cflags --libs bdw-gc) -lgccpp
    runs_on_installed_library ./drop_in
    cmp "$libdir/gleaner/libgc.so.1" "$libdir/libgleaner.so"
}

leaves_libgc_alone() {
    for path in "$libdir"/libgc*.so*; do
        ! grep -qs gleaner_ "$path" || fail "$path would shadow the system's libgc"
    done
    ! grep -qs Gleaner "$libdir/pkgconfig/bdw-gc.pc" || fail "bdw-gc.pc would shadow the system's"
}

# reclaims_leaks COMMAND...: the command starts a program that leaks 950 MiB, and it stays small.
reclaims_leaks() {
    $CC -g leaky.c -o leaky
    "$@" ./leaky >output
    peak=$(sed 's/.* peak of \([0-9]*\) MiB/\1/' output)
    [ "$peak" -lt 400 ] || fail "the program's memory grew to $peak MiB"
}

preload_reclaims_leaks() {
    reclaims_leaks env LD_PRELOAD="$libdir/libgleaner-malloc.so"
}

# The command is not built where libdw or Jansson is missing.
need_command() {
    pkg-config --exists libdw jansson || exit 77
}

command_replaces_malloc() {
    need_command
    reclaims_leaks "$gleaner" malloc
}

command_runs_a_client_of_libgc() {
    need_command
    env -u PKG_CONFIG_PATH pkg-config --exists bdw-gc || exit 77
    $CC threads.c -o client -pthread $(env -u PKG_CONFIG_PATH pkg-config --cflags --libs bdw-gc)
    GC_PRINT_STATS=1 "$gleaner" run ./client 2>collections
    grep '^gleaner: collection' collections
}

# A subshell in a condition would ignore set -e, so the status is read afterwards.
set +e
for promise in links_through_pkg_config links_through_cmake links_statically \
    archive_defines_only_public_names stands_in_for_libgc leaves_libgc_alone \
    preload_reclaims_leaks command_replaces_malloc command_runs_a_client_of_libgc; do
    (set -e && "$promise") >log 2>&1
    case $? in
    0) echo "PASS: $promise" ;;
    77) echo "SKIP: $promise" ;;
    *) cat log && fail "$promise" ;;
    esac
done
