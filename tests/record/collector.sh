#!/bin/sh
# A recording of a program on the collector says what is alive, who allocated it and what holds it.
# shellcheck source=tests/record/support.sh
. "${srcdir:=.}/tests/record/support.sh"
compile_client

from() {
    echo "latest | of(\"$1\") | map(select(.stack | IN($(stacks_in client "$2")[])))"
}

record "$scratch/client" hold || fail "the client failed"
expect "the header comes first, and the end last" \
    '.[0].kind == "collector" and .[0].command[1] == "hold" and .[-1].type == "end"'
expect "no collection is missing" \
    'of("collection") | length > 1 and .[-1].number - .[0].number == length - 1'
expect "collections have phases" \
    'of("collection") | all(.pause > 0 and .rss > 0 and any(.phases[]; .[0] == "mark"))'
expect "the last collection shows what is live" \
    'of("collection")[-1].live / 1048576 | . >= 80 and . < 82'
expect "there is a snapshot at exit" 'latest | .[0].reason == "exit" and any(.type == "snapshot_end")'

for site in keep_node keep_batch keep_in_thread keep_registered; do
    expect "$site holds about 16 MiB" \
        "$(from live $site) | map(.bytes) | add / 1048576 | . > 11 and . < 21"
done
for site in drop_node free_by_hand; do
    expect "$site holds next to nothing" "$(from live $site) | map(.bytes) | add < 600000"
done

variable=$(nm -t d "$scratch/client" | awk '$3 == "in_data" {print $1 + 0}')
expect "a path starts at the variable" \
    "$(from path keep_node)[0].root | .kind == \"data\" and .address == $variable"
for pair in keep_in_thread:thread-local keep_registered:registered keep_uncollectable:uncollectable; do
    expect "the root of $pair is named" "$(from path "${pair%:*}") | any(.root.kind == \"${pair#*:}\")"
done

record GLEANER_UNWIND=never "$scratch/client" hold
expect "without unwinding there are only sizes and times" \
    'map(.type) | unique == ["collection", "end", "header", "usage"]'

record "$scratch/client" disable
expect "a missing snapshot is explained" 'of("snapshot") == [] and (of("note") | length) == 1'

GLEANER_RECORD=$scratch/none/file "$scratch/client" 2>"$scratch/errors" || fail "the client failed"
grep -q "none/file: No such file" "$scratch/errors" || fail "an unwritable path is not reported"
