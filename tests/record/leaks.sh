#!/bin/sh
# The malloc replacement finds exactly the blocks that are lost, and records those that are not.
# shellcheck source=tests/record/support.sh
. "${srcdir:=.}/tests/record/support.sh"
compile leaky
compile ask
preload=LD_PRELOAD=$libraries/libgleaner-malloc.so

from() {
    echo "latest | of(\"$1\") | map(select(.stack | IN($(stacks_in leaky "$2")[])))"
}

# expect_leaks FUNCTION DIRECT_BYTES INDIRECT_BYTES
expect_leaks() {
    expect "$1 leaks $2 bytes directly and $3 indirectly" \
        "$(from leak "$1") | [(true, false) as \$direct |
            map(select(.direct == \$direct).bytes) | add // 0] == [$2, $3]"
}

for unwinding in sampled always; do
    record "$preload" GLEANER_MODE=leaks GLEANER_UNWIND=$unwinding "$scratch/leaky"
    [ $? = 3 ] || fail "the exit status changed"
    expect "the kind is leaks" '.[0].kind == "leaks" and .[-1].type == "end"'
    expect_leaks lose_many 10000 0
    expect_leaks lose_tree 48 14
    expect_leaks lose_cycle 200 24
    expect_leaks lose_large 5000001 0
    expect_leaks lose_behind_reused_block 33 0
    expect_leaks lose_behind_regrown_block 34 0
    expect_leaks lose_but_for_its_end 35 0
    expect_leaks lose_in_dead_frame 72 0
    expect_leaks lose_in_thread 73 0
    expect_leaks lose_with_thread 38 0
    expect "nothing else leaks" 'latest | of("leak") | map(.blocks) | add == 1013'
    expect "the leaves belong to their root" \
        "($(from leak new_leaf) | map(.owner) | unique) ==
         ($(from leak lose_tree) | map(select(.direct).stack))"
done

record "$preload" GLEANER_MODE=leaks "$scratch/leaky" clean
expect "a clean program has no leaks" 'of("snapshot_end") != [] and of("leak") == []'

env "$preload" GLEANER_MODE=leaks "$scratch/leaky" clean 2>"$scratch/errors"
[ ! -s "$scratch/errors" ] || fail "a clean program gets a report: $(cat "$scratch/errors")"
env "$preload" GLEANER_MODE=leaks "$scratch/leaky" 2>"$scratch/errors"
[ $? = 3 ] || fail "the report changed the exit status"
grep -q "leaked 5010536 bytes in 1013 blocks" "$scratch/errors" || fail "the printed total is wrong"
grep -q "/leaky+0x" "$scratch/errors" || fail "the printed report has no frames"

serve "$preload" GLEANER_MODE=leaks "$scratch/leaky" serve
for count in 1 2; do
    [ "$("$scratch/ask" "$server")" = "$recording" ] || fail "request $count gets no answer"
    expect_leaks lose_many 10000 0
    expect_leaks lose_tree 48 14
done
stop_server

variable=$(nm -t d "$scratch/leaky" | awk '$3 == "kept" {print $1 + 24}')
for mode in careful eager guard; do
    record "$preload" GLEANER_MODE=$mode "$scratch/leaky" clean
    expect "live memory is exact in mode $mode" \
        ".[0].kind == \"malloc\" and ($(from live keep_list) | map(.bytes) | add == 100000)"
    [ $mode = guard ] || expect "a path starts at the variable in mode $mode" \
        "$(from path keep_list)[0].root.address == $variable"
done

compile_client
for pair in careful:collector leaks:leaks; do
    record "$preload" GLEANER_MODE="${pair%:*}" "$scratch/client"
    expect "with both libraries in mode ${pair%:*}, there is one recording" \
        ".[0].kind == \"${pair#*:}\" and (of(\"header\") + of(\"end\") | length) == 2"
    [ "$(echo "$recording"*)" = "$recording" ] || fail "one process wrote two files"
done
