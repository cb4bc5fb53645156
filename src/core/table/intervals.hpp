// The ranges that callers have tracked and not yet untracked, with their repeats. Only the writer
// reads them, under its lock.
#pragma once

#include "os/address_space.hpp"

namespace ptrkind::table {

size_t promise_count();

// Counts one more of a range that is already there. False if it is not.
bool repeat_promise(os::Span span);

// After this, add_promise cannot fail.
[[nodiscard]] bool reserve_promise();
void add_promise(os::Span span);

enum class Withdrawn : uint8_t { nothing, repeat, last };
Withdrawn withdraw_promise(os::Span span);

// The first part of `span` that no range covers; empty if there is none.
os::Span first_uncovered(os::Span span);

}  // namespace ptrkind::table
