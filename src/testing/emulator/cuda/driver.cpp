// Whether the driver can take a call in its present state.
#include "testing/emulator/cuda/driver.hpp"

namespace ptrkind::emulator::cuda {

int check(Needs needs) {
  if (in_state(kCuda, PTRKIND_EMULATOR_STUB)) return kStubLibrary;
  if (needs == Needs::kLibrary) return kSuccess;
  if (is_in_host_function()) return kNotPermitted;
  if (in_state(kCuda, PTRKIND_EMULATOR_SHUT_DOWN)) return kDeinitialized;
  if (in_state(kCuda, PTRKIND_EMULATOR_NO_DEVICE)) {
    return switches().cuda_no_device_repeats ? kNoDevice : kNotInitialized;
  }
  if (!is_open(kCuda) || state_of(kCuda).inherited) return kNotInitialized;
  if (needs == Needs::kInitialization) return kSuccess;
  if (in_state(kCuda, PTRKIND_EMULATOR_STICKY_ERROR)) return kIllegalAddress;
  if (needs == Needs::kHealthyDevice) return kSuccess;
  if (current_context() == nullptr) return kInvalidContext;
  return is_active(current_context()) ? kSuccess : kContextIsDestroyed;
}

int check_query() {
  const int error = check(Needs::kHealthyDevice);
  const bool ignores_sticky =
      switches().cuda_queries_ignore_sticky || !switches().cuda_queries_fail_if_sticky;
  if (error == kIllegalAddress && ignores_sticky) return kSuccess;
  if (error == kNotInitialized && state_of(kCuda).inherited && switches().cuda_forked_answers) {
    return kSuccess;
  }
  if (error == kSuccess && switches().cuda_query_makes_context && !is_active(primary_context(0))) {
    retain_primary(0);
  }
  if (switches().cuda_query_spoils_capture) spoil_captures(kCuda);
  return error;
}

}  // namespace ptrkind::emulator::cuda
