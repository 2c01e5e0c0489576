#!/bin/sh
# Gleaner installs from a release tarball and from a git URL, and works once its build is deleted.
#
# usage: install.sh TARBALL GIT_URL
set -eu
tarball=${1:?usage: install.sh TARBALL GIT_URL} url=${2:?usage: install.sh TARBALL GIT_URL}

# shellcheck source=tests/safety/script_support.sh
. "${srcdir:-.}/tests/safety/script_support.sh"

# In the source tree, and without Autotools.
install_tarball() {
    tar -xf "$tarball" --strip-components=1
    ./configure --quiet --prefix="$1"
    make -s install ACLOCAL=false AUTOCONF=false AUTOMAKE=false >/dev/null
}

# Out of the source tree, and staged as a distribution would.
install_clone() {
    git clone --quiet "$url" sources
    sources/bootstrap
    sources/configure --quiet --prefix="$1"
    make -s install DESTDIR="$PWD/stage" >/dev/null
    [ ! -e "$1" ] || fail "make install wrote outside DESTDIR"
    mv "stage$1" "$1"
}

for origin in tarball clone; do
    echo "Installing from the $origin"
    mkdir "$scratch/build"
    (cd "$scratch/build" && "install_$origin" "$scratch/$origin")
    rm -rf "$scratch/build"
    "$srcdir/tests/consumers/use.sh" "$scratch/$origin/bin" "$scratch/$origin/lib"
done
