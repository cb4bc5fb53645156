// Each prints its report and returns the exit status.
#pragma once

#include "options.hpp"

namespace ptrkind::cli {

int run_info(const Options &options);
int run_selftest(const Options &options);

}  // namespace ptrkind::cli
