#!/bin/sh
# Real programs give their usual output in every mode, however often they are scanned.

# shellcheck source=tests/preload/preload_support.sh
. "${srcdir:-.}/tests/preload/preload_support.sh"

check_settings() {
    said=$(env LD_PRELOAD="$preload" GLEANER_SCAN_EVERY=64K sort "$0" 2>&1 >/dev/null)
    [ -z "$said" ] || fail "the preload spoke unasked: $said"
    env LD_PRELOAD="$preload" GLEANER_MODE=bold true 2>"$scratch/log" || fail "a bad mode is fatal"
    [ "$(wc -l <"$scratch/log")" = 1 ] || fail "a bad mode does not get one line"
    grep -q 'careful.*eager.*guard' "$scratch/log" || fail "the valid modes are not listed"
}

check_compiler() {
    same_in_each_mode 512K cc -O2 -S -w -D_GNU_SOURCE -I"$srcdir" -I"$srcdir/include" -o - \
        "$srcdir/src/preload/survey.c"
}

check_git() {
    export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_DIR="$scratch/repository"
    git init --quiet --bare
    awk 'BEGIN {
        for (commit = 1; commit <= 150; commit++) {
            print "commit refs/heads/main\ncommitter test <> " commit " +0000\ndata 0"
            print "M 644 inline file" commit % 7 "\ndata <<END"
            for (line = 1; line <= 300; line++) print line, line % 23 ? "" : commit * line
            print "END"
        }
    }' | git fast-import --quiet || fail "git cannot make a repository"
    same_in_each_mode 128K git log --patch --stat main
    same_in_each_mode 256K sh -c \
        'git repack -adfq --threads=3 && git fsck --no-progress main >&2 && git archive main'
}

check_python() {
    same_in_each_mode 2M env PYTHONMALLOC=malloc python3 -B -c '
import concurrent.futures, json, zlib
def digest(seed: int) -> int:
    rows = [{"key": str(i * seed) * (i % 200), "list": list(range(i % 9))} for i in range(2000)]
    return zlib.crc32(zlib.compress(repr(json.loads(json.dumps(rows))).encode(), 1))
print(list(concurrent.futures.ThreadPoolExecutor(3).map(digest, range(6))))'
    under careful 1G python3 -B "$srcdir/tests/preload/integer_addresses.py"
    grep -q ': [0-9]\{6\} KiB unreachable' "$scratch/log" || fail "scans saw through the integers"
}

check_settings
check_compiler
command -v git >/dev/null || skip "git is not installed"
check_git
command -v python3 >/dev/null || skip "python3 is not installed"
check_python
