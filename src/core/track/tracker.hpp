// Adds and removes tracked ranges, one writer at a time. Each byte has one record, made when it is
// first covered and kept until nothing covers it, which is what keeps an id steady.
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

ptrkind_status remove_range(os::Span span);

void before_fork();
void after_fork_in_parent();
void after_fork_in_child(bool inherited_a_driver);

}  // namespace ptrkind::table
