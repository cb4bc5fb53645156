// The one way to the drivers.
#pragma once

#include "runtimes/roster.hpp"

namespace ptrkind::core {

struct Verdict {
  ptrkind_status status = PTRKIND_OK;
  bool is_unanimous = true;  // every runtime that was asked could answer
};

// Whether a driver that disowns the address is also asked if it keeps it from the CPU.
enum class Doubt : bool { none, may_be_hidden };

// The word of the drivers of `vendors` alone. Nothing is learnt or counted. For a smaller need than
// an allocation, it writes only the attr and the runtime.
Verdict ask_drivers(const Roster &roster, unsigned vendors, const void *ptr, Need need,
                    ptrkind_allocation &out, Doubt doubt = Doubt::none);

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
