// Walks the mappings under a range.
#pragma once

#include <algorithm>

#include "answers.hpp"
#include "os/address_space.hpp"
#include "os/base.hpp"

namespace ptrkind::core {

inline bool make_span(uintptr_t begin, size_t size, os::Span &out) {
  out.begin = begin;
  return !__builtin_add_overflow(begin, size, &out.end);
}

// Folds `next` into `sum`. The device matters only where it says where the memory lies.
inline bool merge(ptrkind_attr &sum, ptrkind_attr next) {
  if (sum.kind != PTRKIND_KIND_DEVICE && sum.device != next.device) sum.device = next.device = -1;
  return ptrkind_attr_equal(sum, next);
}

constexpr bool is_drivers(ptrkind_attr attr) {
  return attr.kind != PTRKIND_KIND_HOST && !is_declared(attr);
}

// Memory with no sure bounds: all we can do is look at the last byte too.
template <class Locate>
ptrkind_status check_last_byte(os::Span span, ptrkind_attr first, Locate &locate,
                               ptrkind_attr &out) {
  if (span.size() <= 1) return PTRKIND_OK;
  if (is_drivers(first)) return fail(out, PTRKIND_ERROR_UNSUPPORTED, first.backend);
  ptrkind_allocation last;
  const ptrkind_status status = locate(os::pointer_to(span.end - 1), last);
  if (status != PTRKIND_OK) out = last.attr;
  if (status != PTRKIND_OK || ptrkind_attr_equal(first, last.attr)) return status;
  return fail(out, PTRKIND_ERROR_MIXED);
}

// locate(ptr, allocation) finds each mapping, and visit(part, allocation) may stop the walk with a
// status. Only virtual memory and declared ranges continue into their neighbours.
template <class Locate, class Visit>
ptrkind_status walk_range(os::Span span, Locate locate, Visit visit, ptrkind_attr &out) {
  bool after_mapping = false;
  for (uintptr_t at = span.begin;;) {
    ptrkind_allocation here;
    ptrkind_status status = locate(os::pointer_to(at), here);
    // HSA knows a reserved address that is not mapped, but nobody confirms any memory there.
    if (after_mapping &&
        (here.attr.kind == PTRKIND_KIND_HOST ||
         (status == PTRKIND_ERROR_UNCONFIRMED && ptrkind_attr_vendor_code(here.attr) == 0))) {
      return fail(out, PTRKIND_ERROR_HOLE);
    }
    if (at == span.begin || status != PTRKIND_OK) out = here.attr;
    if (status != PTRKIND_OK) return status;
    const bool is_mapping = here.origin == PTRKIND_ORIGIN_VIRTUAL;
    // A driver may give an unmapped part of a reservation a type, but no bounds of its own.
    if (after_mapping && os::address_of(here.base) != at) return fail(out, PTRKIND_ERROR_HOLE);
    if (after_mapping && !is_mapping) return fail(out, PTRKIND_ERROR_PAST_END);
    if (!merge(out, here.attr)) return fail(out, PTRKIND_ERROR_MIXED);

    os::Span part{at, span.end};
    if (here.size != 0) part.end = std::min(span.end, os::address_of(here.base) + here.size);
    // What a nested range keeps of a released declaration still has that declaration's bounds.
    if (here.size == 0 || !is_drivers(here.attr)) {
      status = check_last_byte(part, here.attr, locate, out);
      if (status != PTRKIND_OK) return status;
    }
    if (part.end != span.end && !is_mapping && is_drivers(here.attr)) {
      return fail(out, PTRKIND_ERROR_PAST_END);
    }
    if (status = visit(part, here); status != PTRKIND_OK) return fail(out, status);
    if (part.end == span.end) return PTRKIND_OK;
    at = part.end;
    after_mapping = is_mapping;
  }
}

}  // namespace ptrkind::core
