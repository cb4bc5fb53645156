#include "table/tracked.hpp"

#include <algorithm>

#include <ptrkind/track.h>

#include "table/learnt.hpp"
#include "table/records.hpp"

namespace ptrkind::table {
namespace {

bool agrees_with_records(const Part &part) {
  return for_each_run(part.span, [&](Run run, bool) {
    ptrkind_attr attr = part.facts.attr;
    if (run.entry != 0) read_record(run.entry, attr);
    return ptrkind_detail_attrs_agree(attr, part.facts.attr);
  });
}

// Pins the start of each part and the end of the last, or nothing.
bool pin_parts(const Part *begin, const Part *end) {
  const Part *pinned = begin;
  while (pinned != end && pin_cut(pinned->span.begin)) ++pinned;
  if (pinned == end && pin_cut(end[-1].span.end)) return true;
  while (pinned != begin) unpin_cut((--pinned)->span.begin);
  return false;
}

}  // namespace

ptrkind_status add_range(const Part *begin, const Part *end, ptrkind_status disagreement) {
  const os::Span span{begin->span.begin, end[-1].span.end};
  Writing writing(Writing::tracking);
  if (!writing) return PTRKIND_ERROR_LOADER_BUSY;
  forget_allocations(span, writing);
  if (!std::all_of(begin, end, agrees_with_records)) return disagreement;
  if (entry_at(span.begin) != 0 && repeat_interval(span)) return PTRKIND_OK;
  if (interval_count() == PTRKIND_MAX_TRACKED_RANGES) return PTRKIND_ERROR_LIMIT;
  if (!reserve_interval() || !reserve_records(static_cast<size_t>(end - begin)) ||
      !pin_parts(begin, end)) {
    return PTRKIND_ERROR_NO_MEMORY;
  }
  for (const Part *part = begin; part != end; ++part) {
    uintptr_t entry = 0;
    for_each_run(part->span, [&](Run run, bool) {
      if (run.entry == 0 && entry == 0) entry = make_record(part->facts, false);
      if (run.entry == 0) cover(run.span, entry);
      return true;
    });
  }
  add_interval(span);
  // The ends stay pinned for the interval. A seam stays for as long as its sides differ.
  for (const Part *part = begin + 1; part != end; ++part) unpin_cut(part->span.begin);
  return PTRKIND_OK;
}

bool repeat_range(os::Span span) {
  if (load(header.fast_limit) == 0 || entry_at(span.begin) == 0) return false;
  const Writing writing(Writing::tracking);
  return writing && repeat_interval(span);
}

ptrkind_status remove_range(os::Span span) {
  Writing writing(Writing::tracking);
  if (!writing) return PTRKIND_ERROR_LOADER_BUSY;
  const Withdrawn withdrawn = withdraw_interval(span);
  if (withdrawn == Withdrawn::nothing) return PTRKIND_ERROR_NOT_FOUND;
  if (withdrawn == Withdrawn::repeat) return PTRKIND_OK;
  for_each_run(span, [&](Run run, bool is_covered) {
    if (is_covered || run.entry == 0 || is_learnt(run.entry)) return true;
    ptrkind_allocation facts;
    read_record(run.entry, facts);
    uncover(run.span, run.entry);
    if (run.span.begin != span.begin) tidy_cut(run.span.begin);
    if (run.span.end != span.end) tidy_cut(run.span.end);
    writing.announce(run.span, facts);
    return true;
  });
  unpin_cut(span.begin);
  unpin_cut(span.end);
  return PTRKIND_OK;
}

}  // namespace ptrkind::table
