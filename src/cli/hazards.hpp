// Checks of what goes wrong beyond plain allocations: memory that a driver disowns, calls that it
// refuses, and bytes that it delivers late.
#pragma once

#include "checks.hpp"

namespace ptrkind::cli {

struct Hazard {
  const char *name;
  Outcome (*check)(testing::Driver &driver, Platform platform);
};

// Those that this driver has.
std::vector<Hazard> hazards_of(const testing::Driver &driver);

// With no watch, and again under it.
Outcome check_hazard(const Hazard &hazard, testing::Driver &driver, Platform platform);

}  // namespace ptrkind::cli
