# shellcheck shell=sh
# Sourced by the tests of the command, which then run in their scratch folder.

# shellcheck source=tests/safety/script_support.sh
. "${srcdir:-.}/tests/safety/script_support.sh"

top=$(cd "$srcdir" && pwd)
# shellcheck disable=SC2034 # The tests use it.
fixture=$top/tests/tool/version-1.jsonl
PATH=$PWD:$PATH
export LC_ALL=C TMPDIR="$scratch"
cd "$scratch" || exit 99

need() {
    for program; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
}

# compile NAME [FLAG...]: builds ./NAME from tests/tool/NAME.c, without frame pointers.
compile() {
    name=$1
    shift
    # shellcheck disable=SC2086 # CC may hold arguments.
    $CC -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls -fno-builtin -D_GNU_SOURCE \
        -I"$top/include" -o "$name" "$top/tests/tool/$name.c" "$@" || fail "$name.c does not build"
}

# Builds ./client as if against libgc, whether or not that is installed.
compile_client() {
    echo 'void GC_init(void) {} void GC_malloc(void) {} void GC_gcollect(void) {}' >stub.c
    # shellcheck disable=SC2086 # CC may hold arguments.
    $CC -shared -fPIC -Wl,-soname,libgc.so.1 -o stub.so stub.c || fail "the stub does not build"
    compile client ./stub.so "$@"
}

# expect STATUS COMMAND...: runs it, with its output in ./out and ./err.
expect() {
    wanted=$1
    shift
    "$@" >out 2>err
    status=$?
    [ $status = "$wanted" ] || fail "status $status, not $wanted, from: $*: $(cat out err)"
}

has() {
    grep -qF -- "$2" "$1" || fail "\"$2\" is not in $1: $(head -c 6000 "$1")"
}

lacks() {
    ! grep -qF -- "$2" "$1" || fail "\"$2\" is in $1: $(head -c 6000 "$1")"
}

# holds FILE CONDITION: a condition in jq's language.
holds() {
    jq -e "$2" "$1" >/dev/null || fail "$2 is false of $1: $(head -c 6000 "$1")"
}

# place FILE WORD: gives FILE:LINE for the line of a test program that has the word as its comment.
place() {
    echo "$1:$(grep -n "/\* $2 \*/" "$top/tests/tool/$1" | cut -d: -f1)"
}

await_file() {
    for _ in $(seq 600); do
        [ -s "$1" ] && return
        sleep 0.1
    done
    fail "$1 did not appear"
}
