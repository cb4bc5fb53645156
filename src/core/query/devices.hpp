#pragma once

#include "vendors.hpp"

namespace ptrkind::core {

// For an explicit hint: initialises the vendor's loaded runtimes until one starts.
ptrkind_status start_runtimes(const Vendor &vendor);

}  // namespace ptrkind::core
