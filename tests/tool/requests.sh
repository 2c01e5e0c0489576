#!/bin/sh
# A running program gives a leak report or a snapshot when asked, and goes on.

# shellcheck source=tests/tool/support.sh
. "${srcdir:-.}/tests/tool/support.sh"

compile leaky
mkfifo requests

# The server ends when its input does, so it cannot outlive the test.
gleaner leaks ./leaky serve <requests 2>final &
exec 3>requests
echo first >&3
await_file first
expect 23 gleaner leaks --error-exitcode 23 --pid "$(cat first)"
has out 'Direct leak of 24000 bytes in 1000 blocks'
echo second >&3
await_file second
expect 0 gleaner leaks --pid $!
has out 'Direct leak of 48000 bytes in 2000 blocks'
exec 3>&-
wait $! || fail "the server failed"
has final 'Total: 48000 bytes'

# A daemon outlives the command, and can still be asked.
exec 3<>requests
expect 0 gleaner leaks sh -c './leaky serve <requests & exit' 3>&-
has err 'still running'
echo daemon >&3
await_file daemon
expect 0 gleaner leaks --pid "$(cat daemon)"
has out 'Direct leak of 24000 bytes in 1000 blocks'
exec 3>&-

rm requests && mkfifo requests
gleaner record -o recording --unwind always ./leaky serve <requests &
exec 3>requests
echo third >&3
await_file third
expect 0 gleaner snapshot $!
has out "$(place leaky.c kept))"
expect 125 gleaner leaks --pid $!
has err 'is not tracking leaks'
kill -KILL $!
wait $!
expect 0 gleaner report --snapshot last recording
has out '(request, at'
expect 125 gleaner snapshot $!
has err 'there is no process'
