// The smallest backend, as docs/architecture.md describes it.
#pragma once

#include "runtime.hpp"

namespace ptrkind::acme {

inline Role recognize(const char *name, const os::Library * /*library*/) {
  return os::has_stem(name, "libacme") ? Role::runtime : Role::none;
}

inline constexpr Traits kTraits = {{"acme"}, "libacme.so.1", recognize};

Create create;
Start start;

}  // namespace ptrkind::acme
