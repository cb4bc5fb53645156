// Maintains ptrkind_shortcuts, which the inline queries read, and the proof within it.
#pragma once

#include <ptrkind/attr.h>
#include <ptrkind/detail/shortcuts.h>

#include "host/host.hpp"

namespace ptrkind::table {

// Stands in for the loader's count until that is found. No fact is ever published at this count.
inline constexpr uint64_t kNoCount = UINT64_MAX;

extern __attribute__((visibility("hidden"))) ptrkind_detail_region no_regions[];

// What the inline queries see before the first query: nothing, so they all call `test`.
constexpr ptrkind_detail_shortcuts empty_shortcuts(bool (*test)(const void *, unsigned)) {
  return {&kNoCount, 0, 0, host::kEmptyProof, no_regions, test, 0, 0, no_regions, 0, {}};
}

// On the first call, builds the proof and finds the loader's count. With `hidden`, the inline
// queries are never shown anything, so that every query takes the slow path.
void set_up_shortcuts(bool hidden);

// Tells the inline queries what holds until the count of loads moves on.
void publish_shortcuts(uint64_t load_count, bool is_all_host, bool proof_is_host);

// Whose inline queries see the page map. Those of version 1.1 do not check the count of loads, so
// they must not see pages that a new library could make wrong.
enum class Readers : uint8_t { none, since_1_2, all };
void show_pages(Readers readers);

// While a range is declared, not all memory is plain host. This needs the write lock.
void count_declared(ptrkind_attr attr, int change);

// Whether the address space shows the memory to be the process's own. Stacks are followed as they
// grow.
bool is_proven(const void *ptr);
bool overlaps_proof(os::Span span);

}  // namespace ptrkind::table
