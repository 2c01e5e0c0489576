# shellcheck shell=sh
# Sourced by the test scripts, which run from the build folder with $srcdir and $CC.

: "${srcdir:=.}" "${CC:=cc}"
libraries=$PWD/.libs
scratch=$(mktemp -d) || exit 99
trap 'rm -rf "$scratch"' EXIT
trap 'exit 99' HUP INT TERM

skip() {
    echo "SKIP: $*"
    exit 77
}

fail() {
    echo "FAIL: $*"
    exit 1
}

# build NAME [FLAG...]: compiles tests/safety/NAME.c to $scratch/NAME.
build() {
    name=$1
    shift
    # shellcheck disable=SC2086 # CC may hold arguments.
    $CC -O1 -g -D_GNU_SOURCE -DGC_THREADS -DGC_NO_THREAD_REDIRECTS -I"$srcdir" -I"$srcdir/include" \
        "$@" -o "$scratch/$name" "$srcdir/tests/safety/$name.c" "$srcdir/tests/support/garbage.c" \
        -pthread "$libraries/libgleaner.so" -Wl,-rpath,"$libraries" ||
        fail "$name.c does not build"
}
