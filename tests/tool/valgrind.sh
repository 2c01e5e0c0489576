#!/bin/sh
# The leaks, their sizes and their source lines are those that valgrind finds.

# shellcheck source=tests/tool/support.sh
. "${srcdir:-.}/tests/tool/support.sh"

need valgrind jq
compile leaky -gdwarf-4

# A line for each stack: its bytes, its blocks and its lines in leaky.c.  valgrind counts what a
# block leaks indirectly with that block too, which is left out here.
expect 0 valgrind --leak-check=full --show-leak-kinds=definite,indirect --num-callers=30 \
    ./leaky leak
tr -d , <err | awk '
    / lost in loss record/ {
        bytes = $3 ~ /^\(/ ? substr($3, 2) : $2
        for (i = 1; $i != "blocks"; i++) blocks = $i
        row = (/definitely/ ? "direct " : "indirect ") bytes " " blocks
    }
    row && match($0, /leaky\.c:[0-9]+/) { row = row " " substr($0, RSTART + 8, RLENGTH - 8) }
    row && NF == 1 { print row; row = "" }' | sort >wanted
[ "$(wc -l <wanted)" = 7 ] || fail "valgrind did not find the planted leaks: $(cat err)"

for when in sampled always; do
    expect 0 gleaner leaks --unwind $when --json report ./leaky leak
    jq -r '.processes[0].leaks[] | [if .direct then "direct" else "indirect" end, .bytes, .blocks,
        (.stack[] | select(.file // "" | endswith("leaky.c")) | .line)] | join(" ")' report |
        sort >found
    diff wanted found || fail "with --unwind $when, the leaks differ from valgrind's"
done
