// The cost of ptrkind's queries beside the driver's own.
#pragma once

#include <string>
#include <vector>

#include <ptrkind/testing/driver.hpp>

namespace ptrkind::cli {

struct Timing {
  std::string call;
  std::string memory;
  double alone_ns;      // for each call
  double contended_ns;  // for each call on one of timing_threads() threads
};

unsigned timing_threads();

std::vector<Timing> time_queries(testing::Driver &driver);

}  // namespace ptrkind::cli
