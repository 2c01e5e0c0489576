#!/bin/sh
# Each process has its own recording, answers requests, and ends as it would have.
# shellcheck source=tests/record/support.sh
. "${srcdir:=.}/tests/record/support.sh"
compile_client
compile ask

record "$scratch/client" fork
for file in "$recording" "$recording".*; do
    expect "a process defines its own stacks" \
        '(of("header") + of("end") | length) == 2 and of("live") != [] and
         (of("live") | map(.stack)) - (of("stack") | map(.id)) == []' "$file"
done
expect "the child's file is named for it" ".[0].pid == ${file##*.}" "$file"

record "$scratch/client" exec
expect "exec replaces the recording" '.[0].command[1] == "replaced"'
record GLEANER_RECORD_PID=1 "$scratch/client" exec
[ ! -e "$recording" ] || fail "a later process took the first one's file"
expect "exec replaces a later process's recording" \
    'of("header") | map(.command[1]) == ["replaced"]' "$(echo "$recording".*)"

[ "$(record timeout 30 "$scratch/client" end-thread)" = buffered ] ||
    fail "the process does not end with its last thread"

for action in idle busy daemon; do
    serve "$scratch/client" $action
    for count in 1 2; do
        file=$("$scratch/ask" "$server") || fail "the $action server does not answer"
        cp "$file" "$scratch/copy"
        expect "the $action server takes snapshot $count" \
            "(of(\"snapshot\") | map(select(.reason == \"request\")) | length) == $count and
             .[0].pid == $server and any(.type == \"live\" and .bytes >= 16777216)" "$scratch/copy"
    done
    stop_server
done

serve GLEANER_UNWIND=never "$scratch/client" idle
! "$scratch/ask" "$server" || fail "there is a socket without unwinding"
stop_server
