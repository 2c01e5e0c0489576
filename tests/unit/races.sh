#!/bin/sh
# ThreadSanitizer finds no race in work stealing, or in how markers agree that they are done.

# shellcheck source=tests/safety/script_support.sh
. "${srcdir:-.}/tests/safety/script_support.sh"

export TSAN_OPTIONS=halt_on_error=1:atexit_sleep_ms=0

echo 'int main(void) { return 0; }' >"$scratch/empty.c"
# shellcheck disable=SC2086 # CC may hold arguments.
if ! $CC -fsanitize=thread -o "$scratch/empty" "$scratch/empty.c" || ! "$scratch/empty"; then
    skip "$CC cannot build and run a program with -fsanitize=thread"
fi

# -w, because gcc warns of each fence that the sanitizer does not model it.
# shellcheck disable=SC2086
(cd "$srcdir" && $CC -std=c11 -O1 -g -w -fsanitize=thread -pthread -D_GNU_SOURCE -DGC_BUILD \
    -DGC_THREADS -DGC_NO_THREAD_REDIRECTS -I. -Iinclude -o "$scratch/team_races" \
    tests/unit/team_races.c tests/unit/fixture.c src/collect/reference.c \
    src/base/*.c src/heap/*.c src/mark/*.c \
    platform/linux/memory.c platform/linux/process.c platform/linux/text_file.c \
    -Wl,--wrap=os_suggest_heap_base,--wrap=os_remap) || fail "team_races.c does not build"

timeout 300 "$scratch/team_races" || fail "team_races ended with status $?"
