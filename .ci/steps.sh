# What .ci/run and .ci/release share. Each defines `steps`, and a function step_<name> for each.
# shellcheck shell=bash
source .ci/environment

strict=(-DPTRKIND_WERROR=ON -DPTRKIND_DEPS_DIR="$PTRKIND_DEPS_DIR")

export CMAKE_C_COMPILER_LAUNCHER=$PWD/.ci/compile CMAKE_CXX_COMPILER_LAUNCHER=$PWD/.ci/compile
export CMAKE_GENERATOR=Ninja

# CTest reports success when tests were skipped or disabled.
without_skips() {
  local log=build/last-step.log
  "$@" | tee "$log" | sed -uE '/^ +Start +[0-9]+: /d; / Passed +[0-9.]+ sec$/d'
  if grep -q '^The following tests did not run:' "$log"; then
    echo "Every test must run in CI." >&2
    return 1
  fi
}

# A workflow takes no options, but keeps those of an earlier configuration.
test_workflow() {
  cmake --preset "$1" "${strict[@]}" -DPTRKIND_REQUIRE_ALL_TESTS=ON >/dev/null
  without_skips cmake --workflow --preset "$1"
}

step_install() { bash .ci/install; }

run_step() (
  set -e
  "step_$1"
)

# run_steps [step]...: a failure does not stop the later steps, so one run shows all that is wrong.
# shellcheck disable=SC2154 # The caller defines `steps`.
run_steps() {
  local step outcome summary=() result=0 TIMEFORMAT='%0R %0U %0S' wall user system
  for step; do
    if ! declare -F "step_$step" >/dev/null; then
      echo "$0: no step is called '$step'; the steps are: ${steps[*]}" >&2
      exit 2
    fi
  done
  (($#)) || set -- "${steps[@]}"

  mkdir -p build
  set +e
  for step; do
    echo "=== $step"
    outcome=ok
    { time run_step "$step" 2>&3; } 3>&2 2>"build/$step.time"
    # shellcheck disable=SC2181 # Inside a condition, the step would ignore set -e.
    if (($?)); then outcome=FAILED result=1; fi
    read -r wall user system <"build/$step.time"
    summary+=("$(printf '=== %-13s %-6s %4d s, %4d s of CPU' "$step" $outcome "$wall" $((user + system)))")
    echo "${summary[-1]}"
    [[ $step == install && $outcome == FAILED ]] && break
  done
  printf '%s\n' '' "${summary[@]}" "=== in all $SECONDS s"
  ((result == 0))
}
