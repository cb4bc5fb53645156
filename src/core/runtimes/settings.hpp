// The PTRKIND_* variables, read once, on first use.
#pragma once

#include <ptrkind/attr.h>
#include <ptrkind/policy.h>

namespace ptrkind::core {

struct alignas(8) Settings {
  unsigned vendors;  // those that are switched on
  bool audit;
  bool log;
  ptrkind_unified_mode unified;
  bool is_read;
};

Settings settings();

inline bool is_switched_off(ptrkind_backend vendor) {
  return (settings().vendors >> vendor & 1) == 0;
}

}  // namespace ptrkind::core
