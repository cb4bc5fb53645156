// Walks the allocations under a range.
#pragma once

#include "answers.hpp"
#include "os/base.hpp"

namespace ptrkind::core {

inline bool make_span(uintptr_t begin, size_t size, os::Span &out) {
  out.begin = begin;
  return !__builtin_add_overflow(begin, size, &out.end);
}

using Locate = os::FunctionRef<ptrkind_status(const void *ptr, ptrkind_allocation *out)>;
using VisitPart = os::FunctionRef<ptrkind_status(os::Span part, const ptrkind_allocation &facts)>;

// `locate` finds each allocation, and `visit` may stop the walk with a status. Only virtual memory
// and declared ranges may continue into their neighbours.
ptrkind_status walk_range(os::Span span, Locate locate, VisitPart visit, ptrkind_attr &out);

}  // namespace ptrkind::core
