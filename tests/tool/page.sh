#!/bin/sh
# The page draws its charts, flame graph and paths in a browser, and names stay text.

# shellcheck source=tests/tool/support.sh
. "${srcdir:-.}/tests/tool/support.sh"

need chromium

# Leaves the document in ./shown, without the page's own scripts, whose text would match anything.
show() {
    expect 0 env HOME="$scratch" timeout 120 chromium --headless --no-sandbox --disable-gpu \
        --disable-background-networking --disable-component-update --no-first-run \
        --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$scratch/profile" \
        --enable-logging=stderr --dump-dom "file://$scratch/page.html"
    lacks err CONSOLE
    sed '/<script id="data"/,$d' out >shown
}

count() {
    [ "$(grep -oF -- "$2" shown | wc -l)" = "$1" ] || fail "not $1 of $2: $(cat shown)"
}

expect 0 gleaner report --html page.html "$fixture"
lacks page.html '<img'
show
lacks shown '<img'
lacks shown NaN
has shown '&lt;/script&gt;&lt;img src=x&gt;'
count 7 'class="series"'
count 5 'class="frame"'
has shown 'width: 25%'
has shown 'static data at server+0x4040'
has shown '7 objects of 1 KiB'
has shown '+2 MiB'
lacks shown '>indirect<'

cat >>page.html <<'END'
<script>
document.querySelector("#flame").lastChild.click();
document.title = "zoomed to " + document.querySelector("#flame").lastChild.style.width;
document.querySelector("#snapshot").value = "2";
document.querySelector("#snapshot").dispatchEvent(new Event("change"));
</script>
END
show
has shown 'zoomed to 100%'
has shown '>unknown stack</button>'
count 1 '>indirect<'

head -1 "$fixture" >bare
expect 0 gleaner report --html page.html bare
show
has shown 'The recording has no snapshot.'
