#include "table/records.hpp"

#include <unistd.h>

#include <ptrkind/learn.h>

#include "answers.hpp"
#include "table/intervals.hpp"
#include "table/pages.hpp"
#include "table/pool.hpp"
#include "table/releases.hpp"
#include "table/shortcuts.hpp"
#include "table/tree.hpp"

namespace ptrkind::table {
namespace {

constexpr size_t kRecordWords = 16;
static_assert(kIsLearntAt < kRecordWords - 1);
constexpr os::Span kEverywhere{0, UINTPTR_MAX};

Pool<kRecordWords, 128> records;
size_t learnt_records = 0;
bool has_learnt_pages = false;
uint64_t last_own_id = kOwnId;
bool inherited_a_driver = false;
alignas(64) std::atomic<uint64_t> events{0};

// A fork holds `gate`, and then takes malloc's locks. Events arrive under those, so they pass the
// gate by, and during a fork make only changes that a child can inherit in part.
os::Mutex gate;
os::Mutex writer;
std::atomic<pid_t> forking_process{0};
PTRKIND_DETAIL_PER_THREAD bool thread_is_writing = false;

class Writing {
 public:
  enum Entry : uint8_t { through_gate, if_gate_is_free, past_gate };

  explicit Writing(Entry entry) : entry_(entry) { enter(); }
  Writing(const Writing &) = delete;
  Writing &operator=(const Writing &) = delete;
  ~Writing() { leave(); }

  // False in a hook on our own mmap, and in a child whose fork handlers have yet to run.
  explicit operator bool() const { return has_entered_; }

  // Other writers get in meanwhile: a callback may track, or take a lock whose holder is tracking.
  void announce(os::Span span, const ptrkind_allocation &facts) {
    if (!has_subscribers()) return;
    leave();
    announce_release(span, facts);
    if (entry_ == if_gate_is_free) entry_ = through_gate;
    enter();
  }

 private:
  void enter() {
    const pid_t forking = forking_process;
    if (thread_is_writing || (forking != 0 && forking != getpid())) return;
    thread_is_writing = true;
    if (entry_ == through_gate) gate.lock();
    has_entered_ = thread_is_writing = entry_ != if_gate_is_free || gate.try_lock();
    if (has_entered_) writer.lock();
  }

  void leave() {
    if (!has_entered_) return;
    writer.unlock();
    if (entry_ != past_gate) gate.unlock();
    has_entered_ = thread_is_writing = false;
  }

  Entry entry_;
  bool has_entered_ = false;
};

constexpr unsigned kKeptBits = kProvenPage | kLearntPage;

unsigned page_bits_of(uintptr_t entry) {
  ptrkind_attr attr;
  read_record(entry, attr);
  return PTRKIND_DETAIL_RECORDED | predicates_of(attr) |
         (attr.kind == PTRKIND_KIND_HOST && ptrkind_attr_is_host(attr) ? kTrackedPlainPage : 0);
}

unsigned without_records(unsigned bits) {
  return (bits & kKeptBits) == 0 ? 0 : (bits & kKeptBits) | kIsCpuAccessible;
}

// Whether records with these bits cover the span. A crowded page is left to the tree.
bool is_all(os::Span span, unsigned bits) {
  for (int runs = 0; runs < 32 && !span.empty(); ++runs) {
    const Run run = first_run(span);
    if (run.entry == 0 || page_bits_of(run.entry) != bits) return false;
    span.begin = run.span.end;
  }
  return span.empty();
}

void cover(os::Span span, uintptr_t entry) {
  paint(span, entry);
  Word &live_bytes = node_of(entry)[kLiveBytesAt];
  store(live_bytes, load(live_bytes) + span.size());

  const unsigned bits = page_bits_of(entry);
  const bool may_be_ordinary = (bits & (kIsDevice | kIsCpuAccessible)) == kIsCpuAccessible;
  if (!may_be_ordinary) change_pages(span, [](unsigned) { return 0U; });
  os::Span pages{span.begin & -kPageSize, (span.end + kPageSize - 1) & -kPageSize};
  if (!is_all({pages.begin, span.begin}, bits)) pages.begin += kPageSize;
  if (pages.empty() || !is_all({span.end, pages.end}, bits)) pages.end -= kPageSize;
  if (pages.end > span.end + kPageSize || pages.begin < (span.begin & -kPageSize)) return;  // wrapped
  if (!inherited_a_driver) change_pages(pages, [bits](unsigned old) { return (old & kKeptBits) | bits; });
}

void uncover(os::Span span) {
  change_pages(span, &without_records);
  paint(span, 0);
}

uintptr_t make_record(ptrkind_allocation facts, bool is_learnt) {
  if (facts.id_quality == PTRKIND_ID_NONE || has_own_id(facts)) {
    facts.id = ++last_own_id;
    facts.id_quality = PTRKIND_ID_UNIQUE;
  }
  if (is_declared(facts.attr)) count_declared(facts.attr, 1);
  if (!is_in_use()) store(header.in_use, 1);
  if (!inherited_a_driver && !is_audited()) store(header.fast_limit, uintptr_t{1} << kHighRootShift);
  Word *record = records.take();
  const uintptr_t entry = os::address_of(record) | predicates_of(facts.attr);
  uintptr_t words[kFactWords];
  memcpy(words, &facts, sizeof words);
  for (size_t i = 0; i < kMaxCuts; ++i) store(record[i], kNoCut);
  store(record[kMaxCuts], entry);
  for (size_t i = 0; i < kFactWords; ++i) store(record[kFactsAt + i], words[i]);
  store(record[kLiveBytesAt], 0);
  store(record[kIsLearntAt], is_learnt ? 1 : 0);
  return entry;
}

// Visits the runs that no tracked range covers. Of the rest it visits one byte for each range,
// since a range is of one kind, and nested ones would otherwise cost their number squared.
template <class Visit>
bool for_each_run(os::Span span, Visit visit) {
  while (!span.empty()) {
    const Stretch stretch = first_stretch(span);
    const Run run = stretch.is_covered ? Run{stretch.span, entry_at(span.begin)} : first_run(stretch.span);
    span.begin = run.span.end;
    if (!visit(run, stretch.is_covered)) return false;
  }
  return true;
}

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

os::Span bounds_of(const ptrkind_allocation &facts) {
  return {os::address_of(facts.base), os::address_of(facts.base) + facts.size};
}

bool is_vacant(os::Span span) {
  const Run run = first_run(span);
  return run.entry == 0 && run.span.end == span.end;
}

// Gives whether it forgot any, and so may have let other writers in.
bool forget_allocations(os::Span span, Writing &writing, bool announce = true) {
  bool forgot_any = false;
  for_each_run(learnt_records == 0 ? os::Span{} : span, [&](Run run, bool) {
    if (run.entry == 0 || !is_learnt(run.entry)) return true;
    ptrkind_allocation facts;
    read_record(run.entry, facts);
    uncover(bounds_of(facts));
    --learnt_records;
    if (forking_process == 0) {
      unpin_cut(bounds_of(facts).begin);
      unpin_cut(bounds_of(facts).end);
      records.retire(node_of(run.entry));
    }
    if (announce) writing.announce(bounds_of(facts), facts);
    return forgot_any = true;
  });
  return forgot_any;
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

ptrkind_status add_range(const Part *begin, const Part *end, ptrkind_status disagreement) {
  const os::Span span{begin->span.begin, end[-1].span.end};
  Writing writing(Writing::through_gate);
  if (!writing) return PTRKIND_ERROR_LOADER_BUSY;
  while (forget_allocations(span, writing)) {
  }
  if (!std::all_of(begin, end, agrees_with_records)) return disagreement;
  if (entry_at(span.begin) != 0 && repeat_interval(span)) return PTRKIND_OK;
  if (interval_count() == PTRKIND_MAX_TRACKED_RANGES) return PTRKIND_ERROR_LIMIT;
  if (!reserve_interval() || !records.reserve(static_cast<size_t>(end - begin)) ||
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
  const Writing writing(Writing::through_gate);
  return writing && repeat_interval(span);
}

ptrkind_status remove_range(os::Span span) {
  Writing writing(Writing::through_gate);
  if (!writing) return PTRKIND_ERROR_LOADER_BUSY;
  const Withdrawn withdrawn = withdraw_interval(span);
  if (withdrawn == Withdrawn::nothing) return PTRKIND_ERROR_NOT_FOUND;
  if (withdrawn == Withdrawn::repeat) return PTRKIND_OK;
  for_each_run(span, [&](Run run, bool is_covered) {
    if (is_covered || run.entry == 0 || is_learnt(run.entry)) return true;
    ptrkind_allocation facts;
    read_record(run.entry, facts);
    uncover(run.span);
    Word &live_bytes = node_of(run.entry)[kLiveBytesAt];
    store(live_bytes, load(live_bytes) - run.span.size());
    if (load(live_bytes) == 0) {
      records.retire(node_of(run.entry));
      if (is_declared(facts.attr)) count_declared(facts.attr, -1);
    }
    if (run.span.begin != span.begin) tidy_cut(run.span.begin);
    if (run.span.end != span.end) tidy_cut(run.span.end);
    writing.announce(run.span, facts);
    return true;
  });
  unpin_cut(span.begin);
  unpin_cut(span.end);
  return PTRKIND_OK;
}

void add_proven_pages(os::Span span) {
  const Writing writing(Writing::past_gate);
  if (!writing) return;
  for_each_run({span.begin & -kPageSize, (span.end + kPageSize - 1) & -kPageSize}, [](Run run, bool) {
    const os::Span pages{(run.span.begin + kPageSize - 1) & -kPageSize, run.span.end & -kPageSize};
    if (run.entry == 0) change_pages(pages, [](unsigned) { return kProvenPage | kIsCpuAccessible; });
    return true;
  });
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
  const Part part{bounds_of(facts), facts};
  if (!is_vacant(part.span) || !records.reserve(1) || !pin_parts(&part, &part + 1)) return false;
  ++learnt_records;
  cover(part.span, make_record(facts, true));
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
  if (is_ordinary) change_pages(page, [](unsigned old) { return old | kLearntPage | kIsCpuAccessible; });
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
    const uintptr_t region_end = (found.begin | ((uintptr_t{1} << 28) - 1)) + 1;
    for (; !found.empty(); found = first_learnt_pages({found.end, region_end})) {
      forget_pages(found);
      writing.announce(found, plain_host());
    }
  }
}

void before_fork() {
  gate.lock();
  const Writing writing(Writing::past_gate);
  forking_process = getpid();
}

// The records of an inherited driver stay, so that untrack still works, but no longer answer. What
// was learnt goes, since a child does not get the mappings that drivers keep from it.
void after_fork(bool in_child, bool has_inherited) {
  if (in_child) writer.reset_in_child();
  forking_process = 0;
  gate.unlock();
  if (!in_child) return;
  reset_releases_in_child();
  inherited_a_driver = has_inherited;
  Writing writing(Writing::through_gate);
  forget_allocations(kEverywhere, writing, false);
  if (has_learnt_pages) forget_pages(kEverywhere);
  if (!has_inherited || !is_in_use()) return;
  store(header.fast_limit, 0);
  change_pages(kEverywhere, &without_records);
}

}  // namespace ptrkind::table
