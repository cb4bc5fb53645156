// The ROCm backend. HSA is asked first, and decides what the CPU may touch. HIP only adds detail,
// and only if it is running.
#pragma once

#include "os/mappings.hpp"
#include "runtime.hpp"

namespace ptrkind::hip {

inline Role recognize(const char *name, const os::Library * /*library*/) {
  if (os::has_stem(name, "libhsa-runtime64")) return Role::runtime;
  return os::has_stem(name, "libamdhip64") ? Role::front : Role::none;
}

inline constexpr Traits kTraits = [] {
  Traits traits{{"hip", "rocm"}, "libhsa-runtime64.so.1", recognize};
  traits.maps_anonymous_memory = true;
  traits.mapping_library = "libhsakmt";
  traits.has_left_behind = os::wants_huge_pages;  // Only that advice tells them from an array.
  traits.device_hint = PTRKIND_HINT_ROCM;
  return traits;
}();

Create create;
Start start;

}  // namespace ptrkind::hip
