// Puts records into the tree and the page map together. Each byte has at most one. All of this
// needs the writers' lock.
#pragma once

#include "table/intervals.hpp"
#include "table/tree.hpp"

namespace ptrkind::table {

// After this, so many calls of make_record cannot fail.
[[nodiscard]] bool reserve_records(size_t count);
uintptr_t make_record(ptrkind_allocation facts, bool is_learnt);

// There must be a cut at each end. A record goes with its last byte.
void cover(os::Span span, uintptr_t entry);
void uncover(os::Span span, uintptr_t entry);

// In a child that inherited a driver. Its records stay, so that untrack still works.
void take_a_second_look_at_records();

// Visits the runs that no tracked range covers. Of the rest it visits one byte for each range,
// since a range is of one kind, and nested ones would otherwise cost their number squared.
template <class Visit>
bool for_each_run(os::Span span, Visit visit) {
  while (!span.empty()) {
    const Stretch stretch = first_stretch(span);
    const Run run =
        stretch.is_covered ? Run{stretch.span, entry_at(span.begin)} : first_run(stretch.span);
    span.begin = run.span.end;
    if (!visit(run, stretch.is_covered)) return false;
  }
  return true;
}

}  // namespace ptrkind::table
