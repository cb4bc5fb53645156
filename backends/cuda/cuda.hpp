// The CUDA backend, over the driver API.
#pragma once

#include "cuda/abi.hpp"
#include "runtime.hpp"

namespace ptrkind::cuda {

inline Role recognize(const char *name, const os::Library * /*library*/) {
  return os::has_stem(name, "libcuda") ? Role::runtime : Role::none;
}

inline constexpr Traits kTraits = [] {
  Traits traits{{"cuda"}, "libcuda.so.1", recognize};
  traits.code_in_callback = kNotPermitted;
  traits.device_hint = PTRKIND_HINT_CUDA;
  traits.managed_hint = PTRKIND_HINT_CUDA_MANAGED;
  return traits;
}();

Create create;
Start start;

}  // namespace ptrkind::cuda
