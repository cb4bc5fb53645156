#!/usr/bin/env bash
# Holds today's installation to the last release: released.sh <that release's commit>
# It works on what produce.sh left in `workspace`.
# shellcheck source=tests/packaging/common.sh
source "$(dirname "$0")/common.sh"
cd -P workspace
today=$PWD/shared
mkdir -p released/source
git -C "$checkout" archive "$1" | tar -x -C released/source
cd released
# Lets ccache recognise the release in a new workspace.
export CCACHE_BASEDIR=$PWD

consumer=source/tests/packaging/consumer
cmake -S source -B build -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_CXX_FLAGS_RELEASE=-O1 \
  -DPTRKIND_TEST_EXTERNAL=OFF -DPTRKIND_TEST_FLAGS=-O0
# The C++ API's tests call nearly every function.
cmake --build build --target ptrkind-cli ptrkind-cxx-tests
cmake --install build --prefix "$PWD/prefix"
cmake -S "$consumer" -B built-then "-DCMAKE_PREFIX_PATH=$PWD/prefix" -DCMAKE_BUILD_TYPE=Release
cmake --build built-then

# An upgrade in place: the programs stay, and every library that they load is today's.
for folder in build/lib prefix/lib; do
  rm -r "$folder"
  ln -s "$today/lib" "$folder"
done
# One case compares the bytes of a reserved field, which a release may fill.
ctest --test-dir build/tests/cxx --output-on-failure --no-tests=error -E DescribesTheAllocation
ctest --test-dir built-then --output-on-failure --no-tests=error
expect_full_selftest prefix
for vendor in hip5 hip6 hsa; do prefix/bin/ptrkind selftest --drivers=emulated "--vendor=$vendor"; done

# The release's own sources still compile, and still find the package.
cmake -S "$consumer" -B rebuilt-now "-DCMAKE_PREFIX_PATH=$today"
cmake --build rebuilt-now
ctest --test-dir rebuilt-now --output-on-failure --no-tests=error
