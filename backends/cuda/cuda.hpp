// The CUDA backend, over the driver API.
#pragma once

#include "backend.hpp"

namespace ptrkind::cuda {

inline Role recognize(const os::LoadedLibrary &library) {
  return os::has_stem(library.name, "libcuda") ? Role::runtime : Role::none;
}

extern const Backend kBackend;

}  // namespace ptrkind::cuda
