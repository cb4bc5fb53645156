// The answers that are kept under the watch, and the events that end them.
#pragma once

#include <atomic>

#include "learnt/areas.hpp"
#include "table/pages.hpp"
#include "table/write_lock.hpp"

namespace ptrkind::learnt {

// Whose memory a claimed page is.
struct Owner {
  ptrkind_attr attr;
  uint32_t runtime;
  bool is_coarse_answer;  // `attr` has all that a coarse query must tell.
};

// Null unless a driver has claimed the page, and all its predicates are known.
const Owner *owner_of_page(const void *ptr, unsigned page_bits);

// An event can come between a driver's answer and its being kept. So callers read this count before
// they ask a driver, and pass it on as `events_before`.
uint64_t count_events();

// Whether no event has come since then, and none is under way.
bool is_quiet_since(uint64_t events_before);

// While the areas cannot be read, this gives one page of unknown kind.
Area area_at(uintptr_t address);

// Each does nothing if an event has come. They apply to every page that the span touches.
void keep_area(const Area &area, uint64_t events_before);
void keep_host_pages(os::Span span, uint64_t events_before);
void keep_cpu_access(os::Span span, uint64_t events_before);
void keep_owner(os::Span span, const Owner &owner, uint64_t events_before);
void keep_allocation(const ptrkind_allocation &facts, uint64_t events_before);

// Whether no record is in the way of keep_allocation.
bool has_place_for(const ptrkind_allocation &facts);

// The events. An unmapping is reported before it happens, since malloc may get the addresses at
// once.
void forget(os::Span span);
void note_mapping(const Area &area);
void note_protection(os::Span span);
void begin_unmapping(os::Span span);
void end_unmapping();

// It releases the lock while subscribers are told, but nothing is learnt meanwhile.
void forget_allocations(os::Span span, table::WriteLock &lock);

// Hides all that was learnt, until `restart`. It takes no lock, so it is safe anywhere.
void suspend();

extern __attribute__((visibility("hidden"))) std::atomic<uint64_t> suspensions, suspensions_ended;
inline bool is_suspended() { return suspensions != suspensions_ended; }

// Ends a suspension by forgetting everything. If is_watching() learning then begins, unless the
// kernel's mappings cannot be read, which gives false.
bool restart(bool (*is_watching)());
bool is_learning();

// A child does not inherit the drivers' mappings. Subscribers are not told.
void forget_all_in_child();

}  // namespace ptrkind::learnt
