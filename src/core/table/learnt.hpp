// Learnt allocations, which are records, and learnt host pages, which are only in the page map.
#pragma once

#include "table/writing.hpp"

namespace ptrkind::table {

// What is learnt is kept only if this has not moved since before the driver was asked.
uint64_t count_events();

bool has_place_for(const ptrkind_allocation &facts);

// Neither waits for a fork. False if the table has no place for it; true if it has, or may later.
bool learn_allocation(const ptrkind_allocation &facts, uint64_t events_before);
bool learn_page(uintptr_t address, uint64_t events_before);

void forget(os::Span span);
void forget_all();

// Gives whether it forgot any, and so may have let other writers in.
bool forget_allocations(os::Span span, Writing &writing, bool announce = true);

// A child does not get the mappings that drivers keep from it. Subscribers are not told.
void forget_all_in_child(Writing &writing);

}  // namespace ptrkind::table
