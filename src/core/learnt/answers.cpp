#include "learnt/answers.hpp"

#include <iterator>

#include <ptrkind/learn.h>

#include "table/records.hpp"
#include "table/shortcuts.hpp"

namespace ptrkind::learnt {
namespace {

using namespace table;

constexpr unsigned kLearntBits = kLearntPage | kClaimedPage;

// A claimed page's byte in `owner_numbers` is its place in `owners`. Entries never change.
PageMap owner_numbers;
Owner owners[256];
size_t owner_count = 1;

size_t learnt_records = 0;
bool has_learnt_pages = false;
std::atomic<bool> has_areas{false};
alignas(64) std::atomic<uint64_t> events{0};
std::atomic<unsigned> unmappings{0};  // under way

os::Span bounds_of(const ptrkind_allocation &facts) {
  return {os::address_of(facts.base), os::address_of(facts.base) + facts.size};
}

bool is_vacant(os::Span span) {
  const Run run = first_run(span);
  return run.entry == 0 && run.span.end == span.end;
}

// 0 if there is no room for another.
unsigned number_of(const Owner &owner) {
  for (unsigned number = 1; number < std::size(owners); ++number) {
    if (number == owner_count) owners[owner_count++] = owner;
    const Owner &known = owners[number];
    if (ptrkind_attr_equal(known.attr, owner.attr) && known.runtime == owner.runtime &&
        known.is_coarse_answer == owner.is_coarse_answer) {
      return number;
    }
  }
  return 0;
}

bool may_learn(const WriteLock &lock, uint64_t events_before) {
  return lock && is_learning() && events == events_before;
}

// Gives the pages these bits, but leaves out those where a record has other predicates.
void mark_pages(os::Span span, unsigned bits) {
  const unsigned compared = kIsDevice | kIsCpuAccessible | (bits & kIsHost);
  const auto mark = [bits](os::Span part) {
    pages.change(pages_inside(part), [bits](unsigned old) {
      // A record's own predicates stay.
      const bool is_recorded =
          (old & (PTRKIND_DETAIL_RECORDED | kClaimedPage)) == PTRKIND_DETAIL_RECORDED;
      return is_recorded ? old | (bits & kLearntPage) : (old & kProvenPage) | bits;
    });
  };
  has_learnt_pages = true;
  span = pages_touching(span);
  for_each_run(span, [&](Run run, bool) {
    if (run.entry == 0 || ((run.entry ^ bits) & compared) == 0) return true;
    mark({span.begin, run.span.begin});
    span.begin = run.span.end;
    return true;
  });
  mark(span);
}

// Gives what subscribers are told: the answer for the page at `example`, with no bounds.
ptrkind_allocation forget_pages(os::Span span, uintptr_t example) {
  ptrkind_allocation facts{};
  const void *ptr = os::pointer_to(example);
  const Owner *owner = owner_of_page(ptr, pages.at(ptr));
  facts.attr = owner != nullptr ? owner->attr : kPlainHost;
  facts.runtime = owner != nullptr ? owner->runtime : 0;
  pages.change(span, [](unsigned bits) {
    if ((bits & kClaimedPage) != 0) bits &= kProvenPage | kIsCpuAccessible;
    bits &= ~kLearntPage;
    return bits == kIsCpuAccessible ? 0 : bits;
  });
  owner_numbers.change(span, [](unsigned) { return 0U; });
  return facts;
}

void forget_records(os::Span span, os::FunctionRef<void(const ptrkind_allocation &)> forgotten) {
  for_each_run(learnt_records == 0 ? os::Span{} : span, [&](Run run, bool) {
    if (run.entry == 0 || !is_learnt(run.entry)) return true;
    ptrkind_allocation facts;
    read_record(run.entry, facts);
    uncover(bounds_of(facts), run.entry);
    --learnt_records;
    if (!is_forking()) {  // A child could not use a tree that is half rebuilt.
      unpin_cut(bounds_of(facts).begin);
      unpin_cut(bounds_of(facts).end);
    }
    forgotten(facts);
    return true;
  });
}

// An event that cannot be recorded, as in a signal handler, suspends all that was learnt.
void handle_event(os::Span span, os::FunctionRef<bool()> change_areas) {
  WriteLock lock(WriteLock::forgetting);
  ++events;
  if (!lock || (has_areas && !change_areas())) suspend();
  if (!lock) return;
  os::Span learnt;
  pages.for_each_run(has_learnt_pages ? span : os::Span{}, kLearntBits, [&](os::Span run) {
    learnt = run;
    return false;
  });
  if (!learnt.empty()) lock.announce(span, forget_pages(span, learnt.begin));
  forget_allocations(span, lock);
}

}  // namespace

std::atomic<uint64_t> suspensions{0};
std::atomic<uint64_t> suspensions_ended{0};

const Owner *owner_of_page(const void *ptr, unsigned page_bits) {
  constexpr unsigned kOwned = kClaimedPage | PTRKIND_DETAIL_RECORDED;
  const unsigned number = (page_bits & kOwned) == kOwned ? owner_numbers.at(ptr) : 0;
  return number != 0 ? &owners[number] : nullptr;
}

uint64_t count_events() { return events; }

bool is_quiet_since(uint64_t events_before) {
  return unmappings == 0 && events == events_before && !is_suspended();
}

Area area_at(uintptr_t address) {
  const WriteLock lock(WriteLock::forgetting);
  if (lock && is_learning()) return find_area(address);
  return {pages_touching({address, address + 1}), Area::unknown};
}

void keep_area(const Area &area, uint64_t events_before) {
  const WriteLock lock(WriteLock::learning);
  if (may_learn(lock, events_before) && !set_area(area)) suspend();
}

void keep_host_pages(os::Span span, uint64_t events_before) {
  const WriteLock lock(WriteLock::learning);
  if (may_learn(lock, events_before)) mark_pages(span, kLearntPage | kIsCpuAccessible);
}

void keep_cpu_access(os::Span span, uint64_t events_before) {
  const WriteLock lock(WriteLock::learning);
  if (may_learn(lock, events_before)) mark_pages(span, kClaimedPage | kIsCpuAccessible);
}

void keep_owner(os::Span span, const Owner &owner, uint64_t events_before) {
  const WriteLock lock(WriteLock::learning);
  if (!may_learn(lock, events_before)) return;
  owner_numbers.change(span, [number = number_of(owner)](unsigned) { return number; });
  mark_pages(span, kClaimedPage | PTRKIND_DETAIL_RECORDED | predicates_of(owner.attr));
}

void keep_allocation(const ptrkind_allocation &facts, uint64_t events_before) {
  WriteLock lock(WriteLock::learning);
  if (!lock) return;
  if (learnt_records >= PTRKIND_MAX_LEARNT_ALLOCATIONS) forget_allocations(kEverywhere, lock);
  const os::Span span = bounds_of(facts);
  if (!may_learn(lock, events_before) || is_forking() || !is_vacant(span) || !reserve_records(1) ||
      !pin_cut(span.begin)) {
    return;
  }
  if (!pin_cut(span.end)) return unpin_cut(span.begin);
  ++learnt_records;
  cover(span, make_record(facts, true));
}

bool has_place_for(const ptrkind_allocation &facts) {
  const WriteLock lock(WriteLock::learning);
  return lock && is_vacant(bounds_of(facts));
}

void forget(os::Span span) {
  handle_event(span, [] { return true; });
}

void note_mapping(const Area &area) {
  handle_event(area.span, [&] { return set_area(area); });
}

void note_protection(os::Span span) {
  handle_event(span, [&] { return make_areas_unknown(span); });
}

void begin_unmapping(os::Span span) {
  ++unmappings;
  note_mapping({span, Area::no_drivers});
}

void end_unmapping() {
  ++events;
  --unmappings;
}

void forget_allocations(os::Span span, WriteLock &lock) {
  forget_records(span,
                 [&](const ptrkind_allocation &facts) { lock.announce(bounds_of(facts), facts); });
}

void suspend() {
  ++events;
  ++suspensions;
  show_pages(Readers::none);
}

bool restart(bool (*is_watching)()) {
  WriteLock lock(WriteLock::forgetting);
  const uint64_t suspensions_before = suspensions;
  if (!lock || !is_suspended()) return true;
  forget_allocations(kEverywhere, lock);
  pages.for_each_run(has_learnt_pages ? kEverywhere : os::Span{}, kLearntBits, [&](os::Span run) {
    lock.announce(run, forget_pages(run, run.begin));
    return true;
  });
  const bool to_learn = is_watching();
  has_areas = to_learn && read_areas_from_kernel();
  ++events;
  show_pages(has_areas ? Readers::since_1_2 : Readers::all);
  suspensions_ended = suspensions_before;
  if (is_suspended()) show_pages(Readers::none);
  return has_areas == to_learn;
}

bool is_learning() { return has_areas && !is_suspended(); }

void forget_all_in_child() {
  unmappings = 0;
  if (has_areas) suspend();
  const WriteLock lock(WriteLock::forgetting);
  if (!lock) return;
  forget_records(kEverywhere, [](const ptrkind_allocation &) {});
  if (has_learnt_pages) forget_pages(kEverywhere, 0);
}

}  // namespace ptrkind::learnt
