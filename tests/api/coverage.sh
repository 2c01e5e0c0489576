#!/bin/sh
# Fails if the shared library exports a name that is not public, or one that no test mentions.
# Run from the build folder, with $srcdir naming the sources.
set -eu

library=.libs/libgleaner.so
hard_error=99

symbols=$(nm -D --defined-only "$library" | awk '{ sub(/@.*/, "", $NF); print $NF }')
if [ -z "$symbols" ]; then
    echo "$library: found no exported symbols; run make first" >&2
    exit $hard_error
fi

# Sources only: in an in-tree build, objects and logs under tests/ name symbols too.
mentioned=$(find "${srcdir:-.}/tests" -type f \
    \( -name '*.[ch]' -o -name '*.cc' -o -name '*.cpp' -o -name '*.sh' \) \
    -exec grep -ohwE '(GC|gleaner)_[A-Za-z0-9_]+' {} + | sort -u)

status=0
for symbol in $symbols; do
    case $symbol in
    _end) ;;
    GC_* | gleaner_*)
        if ! echo "$mentioned" | grep -qxF "$symbol"; then
            echo "$symbol is exported, but no file under tests/ names it" >&2
            status=1
        fi
        ;;
    *)
        echo "$symbol is exported, but is not a public name" >&2
        status=1
        ;;
    esac
done
exit $status
