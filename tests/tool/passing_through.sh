#!/bin/sh
# Arguments, streams, signals and the exit status are the program's own.

# shellcheck source=tests/tool/support.sh
. "${srcdir:-.}/tests/tool/support.sh"

cat >show <<'END'
#!/bin/sh
printf '[%s]' "$@"
cat
echo complaint >&2
exit 7
END
chmod +x show
printf '[--help][a b][][*]input\n' >wanted
echo input >input

# shellcheck disable=SC2016 # The inner shells expand what is quoted.
for command in 'run --force' 'run --force --stats' malloc leaks 'record -o recording'; do
    # shellcheck disable=SC2086 # The command is several words.
    set -- gleaner $command
    expect 7 "$@" ./show --help 'a b' '' '*' <input
    cmp out wanted || fail "$command changed the arguments or a stream: $(cat out)"
    has err complaint

    expect 143 "$@" -- sh -c 'kill -TERM $$'

    # Only a death by the signal itself makes xargs give 125.
    expect 125 xargs "$@" -- sh -c 'kill -TERM $$' <input
    has err 'signal 15'

    (trap '' USR2 && expect 0 "$@" -- sh -c 'kill -USR2 $$') || exit
    [ "$("$@" -- ls /proc/self/fd/3 2>/dev/null 3<input)" ] || fail "$command closed a descriptor"

    rm -f ready
    "$@" -- sh -c 'trap "exit 9" TERM; echo >ready; for _ in $(seq 600); do sleep 0.1; done' &
    await_file ready
    kill -TERM $!
    wait $!
    [ $? = 9 ] || fail "$command did not pass a signal on"
done

[ -z "$(find . -name 'gleaner-*')" ] || fail "a temporary folder was left"

# shellcheck disable=SC2016 # The inner shell expands it.
expect 0 env LD_PRELOAD=libm.so.6 gleaner malloc --mode guard sh -c \
    'echo "$GLEANER_MODE $LD_PRELOAD"; cat /proc/$$/maps'
has out 'guard /'
has out 'libgleaner-malloc.so:libm.so.6'
grep -q 'r-xp.*libgleaner-malloc' out || fail "malloc was not replaced"
