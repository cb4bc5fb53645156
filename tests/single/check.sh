#!/usr/bin/env bash
# check.sh object <single file's folder> <C++ compiler>: the documented command, and what it gives.
# check.sh automake <single file's folder>: a project that carries it.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd) single=$2
work=$(mktemp -d) && trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$single"/ptrkind.{h,cpp} .

# expect_a_c_library <library> <the prefix of what it may export>
expect_a_c_library() {
  readelf --dynamic "$1" | grep NEEDED | tee needed
  nm --dynamic --defined-only "$1" | tee exported
  ! grep -v 'libc[.]so\|ld-linux' needed && ! grep -v " $2" exported
}

if [[ $1 == object ]]; then
  "$3" -std=c++17 -O2 -fPIC -c ptrkind.cpp
  cc -std=c99 -shared -fPIC -Wl,--no-undefined -I. "$here/plugin.c" ptrkind.o -o plugin.so
  expect_a_c_library plugin.so plugin_
  cc -I. "$here"/automake/{user,carrier}.c ptrkind.o -o user
  ./user
else
  cp "$here"/automake/* .
  autoreconf --install
  ./configure --quiet CXXFLAGS=-O1
  make check
  expect_a_c_library .libs/libcarrier.so carrier_
fi
