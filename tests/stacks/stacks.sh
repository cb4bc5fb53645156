# The vendors' runtimes that ptrkind is tested on: where each comes from, and its machines.
# shellcheck shell=bash disable=SC2034 # The scripts that source this read the variables.
# shellcheck source=.ci/environment
source "$(dirname "${BASH_SOURCE[0]}")/../../.ci/environment"

stable_stacks=(rocm-5.2 rocm-6.3 intel-22)
# The last three come from Debian's unstable suites, where their versions drift.
other_stacks=(rocm-6.0 rocm-6.1 rocm-6.4 rocm-7.2 intel-26)

declare -A intel_gpus=([arc]=i915:56a0:discrete [tiger-lake]=i915:9a49:integrated
  [battlemage]=xe:e20b:discrete [lunar-lake]=xe:64a0:integrated [max]=i915:0bd5:discrete)

# Sets the variables below. A machine's name begins with its number of GPUs.
describe_stack() {
  stack=$1 machines=(2xmi200 2xmi200-no-svm 1xmi200)
  local prefix=$PTRKIND_DEPS_DIR/$stack debian=usr/lib/x86_64-linux-gnu
  case $stack in
    rocm-5.2) vendor=hip5 origin=(install_debian libamdhip64-5) ;;
    rocm-6.0) vendor=hip6 origin=(from_conda_forge hip-runtime-amd=6.0.2) ;;
    rocm-6.1) vendor=hip6 origin=(from_conda_forge hip-runtime-amd=6.1.0) ;;
    rocm-6.3) vendor=hip6 origin=(from_conda_forge hip-runtime-amd=6.3.3) machines+=(1xapu) ;;
    rocm-6.4) vendor=hip6 origin=(from_debian_unstable libamdhip64-6) machines+=(1xapu) ;;
    rocm-7.2)
      vendor=hip7 origin=(from_debian_unstable -t experimental libamdhip64-7)
      machines+=(1xapu 2xmi200-dmabuf)
      ;;
    intel-22)
      vendor=ze origin=(install_debian intel-opencl-icd libze1)
      machines=(1xarc 2xarc 1xtiger-lake)
      ;;
    intel-26)
      vendor=ze origin=(from_debian_unstable libze-intel-gpu1 libigc2 libigdfcl2 libze1)
      machines=(1xbattlemage 2xbattlemage 1xlunar-lake 2xmax)
      ;;
    *) return 1 ;;
  esac
  case ${origin[0]} in
    install_debian) libraries=/$debian ;;
    from_conda_forge) libraries=$prefix/lib ;;
    from_debian_unstable) libraries=$prefix/$debian ;;
  esac
  runtime=$libraries/libamdhip64.so.${vendor#hip}
  [[ $vendor != ze ]] || runtime=$libraries/libze_intel_gpu.so.1
}

# list_runs <stack>...
list_runs() {
  local name machine
  for name; do
    describe_stack "$name" || { echo "There is no stack called '$name'." >&2 && return 1; }
    for machine in "${machines[@]}"; do echo "$name $machine $vendor"; done
  done
}
