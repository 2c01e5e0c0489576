# shellcheck shell=sh
# Sourced by the recorder's test scripts.

# shellcheck source=tests/safety/script_support.sh
. "${srcdir:=.}/tests/safety/script_support.sh"

command -v jq >/dev/null || skip "jq is missing"
recording=$scratch/recording
server=
trap '[ -z "$server" ] || kill -KILL "$server"; rm -rf "$scratch"' EXIT

# compile NAME [FLAG...]: makes $scratch/NAME from tests/record/NAME.c.
compile() {
    name=$1
    shift
    # shellcheck disable=SC2086 # CC may hold arguments.
    $CC -O1 -g -fomit-frame-pointer -D_GNU_SOURCE -I"$srcdir/include" -o "$scratch/$name" \
        "$srcdir/tests/record/$name.c" -pthread "$@" || fail "$name.c does not build"
}

compile_client() {
    compile client "$libraries/libgleaner.so" -Wl,-rpath,"$libraries"
}

# record [SETTING...] COMMAND...
record() {
    rm -f "$recording"*
    env GLEANER_RECORD="$recording" "$@"
}

# serve [SETTING...] COMMAND...: records a command that prints its pid, and sets $server.
serve() {
    rm -f "$scratch/pipe" && mkfifo "$scratch/pipe"
    record "$@" >"$scratch/pipe" &
    read -r server <"$scratch/pipe" || fail "the server did not start"
}

stop_server() {
    kill -KILL "$server"
    server=
    wait
}

# expect PROMISE FILTER [FILE]: jq's filter must be true of the array of records.
expect() {
    jq -es "def of(t): map(select(.type == t));
            def latest: .[(map(.type) | rindex(\"snapshot\")):]; $2" "${3:-$recording}" >/dev/null ||
        fail "$1"
}

# stacks_in PROGRAM FUNCTION: a JSON array of the stacks that pass through the function.
stacks_in() {
    # shellcheck disable=SC2046 # The address and the size are two words.
    set -- "$1" $(nm -St d "$scratch/$1" | awk -v name="$2" '$4 == name {print $1 + 0, $2 + 0}')
    jq -cs "map(select(.type == \"module\" and (.path | endswith(\"/$1\"))))[0].id as \$program |
        map(select(any(.frames[]?; .[0] == \$program and .[1] > $2 and .[1] <= $2 + $3)).id)" \
        "$recording"
}
