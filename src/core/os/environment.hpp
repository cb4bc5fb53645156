// The PTRKIND_* variables, read once, on first use.
#pragma once

#include <ptrkind/attr.h>
#include <ptrkind/policy.h>

namespace ptrkind::os {

struct Settings {
  unsigned backends;  // bit n: ptrkind_backend n is switched on
  bool audit;
  ptrkind_unified_mode unified;
};

const Settings &settings();

// Writes "ptrkind: ...\n" to stderr in one piece, without stdio's locks.
__attribute__((format(printf, 1, 2))) void warn(const char *format, ...);

}  // namespace ptrkind::os
