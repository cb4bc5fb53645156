// The territory: the parts of the address space that are, or may be, mapped by a vendor's library.
// Only there can device memory appear with no event. All of this needs the writers' lock.
#pragma once

#include <ptrkind/attr.h>

#include "os/mappings.hpp"

namespace ptrkind::table {

enum class Ground : uint8_t {
  outside,   // no driver has mapped it
  ordinary,  // it was not heard, and the kernel showed readable memory that is no device's file
  doubtful,  // the kernel must be asked
  open,      // a driver's, and the CPU can read it
  closed     // a driver's, and the CPU cannot read it
};

struct Plot {
  os::Span span;
  Ground ground = Ground::outside;
  ptrkind_backend vendor = PTRKIND_BACKEND_HOST;  // that was heard to map it, if any
};

// Outside the territory, this is the whole gap between two plots.
Plot find_plot(uintptr_t address);

// Each gives false if there is no room, after which the territory must be surveyed again.
[[nodiscard]] bool set_plot(const Plot &plot);
[[nodiscard]] bool doubt_plots(os::Span span);

// Starts again from the mappings that the kernel shows now, since any of them may be a driver's.
[[nodiscard]] bool survey_territory();

}  // namespace ptrkind::table
