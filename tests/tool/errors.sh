#!/bin/sh
# Bad input gets a message that names the cause, and a failing status.

# shellcheck source=tests/tool/support.sh
. "${srcdir:-.}/tests/tool/support.sh"

# refused STATUS MESSAGE ARGUMENT...
refused() {
    code=$1 message=$2
    shift 2
    expect "$code" gleaner "$@"
    has err "$message"
}

expect 0 gleaner --version
grep -qx 'gleaner [0-9.]*' out || fail "no version in: $(cat out)"
expect 0 gleaner leaks --help
grep -o -- '--[a-z][a-z-]*' out >options || fail "the help names no option"
sed 's/\\-/-/g' "$top/src/tool/gleaner.1" >manual
while read -r option; do
    has manual "$option"
    has "$top/docs/tools.md" "$option"
done <options

refused 125 'no command was given'
refused 125 'no command "frob"' frob
refused 125 "'--frob'" run --frob true
refused 125 'malloc has no option --stats' malloc --stats true
refused 125 'careful eager guard leaks' malloc --mode fast true
refused 125 'from 0 to 255' leaks --error-exitcode 256 true
refused 125 'no program was given' leaks --
refused 125 'needs -o FILE' record true
refused 125 'one recording' report

refused 127 'no-such-program: command not found' run no-such-program
refused 127 'No such file' leaks ./absent
refused 126 'Is a directory' malloc /
echo '#!/absent/shell' >script
refused 126 'Permission denied' malloc ./script
chmod +x script
refused 126 '/absent/shell, the interpreter of ./script' malloc ./script

compile leaky
refused 125 'does not use libgc' run ./leaky
expect 3 gleaner run --force ./leaky clean 3
cp leaky privileged && chmod u+s privileged
refused 125 'is setuid' leaks ./privileged
echo 'void _start(void) {}' >static.c
# shellcheck disable=SC2086 # CC may hold arguments.
$CC -static -nostdlib -o static static.c || fail "static.c does not build"
refused 125 'statically linked' malloc ./static
mkdir private
compile_client -Wl,--disable-new-dtags,-rpath,"$scratch/private"
cp stub.so private/libgc.so.1
refused 125 'RPATH' run ./client

refused 125 'cannot write absent/file' record -o absent/file ./leaky
refused 125 'not a regular file' record -o private ./leaky
refused 125 'cannot write absent/file' leaks --json absent/file touch ran
[ ! -e ran ] || fail "the program ran although its report had nowhere to go"
refused 125 'No space left' report --html /dev/full "$fixture"
cp "$fixture" own
refused 125 'it is the recording' report --trace own own
printf 'leak:a\nrace:b\n' >rules
refused 125 'rules, line 2' leaks --suppressions rules ./leaky

refused 125 'cannot read absent' report absent
refused 125 'Is a directory' report private
refused 125 'not a Gleaner recording' report leaky
refused 125 'not a Gleaner recording' report /dev/zero
refused 125 'nothing was recorded' report /dev/null
refused 125 'no snapshot 9' report --snapshot 9 "$fixture"
sed '1s/"version":1/"version":2/' "$fixture" >damaged
refused 125 'needs a newer gleaner' report damaged
sed '7s/,/;/' "$fixture" >damaged
refused 125 'damaged at line 7' report damaged
sed 4d "$fixture" >damaged
refused 125 'line 8: the live record has no valid "stack"' report damaged

refused 125 "process $$ takes no requests" snapshot $$

mkdir -p moved/bin && cp "$(command -v gleaner)" moved/bin
expect 125 moved/bin/gleaner malloc ./leaky
has err 'cannot find my librar'
