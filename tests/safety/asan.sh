#!/bin/sh
# Objects that only AddressSanitizer's fake frames hold survive, and the sanitizer reports nothing.

# shellcheck source=tests/safety/script_support.sh
. "${srcdir:-.}/tests/safety/script_support.sh"

export ASAN_OPTIONS=detect_stack_use_after_return=1:detect_leaks=0

echo 'int main(void) { return 0; }' >"$scratch/empty.c"
# shellcheck disable=SC2086 # CC may hold arguments.
if ! $CC -fsanitize=address -o "$scratch/empty" "$scratch/empty.c" || ! "$scratch/empty"; then
    skip "$CC cannot build and run a program with -fsanitize=address"
fi

build asan_program -fsanitize=address
"$scratch/asan_program"
