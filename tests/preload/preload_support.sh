# shellcheck shell=sh
# Sourced by the scripts that run programs under the malloc replacement.

# shellcheck source=tests/safety/script_support.sh
. "${srcdir:-.}/tests/safety/script_support.sh"

preload=$libraries/libgleaner-malloc.so

# under MODE SCAN_EVERY COMMAND...: prints the command's output, and fails unless scans really ran.
under() {
    mode=$1 every=$2
    shift 2
    timeout 120 env LD_PRELOAD="$preload" GLEANER_MODE="$mode" GLEANER_SCAN_EVERY="$every" \
        GLEANER_LOG=1 "$@" 2>"$scratch/log" ||
        fail "$1 ended with status $? in $mode mode: $(tail -n 5 "$scratch/log")" >&2
    [ "$(grep -c '^gleaner: scan [0-9]' "$scratch/log")" -ge 5 ] ||
        fail "$1 was hardly scanned in $mode mode: $(tail -n 5 "$scratch/log")" >&2
}

# same_in_each_mode SCAN_EVERY COMMAND...
same_in_each_mode() {
    every=$1
    shift
    "$@" >"$scratch/expected" || fail "$1 fails without the preload"
    for mode in careful eager guard; do
        under "$mode" "$every" "$@" >"$scratch/output"
        cmp "$scratch/expected" "$scratch/output" || fail "$1 gave other output in $mode mode"
    done
}
