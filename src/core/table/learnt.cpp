#include "table/learnt.hpp"

#include <ptrkind/learn.h>

#include "os/base.hpp"
#include "table/pages.hpp"
#include "table/records.hpp"

namespace ptrkind::table {
namespace {

size_t learnt_records = 0;
bool has_learnt_pages = false;
alignas(64) std::atomic<uint64_t> events{0};

os::Span bounds_of(const ptrkind_allocation &facts) {
  return {os::address_of(facts.base), os::address_of(facts.base) + facts.size};
}

bool is_vacant(os::Span span) {
  const Run run = first_run(span);
  return run.entry == 0 && run.span.end == span.end;
}

void forget_pages(os::Span span) {
  change_pages(span, [](unsigned bits) {
    bits &= ~kLearntPage;
    return bits == kIsCpuAccessible ? 0 : bits;
  });
}

constexpr ptrkind_allocation plain_host() {
  ptrkind_allocation facts{};
  facts.attr = kPlainHost;
  return facts;
}

}  // namespace

bool forget_allocations(os::Span span, Writing &writing, bool announce) {
  bool forgot_any = false;
  for_each_run(learnt_records == 0 ? os::Span{} : span, [&](Run run, bool) {
    if (run.entry == 0 || !is_learnt(run.entry)) return true;
    ptrkind_allocation facts;
    read_record(run.entry, facts);
    uncover(bounds_of(facts), run.entry);
    --learnt_records;
    if (!is_forking()) {
      unpin_cut(bounds_of(facts).begin);
      unpin_cut(bounds_of(facts).end);
    }
    if (announce) writing.announce(bounds_of(facts), facts);
    return forgot_any = true;
  });
  return forgot_any;
}

uint64_t count_events() { return events; }

bool has_place_for(const ptrkind_allocation &facts) {
  const Writing writing(Writing::past_gate);
  return writing && is_vacant(bounds_of(facts));
}

bool learn_allocation(const ptrkind_allocation &facts, uint64_t events_before) {
  Writing writing(Writing::if_gate_is_free);
  if (!writing) return true;
  if (learnt_records >= PTRKIND_MAX_LEARNT_ALLOCATIONS) forget_allocations(kEverywhere, writing);
  if (events != events_before) return true;
  const os::Span span = bounds_of(facts);
  if (!is_vacant(span) || !reserve_records(1) || !pin_cut(span.begin)) return false;
  if (!pin_cut(span.end)) {
    unpin_cut(span.begin);
    return false;
  }
  ++learnt_records;
  cover(span, make_record(facts, true));
  return true;
}

bool learn_page(uintptr_t address, uint64_t events_before) {
  const Writing writing(Writing::if_gate_is_free);
  if (!writing || events != events_before) return true;
  const os::Span page{address & -kPageSize, (address & -kPageSize) + kPageSize};
  const bool is_ordinary = for_each_run(page, [](Run run, bool) {
    return run.entry == 0 || (run.entry & (kIsDevice | kIsCpuAccessible)) == kIsCpuAccessible;
  });
  has_learnt_pages = true;
  if (is_ordinary)
    change_pages(page, [](unsigned old) { return old | kLearntPage | kIsCpuAccessible; });
  return page_at(os::pointer_to(address)) != 0;
}

void forget(os::Span span) {
  ++events;
  Writing writing(Writing::past_gate);
  if (!writing) return;
  // Plain host memory has no bounds, so subscribers hear of all that is unmapped.
  if (has_learnt_pages && !first_learnt_pages(span).empty()) {
    forget_pages(span);
    writing.announce(span, plain_host());
  }
  forget_allocations(span, writing);
}

void forget_all() {
  ++events;
  Writing writing(Writing::through_gate);
  if (!writing) return;
  forget_allocations(kEverywhere, writing);
  for (os::Span found; has_learnt_pages && !(found = first_learnt_pages(kEverywhere)).empty();) {
    const uintptr_t region_end = (found.begin | ((uintptr_t{1} << kRegionShift) - 1)) + 1;
    for (; !found.empty(); found = first_learnt_pages({found.end, region_end})) {
      forget_pages(found);
      writing.announce(found, plain_host());
    }
  }
}

void forget_all_in_child(Writing &writing) {
  forget_allocations(kEverywhere, writing, false);
  if (has_learnt_pages) forget_pages(kEverywhere);
}

}  // namespace ptrkind::table
