#!/bin/sh
# A recording of version 1 opens, also when it was cut short.

# shellcheck source=tests/tool/support.sh
. "${srcdir:-.}/tests/tool/support.sh"

expect 0 gleaner report "$fixture"
has out '1 full, 1 minor, 1 incremental'
has out 'max 3.0 ms'
has out '5.0% of the time'
has out 'peak 18.0 MiB'
has out 'Snapshot 2 (request, at 63.0 ms): an estimated 4.0 MiB live'
has out '3.0 MiB in 3072 blocks (+2.0 MiB since the first snapshot)'
has out 'kept alive by static data at server+0x4040'
has out '7 objects of 1.0 KiB from server+0x11a9'
has out 'a scan was skipped'
lacks out "$(printf '\033')"
has err 'no names from /nonexistent/server: No such file'

expect 0 gleaner report --top 1 "$fixture"
lacks out '1.0 MiB in 1 block'

expect 0 gleaner report --snapshot last "$fixture"
[ "$(grep 'leak of' out | cut -d, -f1 | tr '\n' /)" = "Direct leak of 4096 bytes in 16 blocks/\
Indirect leak of 300 bytes in 3 blocks/Direct leak of 64 bytes in 1 block/" ] ||
    fail "leaks are not merged and sorted: $(cat out)"

printf '# A comment\n\n  leak:^/nonexistent/<*.so$ \nleak:^server\nleak:serve$\nleak:s?rver\n' >rules
expect 0 gleaner report --snapshot 3 --suppressions rules "$fixture"
has out '.so$: 4196 bytes in 17 blocks'
has out 'Total: 64 bytes in 1 block leaked directly, 200 bytes in 2 blocks indirectly'

# The allocator's own frames are left out.
sed 's|<img src=x>.so|libgc.so.1|' "$fixture" >inner
expect 0 gleaner report inner
has out '#0 generated code'

# The cut falls in the last snapshot's closing record.
head -c -60 "$fixture" >cut.jsonl
expect 0 gleaner report --snapshot last cut.jsonl
has out 'Snapshot 2 '
has out 'ended abruptly'

cp "$fixture" first
sed 's/"pid":71,"parent":70/"pid":72,"parent":71/' first >first.72
sed 's/"pid":71,"parent":70/"pid":9,"parent":72/' first >first.9.1
sed 's/"pid":71,"parent":70/"pid":31,"parent":30/' first >first.31
expect 0 gleaner report first
has out 'first.72: process 72'
has out 'first.9.1: process 9'
lacks out first.31
