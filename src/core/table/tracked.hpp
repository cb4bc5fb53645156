// Tracked ranges. A byte gets its record when it is first covered and keeps it until nothing covers
// it, which is what keeps an id steady.
#pragma once

#include <ptrkind/allocation.h>

#include "os/address_space.hpp"

namespace ptrkind::table {

// A part of a range, and what is known of it.
struct Part {
  os::Span span;
  ptrkind_allocation facts;
};

// The parts are adjacent and in order. `disagreement` is the status if a live record differs.
ptrkind_status add_range(const Part *begin, const Part *end, ptrkind_status disagreement);

// Counts one more of a range that is tracked already. False if it is not, or needs a second look.
bool repeat_range(os::Span span);

ptrkind_status remove_range(os::Span span);

}  // namespace ptrkind::table
