// Checks that queries leave a driver and the process as they found them.
#pragma once

#include "checks.hpp"

namespace ptrkind::cli {

// Call it before any other query: a driver may do some things only the first time it is asked.
NamedCheck check_first_queries(testing::Driver &driver, Platform platform);

std::vector<NamedCheck> check_passivity(testing::Driver &driver, Platform platform);

}  // namespace ptrkind::cli
