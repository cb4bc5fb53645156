// Checks that queries leave a driver and the process as they found them.
#pragma once

#include "checks.hpp"

namespace ptrkind::cli {

struct PassivityCheck {
  std::string name;
  Outcome outcome;
};

// Call it before any other query: a driver may do some things only the first time it is asked.
PassivityCheck check_first_queries(testing::Driver &driver, Platform platform);

std::vector<PassivityCheck> check_passivity(testing::Driver &driver, Platform platform);

}  // namespace ptrkind::cli
