// Keeps true what the inline queries read.
#pragma once

#include <atomic>

#include <ptrkind/attr.h>
#include <ptrkind/detail/shortcuts.h>

#include "host/host.hpp"

namespace ptrkind::table {

inline constexpr uint64_t kNoCount = UINT64_MAX;  // equals none of the counts at which a fact holds

#pragma GCC visibility push(hidden)
extern ptrkind_detail_region no_regions[];
extern std::atomic<bool> is_under_audit;
#pragma GCC visibility pop

// What the inline queries see before the first query.
constexpr ptrkind_detail_shortcuts empty_shortcuts(bool (*test)(const void *, unsigned)) {
  return {&kNoCount, 0, 0, host::kEmptyProof, no_regions, test, 0, 0, no_regions, 0, {}};
}

// Under an audit, the inline queries see nothing.
inline bool is_audited() { return is_under_audit.load(std::memory_order_relaxed); }

// Who sees the page map: `current` leaves out the programs that were built against 1.1.
enum class Readers : uint8_t { none, current, all };
void show_pages(Readers readers);

// Builds the proof and finds the loader's count, on the first call.
void set_up_shortcuts(bool audit);

// What was found at this count of loads.
void publish_shortcuts(uint64_t load_count, bool no_vendor, bool proof_is_host);

// Declared ranges are not host memory merely because no vendor is loaded. Needs the writer's lock.
void count_declared(ptrkind_attr attr, int change);

// Whether the address space shows the memory to be the process's own. It follows the stacks.
bool is_proven(const void *ptr);

bool overlaps_proof(os::Span span);

}  // namespace ptrkind::table
