// The ranges that callers have tracked and not yet untracked, with their repeats. Only the writer
// reads them, under its lock.
#pragma once

#include "os/address_space.hpp"

namespace ptrkind::table {

size_t interval_count();

// Counts one more of a range that is already there. False if it is not.
bool repeat_interval(os::Span span);

// After this, add_interval cannot fail.
[[nodiscard]] bool reserve_interval();
void add_interval(os::Span span);

enum class Withdrawn : uint8_t { nothing, repeat, last };
Withdrawn withdraw_interval(os::Span span);

// The start of `span`: as far as one range covers it, or as far as none does.
struct Stretch {
  os::Span span;
  bool is_covered;
};
Stretch first_stretch(os::Span span);

}  // namespace ptrkind::table
