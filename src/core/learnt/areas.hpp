// The areas of the address space that a vendor's library has mapped, or may have mapped. Only there
// can device memory appear with no event. All of this needs the write lock.
#pragma once

#include <ptrkind/attr.h>

#include "os/base.hpp"

namespace ptrkind::learnt {

struct Area {
  enum Kind : uint8_t {
    no_drivers,  // No driver has mapped it.
    ordinary,    // The watch did not hear it mapped. The kernel shows readable, ordinary memory.
    unknown,     // The kernel has to be asked.
    readable,    // A driver has mapped it, and the CPU can read it.
    unreadable   // A driver has mapped it, and the CPU cannot read it.
  };

  os::Span span;
  Kind kind = no_drivers;
  ptrkind_backend vendor = PTRKIND_BACKEND_HOST;  // that was heard to map it, if any
};

// For an address in no area, this gives the whole gap between two.
Area find_area(uintptr_t address);

// These give false if there is no room. The areas must then be read from the kernel again.
[[nodiscard]] bool set_area(const Area &area);
[[nodiscard]] bool make_areas_unknown(os::Span span);

// Starts again from all the mappings that the kernel shows, since any of them may be a driver's.
[[nodiscard]] bool read_areas_from_kernel();

}  // namespace ptrkind::learnt
