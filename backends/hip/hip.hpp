// The ROCm backend. HSA is asked first, and alone where it can be: any HIP call starts HIP on every
// GPU and, before version 7, overwrites the thread's last error.
#pragma once

#include "backend.hpp"

namespace ptrkind::hip {

inline Role recognize(const os::LoadedLibrary &library) {
  if (os::has_stem(library.name, "libhsa-runtime64")) return Role::base;
  return os::has_stem(library.name, "libamdhip64") ? Role::runtime : Role::none;
}

extern const Backend kBackend;

}  // namespace ptrkind::hip
