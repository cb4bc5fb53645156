// What has been learnt from the drivers, and the events that end it.
#pragma once

#include <atomic>

#include "table/pages.hpp"
#include "table/territory.hpp"
#include "table/writing.hpp"

namespace ptrkind::table {

// Whose memory a claimed page is.
struct Owner {
  ptrkind_attr attr;
  uint32_t runtime;
  bool is_coarse_answer;  // `attr` lacks nothing that a coarse query must tell
};

// Null unless the page is claimed, and all its predicates are known.
const Owner *owner_of_page(const void *ptr, unsigned page_bits);

// An answer is kept only if this has not moved since before the driver was asked.
uint64_t count_events();

// Whether no event has come since then, and none is under way.
bool is_quiet_since(uint64_t events_before);

// Doubtful, and one page long, while the territory cannot be read.
Plot plot_at(uintptr_t address);

// Each does nothing after an event. The pages are those that the span touches.
void learn_plot(const Plot &plot, uint64_t events_before);
void learn_host_pages(os::Span span, uint64_t events_before);
void learn_cpu_access(os::Span span, uint64_t events_before);
void learn_owner(os::Span span, const Owner &owner, uint64_t events_before);
void learn_allocation(const ptrkind_allocation &facts, uint64_t events_before);
bool has_place_for(const ptrkind_allocation &facts);

// The events. A driver's unmapping is reported before it happens, since malloc may get the
// addresses at once.
void forget(os::Span span);
void note_mapping(const Plot &plot);
void note_protection(os::Span span);
void begin_unmapping(os::Span span);
void end_unmapping();

// Learning stays out until it returns, though other writers may get in.
void forget_allocations(os::Span span, Writing &writing);

// Hides all that was learnt, until `start_afresh`. It takes no lock, so it is safe anywhere.
void distrust();

extern __attribute__((visibility("hidden"))) std::atomic<uint64_t> doubts, doubts_settled;
inline bool is_trusted() { return doubts == doubts_settled; }

// Forgets everything. If there is a watch it surveys the territory, and gives false if that fails.
bool start_afresh(bool (*is_watching)());
bool is_learning();

// A child does not get the mappings that drivers keep from it. Subscribers are not told.
void forget_all_in_child();

}  // namespace ptrkind::table
