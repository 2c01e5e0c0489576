#!/bin/sh
# The trace holds each pause and phase, and pprof finds the names in the heap profile.

# shellcheck source=tests/tool/support.sh
. "${srcdir:-.}/tests/tool/support.sh"

need jq
expect 0 gleaner report --trace trace "$fixture"
holds trace '[.traceEvents[] | select(.ph == "X") | [.name, .ts, .dur]][:3] ==
    [["full", 1000, 1000], ["stop", 1000, 100], ["mark", 1100, 900]]'
holds trace '[.traceEvents[] | select(.ph == "C") | .args.rss] | length == 5 and max == 18874368'

need google-pprof
for flags in '-fPIE -pie' '-fno-PIE -no-pie'; do
    # shellcheck disable=SC2086 # These are two flags.
    compile leaky $flags
    expect 0 gleaner record -o recording --unwind always ./leaky
    expect 0 gleaner report --pprof profile recording
    expect 0 google-pprof --text --lines "$scratch/leaky" profile
    grep -q "^ *1\.0 .* xmalloc .*$(place leaky.c wrapper)" out || fail "no xmalloc: $(cat out)"
    grep -q "1\.0 .* main .*$(place leaky.c kept)" out || fail "no main: $(cat out)"
done
