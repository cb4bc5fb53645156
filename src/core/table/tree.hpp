// The writer's side of the radix tree that lookup.hpp describes. All of it needs the writer's lock.
//
// Only making a cut needs memory, and a cut changes no answer. A writer therefore pins cuts at the
// ends of a range first, and can then paint and erase it with no way to fail.
#pragma once

#include "os/address_space.hpp"
#include "table/lookup.hpp"

namespace ptrkind::table {

[[nodiscard]] bool pin_cut(uintptr_t address);
void unpin_cut(uintptr_t address);

// Removes the cut there, if it is not pinned and has the same entry on both sides.
void tidy_cut(uintptr_t address);

struct Run {
  os::Span span;
  uintptr_t entry;
};

// The longest start of `span` that has one entry.
Run first_run(os::Span span);

// There must be a cut at each end.
void paint(os::Span span, uintptr_t entry);

}  // namespace ptrkind::table
