// The Level Zero backend.
//
// Queries go straight to the driver libraries that the loader has loaded. The loader has no safe
// probe: its zeDriverGet drops for good any driver that is not initialised yet, and sorts the list
// that a concurrent zeInit is walking. A driver's own zeDriverGet changes nothing.
#pragma once

#include "runtime.hpp"

namespace ptrkind::ze {

// A driver may have any name, since ZE_ENABLE_ALT_DRIVERS can give it. Layers export the same
// tables, but are none. Another implementation under the loader's name is its own driver.
inline Role recognize(const char *name, const os::Library *library) {
  if (os::has_stem(name, "libze_loader")) {
    return library != nullptr && library->symbol("zeLoaderInit") == nullptr ? Role::runtime
                                                                            : Role::front;
  }
  const bool is_driver = library == nullptr
                             ? strncmp(name, "libze_", 6) == 0
                             : library->symbol("zeGetDriverProcAddrTable") != nullptr;
  return is_driver && strstr(name, "_layer") == nullptr ? Role::runtime : Role::none;
}

inline constexpr Traits kTraits = [] {
  Traits traits{{"ze", "level_zero", "level-zero"}, "libze_loader.so.1", recognize};
  traits.takes_host_memory = true;
  traits.shares_ordinals = true;
  traits.needs_callers_contexts = true;
  traits.device_hint = PTRKIND_HINT_ZE_DEVICE;
  return traits;
}();

Create create;
Start start;

}  // namespace ptrkind::ze
