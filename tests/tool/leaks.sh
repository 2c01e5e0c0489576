#!/bin/sh
# Planted leaks are reported by stack and source line, and a clean program gets no report.

# shellcheck source=tests/tool/support.sh
. "${srcdir:-.}/tests/tool/support.sh"

need jq objcopy
compile leaky

expect 0 gleaner leaks --error-exitcode 23 --json report ./leaky clean
[ ! -s err ] || fail "a clean program got a report: $(cat err)"
holds report '.processes | length == 1 and .[0].scanned and .[0].leaks == []'

expect 5 gleaner leaks ./leaky leak 5
expect 23 gleaner leaks --error-exitcode 23 --json report ./leaky leak
has err 'Direct leak of 24000 bytes in 1000 blocks'
has err 'Total: 124816 bytes in 1004 blocks leaked directly, 314 bytes in 9 blocks indirectly'
has err "#0 xmalloc ($top/tests/tool/$(place leaky.c wrapper))"
has err "#1 lose_often ($top/tests/tool/$(place leaky.c often))"
has err "#1 lose_inline ($top/tests/tool/$(place leaky.c inlined))"
has err "#2 lose_once ($top/tests/tool/$(place leaky.c once))"
lacks err "$(place leaky.c kept))"
holds report '.processes[0].leaks | map(.bytes) == [99999, 24000, 777, 250, 64, 24, 16]'
holds report '.processes[0].leaks | all(.stack[-1].function == "main")'

printf 'leak:lose_list\nleak:^lose_of*n$\n' >rules
expect 23 gleaner leaks --error-exitcode 23 --suppressions rules ./leaky leak
has err 'Suppressed by leak:lose_list: 330 bytes in 10 blocks'
has err 'Total: 100800 bytes in 3 blocks leaked directly, 0 bytes'
echo 'leak:leaky.c' >rules
expect 0 gleaner leaks --error-exitcode 23 --suppressions rules ./leaky leak

expect 0 gleaner leaks --json report ./leaky fork
holds report '.processes | map(.direct.bytes) == [24000, 4321] and .[1].parent == .[0].pid'
expect 23 gleaner leaks --error-exitcode 23 sh -c './leaky leak; true'
has err '(./leaky leak):'

# shellcheck disable=SC2016 # The inner shell expands it.
expect 137 gleaner leaks sh -c 'kill -KILL $$'
has err 'was not checked for leaks: it was ended by a signal'

objcopy --only-keep-debug leaky leaky.debug
objcopy --strip-all --add-gnu-debuglink=leaky.debug leaky
expect 0 gleaner leaks ./leaky leak
has err "$(place leaky.c often))"
rm leaky.debug
expect 0 gleaner leaks ./leaky leak
has err '#0 leaky+0x'

# shellcheck disable=SC2086 # CXX may hold arguments.
${CXX:-c++} -O1 -g -o leaky_class "$top/tests/tool/leaky_class.cc" || fail "C++ does not build"
expect 0 gleaner leaks ./leaky_class
has err 'shop::Cart::fill(int) ('
