// Frees and allocates at random under the watch, and looks for answers that were kept too long.
#pragma once

#include "checks.hpp"

namespace ptrkind::cli {

// It passes only if a control, which keeps every answer and hears of no event, goes stale.
Outcome soak_the_watch(testing::Driver &driver, Platform platform);

}  // namespace ptrkind::cli
