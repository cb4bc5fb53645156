// Adds and removes records, one writer at a time. Each byte has at most one. A tracked byte gets it
// when it is first covered and keeps it until nothing covers it, which is what keeps an id steady.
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

void add_proven_pages(os::Span span);

// What is learnt is kept only if this has not moved since before the driver was asked.
uint64_t count_events();

bool has_place_for(const ptrkind_allocation &facts);

// Neither waits for a writer. False if the table has no place for it; true if it may later.
bool learn_allocation(const ptrkind_allocation &facts, uint64_t events_before);
bool learn_page(uintptr_t address, uint64_t events_before);

void forget(os::Span span);
void forget_all();

void before_fork();
void after_fork(bool in_child, bool inherited_a_driver);

}  // namespace ptrkind::table
