#!/bin/sh
# Runs small programs on whichever real clients of libgc are installed, unmodified.
#
# usage: run.sh FOLDER [CLIENT...]
#
# FOLDER holds the libgc.so.1 to test.  A client passes if it loaded that library, exited with
# status 0 and printed what its .expected file holds.

# shellcheck disable=SC2317 # The run_ functions are called by name.

all_clients='guile crystal crystal_mt nix ecl neko w3m poke asymptote'

if [ $# -lt 1 ] || [ ! -e "$1/libgc.so.1" ]; then
    echo "usage: $0 FOLDER [CLIENT...]" >&2
    echo "FOLDER must hold libgc.so.1; the clients are: $all_clients" >&2
    exit 2
fi
folder=$(cd "$1" && pwd)
shift
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d) || exit 2
trap 'rm -rf "$scratch"' EXIT
trap 'exit 2' HUP INT TERM
cd "$scratch" || exit 2

# Keep the clients away from the user's settings and caches.
export HOME="$scratch" XDG_CACHE_HOME="$scratch" XDG_CONFIG_HOME="$scratch" LC_ALL=C

# Runs a command on the library under test, and has the loader record what it loads.
on_library() {
    timeout 120 env LD_LIBRARY_PATH="$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" \
        LD_DEBUG=libs LD_DEBUG_OUTPUT="$scratch/loaded" "$@"
}

run_guile() {
    on_library guile --no-auto-compile "$here/guile.scm"
}

run_crystal() {
    crystal build --no-debug "$@" -o crystal-program "$here/crystal.cr" >&2 &&
        on_library CRYSTAL_WORKERS=4 ./crystal-program
}

run_crystal_mt() {
    run_crystal -Dpreview_mt
}

# Without an initial size, Nix asks for so large a heap that it would never collect.
run_nix() {
    on_library GC_INITIAL_HEAP_SIZE=1M NIX_CONF_DIR="$scratch" NIX_STATE_DIR="$scratch/nix" \
        NIX_PATH= nix-instantiate --store dummy:// --eval --strict "$here/nix.nix"
}

run_ecl() {
    on_library ecl --norc --shell "$here/ecl.lisp"
}

run_neko() {
    cp "$here/neko.neko" . && nekoc neko.neko >&2 && on_library neko neko.n
}

# The page is long, so only a count of its rows and a sum over their cells are compared.
run_w3m() {
    awk -f "$here/w3m.awk" >page.html &&
        on_library W3M_DIR="$scratch/w3m" w3m -dump -cols 100 -T text/html page.html >page.txt &&
        awk '$1 == "row" { rows++; sum += $2 * $3 % 1009 } END { print rows, sum }' page.txt
}

run_poke() {
    on_library poke -q -L "$here/poke.pk"
}

run_asymptote() {
    on_library ASYMPTOTE_HOME="$scratch/asy" asy -noV -tex none "$here/asymptote.asy"
}

command_of() {
    case $1 in
    crystal_mt) echo crystal ;;
    nix) echo nix-instantiate ;;
    neko) echo nekoc ;;
    asymptote) echo asy ;;
    *) echo "$1" ;;
    esac
}

# Prints why the client fails, or nothing.
find_fault() {
    rm -f loaded.*
    "run_$1" </dev/null >output 2>errors
    status=$?
    if [ $status -ne 0 ]; then
        echo "exit status $status"
    elif ! grep -qsF "calling init: $folder/libgc.so.1" loaded.*; then
        echo "it did not load $folder/libgc.so.1"
    elif ! diff -u "$here/${1%_mt}.expected" output >>errors; then
        echo "wrong output"
    fi
}

clients=${*:-$all_clients}
passed=0 failed=0 skipped=0
for client in $clients; do
    case " $all_clients " in
    *" $client "*) ;;
    *)
        echo "$0: no client is named $client; the clients are: $all_clients" >&2
        exit 2
        ;;
    esac
    if ! command -v "$(command_of "$client")" >/dev/null; then
        echo "SKIP: $client ($(command_of "$client") is not installed)"
        skipped=$((skipped + 1))
        continue
    fi
    fault=$(find_fault "$client")
    if [ -z "$fault" ]; then
        echo "PASS: $client"
        passed=$((passed + 1))
    else
        echo "FAIL: $client ($fault)"
        tail -n 40 errors | sed 's/^/    /'
        failed=$((failed + 1))
    fi
done

[ $((passed + failed)) -gt 0 ] || echo "No client is installed, so nothing was tested."
echo "$passed passed, $failed failed, $skipped skipped"
[ $failed -eq 0 ] && [ $passed -gt 0 ]
