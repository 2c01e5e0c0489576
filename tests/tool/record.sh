#!/bin/sh
# A recording tells what is live, who allocated it, and which root keeps it.

# shellcheck source=tests/tool/support.sh
. "${srcdir:-.}/tests/tool/support.sh"

compile_client
expect 0 gleaner run ./client
[ ! -s err ] || fail "run said: $(cat err)"
expect 0 gleaner run --stats ./client
grep -q 'Collections  *[1-9][0-9]* full' err || fail "no collections in: $(cat err)"
has err "Collector's share"

expect 0 gleaner record -o recording ./client
has recording '"kind":"collector"'
expect 0 gleaner report --top 1 recording
has out "#0 remember ($top/tests/tool/$(place client.c entry))"
has out 'kept alive by variable history in client'

compile_client -O0
expect 0 gleaner report recording
has err 'rebuilt since the recording'
lacks out remember

compile leaky
expect 0 gleaner record -o recording --unwind always ./leaky fork
has recording '"kind":"malloc"'
expect 0 gleaner report --top 1 recording
has out "$(place leaky.c kept))"
has out 'kept alive by variable kept in leaky'
grep -q '^  recording\.[0-9]*: process' out || fail "the child is not listed: $(cat out)"

expect 0 gleaner record -o recording --mode leaks ./leaky leak
expect 0 gleaner report recording
has out 'Direct leak of 24000 bytes in 1000 blocks'
