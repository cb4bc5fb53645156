#!/usr/bin/env bash
# Builds and installs ptrkind for the consumers: produce.sh <function> <argument>...
# CTest runs it in a directory where the link `workspace` leads outside the checkout.
# shellcheck source=tests/packaging/common.sh
source "$(dirname "$0")/common.sh"
work=$(realpath workspace)

remove_workspace() {
  if [[ -L workspace ]]; then rm -rf "$work" workspace; fi
}

make_workspace() {
  remove_workspace
  ln -s "$(mktemp -d -t ptrkind-packaging.XXXXXX)" workspace
  cp -r "$checkout"/tests/packaging/{consumer,doc_samples} workspace/
}

# Leaves nothing but the moved prefix for a consumer to depend on by accident.
install_and_move() {
  local name=$1
  cmake --install "$work/$name-build" --prefix "$work/$name-original"
  mv "$work/$name-original" "$work/$name"
  rm -r "$work/$name-build"
  if grep -rIlF -e "$checkout" -e "$work" "$work/$name"; then
    fail "the files above name a directory of the build"
  fi
  expect_full_selftest "$work/$name"
}

install_shared() {
  build_ptrkind "$work/shared-build"
  cpack --config "$work/shared-build/CPackConfig.cmake" -B "$work/archives"
  install_and_move shared
  expect_clean_interface "$work/shared/lib"
}

# steady_report <prefix>: the selftest's, less the soak's counts, which depend on addresses.
steady_report() {
  "$1/bin/ptrkind" selftest --drivers=emulated | sed -E '/answers were kept/s/[0-9]+/N/g'
}

# As a distribution builds it, with lib on the library path. It must check all that others do.
without_run_paths() {
  local prefix=$work/no-rpath
  build_ptrkind "$prefix-build" -DCMAKE_SKIP_INSTALL_RPATH=ON
  cmake --install "$prefix-build" --prefix "$prefix"
  rm -r "$prefix-build"
  if objdump -p "$prefix"/bin/* "$prefix"/lib/*.so | grep -E '^ +R(UN)?PATH'; then
    fail "only the emulated drivers may keep a run path"
  fi
  LD_LIBRARY_PATH=$prefix/lib steady_report "$prefix" >"$prefix/report"
  steady_report "$work/shared" | diff - "$prefix/report"
}

# install_static <C compiler> <C++ compiler>
install_static() {
  CC=$1 CXX=$2 build_ptrkind "$work/static-build" -DBUILD_SHARED_LIBS=OFF
  install_and_move static
  [[ -f $work/static/lib/libptrkind.a && ! -e $work/static/lib/libptrkind.so ]] ||
    fail "BUILD_SHARED_LIBS=OFF was not honoured"
}

# without_backend <CUDA|HIP|ZE>. A program built against the full library runs on the smaller one.
without_backend() {
  local build=$work/without-$1 vendor expected
  build_ptrkind "$build" "-DPTRKIND_WITH_$1=OFF" -DPTRKIND_BUILD_TOOLS=OFF
  [[ ! -e $build/CTestTestfile.cmake ]] || fail "BUILD_TESTING=OFF was not honoured"
  expect_clean_interface "$build/lib"
  diff <(exports_of "$work/shared/lib/libptrkind.so") <(exports_of "$build/lib/libptrkind.so")
  for vendor in CUDA HIP ZE; do
    expected=device
    [[ $vendor == "$1" ]] && expected=not-built
    LD_LIBRARY_PATH=$build/lib "$work/shared-by-gcc/classify_vendor" "$vendor" "$expected"
  done
}

# One folder and one line.
with_a_fourth_vendor() {
  local tree=$work/fourth vendor=$checkout/tests/packaging/fourth_vendor
  mkdir "$tree"
  cp -r "$checkout"/{CMakeLists.txt,LICENSE,backends,cmake,include,src} "$tree"
  cp -r "$vendor/acme" "$tree/backends"
  echo 'ptrkind_vendor(acme)' >>"$tree/backends/vendors.cmake"
  checkout=$tree build_ptrkind "$tree/build" -DPTRKIND_BUILD_TOOLS=OFF -DPTRKIND_INSTALL=OFF \
    -DCMAKE_BUILD_TYPE=None
  cd "$tree/build/lib"
  gcc -shared -fPIC -o libacme.so "$vendor/libacme.c"
  gcc -I "$tree/include" -o classify "$vendor/classify.c" -L. -lacme -lptrkind
  export LD_LIBRARY_PATH=$PWD
  diff <(./classify) <(echo device 4 1)
  diff <(PTRKIND_BACKENDS=all ./classify) <(echo device 4 1)
  diff <(PTRKIND_BACKENDS=cuda,acme ./classify 2>&1) <(echo device 4 1)
  diff <(PTRKIND_BACKENDS=cuda ./classify) <(echo host 0 0)
}

"$@"
