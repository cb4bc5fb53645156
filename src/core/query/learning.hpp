// Which of the drivers' answers the running sources cover.
#pragma once

#include "runtimes/roster.hpp"
#include "table/shortcuts.hpp"

namespace ptrkind::core {

inline bool is_learning() { return (table::detours & table::kLearning) != 0; }

// `attr` is what all the drivers said of `ptr`, after table::count_events gave `events_before`.
void learn(const Roster &roster, const void *ptr, ptrkind_attr attr, uint64_t events_before);

}  // namespace ptrkind::core
