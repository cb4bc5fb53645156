// Keeps true what the inline queries read.
#pragma once

#include <atomic>

#include <ptrkind/attr.h>
#include <ptrkind/detail/shortcuts.h>

#include "os/address_space.hpp"

namespace ptrkind::table {

#pragma GCC visibility push(hidden)

// The reasons why a look-up that goes to the drivers has more to do than ask them.
enum Detour : uint8_t { kAuditing = 1, kLearning = 2, kCounting = 4 };
extern std::atomic<uint64_t> detours;

// Under an audit, the inline queries see nothing.
inline bool is_audited() { return (detours & kAuditing) != 0; }

// Unlike the inline shortcut, this holds with declared ranges too.
extern std::atomic<uint64_t> no_vendor_at;

// Where the inline predicates leave off. The query layer defines it.
bool test(const void *ptr, unsigned predicate);

#pragma GCC visibility pop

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
