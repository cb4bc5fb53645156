// The one way to the drivers.
#pragma once

#include "runtimes/roster.hpp"

namespace ptrkind::core {

struct Verdict {
  ptrkind_status status = PTRKIND_OK;
  bool is_unanimous = true;  // every runtime that was asked could answer
};

// The word of the drivers of `vendors` alone. Nothing is learnt or counted.
Verdict ask_drivers(const Roster &roster, unsigned vendors, const void *ptr, Need need,
                    ptrkind_allocation &out);

// The first runtime of `vendors` that can be entered and passes the test, or null.
const Slot *find_runtime(const Roster &roster, unsigned vendors,
                         os::FunctionRef<bool(const Slot &)> test);

// The vendors that have a trait.
constexpr unsigned vendors_with(bool Traits::*trait) {
  unsigned vendors = 0;
  for (const Vendor &vendor : kVendors) vendors |= vendor.*trait ? bit_of(vendor.id) : 0;
  return vendors;
}

}  // namespace ptrkind::core
