// The CUDA backend, over the driver API.
#pragma once

#include "runtime.hpp"

namespace ptrkind::cuda {

inline Role recognize(const char *name, const os::Library * /*library*/) {
  return os::has_stem(name, "libcuda") ? Role::runtime : Role::none;
}

inline constexpr Traits kTraits = {{"cuda"}, "libcuda.so.1", recognize};

Create create;
Start start;

}  // namespace ptrkind::cuda
