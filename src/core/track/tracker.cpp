#include "track/tracker.hpp"

#include <mutex>

#include "backend.hpp"
#include "os/environment.hpp"
#include "query/shortcuts.hpp"
#include "table/pool.hpp"
#include "table/intervals.hpp"
#include "track/releases.hpp"
#include "table/tree.hpp"

namespace ptrkind::table {
namespace {

constexpr size_t kRecordWords = 16;
constexpr size_t kLiveBytesAt = kFactsAt + kFactWords;
static_assert(kLiveBytesAt < kRecordWords - 1);

os::Mutex writer;
Pool<kRecordWords, 128> records;
size_t declared_records = 0;
uint64_t last_own_id = kOwnId;
bool records_need_second_look = false;

uintptr_t make_record(ptrkind_allocation facts) {
  if (facts.id_quality == PTRKIND_ID_NONE || has_own_id(facts)) {
    facts.id = ++last_own_id;
    facts.id_quality = PTRKIND_ID_UNIQUE;
  }
  if (is_declared(facts.attr) && declared_records++ == 0) core::set_has_declared_ranges(true);
  Word *record = records.take();
  const uintptr_t entry = os::address_of(record) | predicates_of(facts.attr);
  uintptr_t words[kFactWords];
  memcpy(words, &facts, sizeof words);
  for (size_t i = 0; i < kMaxCuts; ++i) store(record[i], kNoCut);
  store(record[kMaxCuts], entry);
  for (size_t i = 0; i < kFactWords; ++i) store(record[kFactsAt + i], words[i]);
  store(record[kLiveBytesAt], 0);
  return entry;
}

bool agrees_with_records(const Part &part) {
  for (os::Span rest = part.span; !rest.empty();) {
    const Run run = first_run(rest);
    ptrkind_attr attr = part.facts.attr;
    if (run.entry != 0) read_record(run.entry, attr);
    if (!ptrkind_detail_attrs_agree(attr, part.facts.attr)) return false;
    rest.begin = run.span.end;
  }
  return true;
}

void fill_gaps(const Part &part) {
  uintptr_t entry = 0;
  for (os::Span rest = part.span; !rest.empty();) {
    const Run run = first_run(rest);
    rest.begin = run.span.end;
    if (run.entry != 0) continue;
    if (entry == 0) entry = make_record(part.facts);
    paint(run.span, entry);
    Word &live_bytes = node_of(entry)[kLiveBytesAt];
    store(live_bytes, load(live_bytes) + run.span.size());
  }
}

void erase(const Run &run, ptrkind_allocation &facts) {
  read_record(run.entry, facts);
  paint(run.span, 0);
  Word &live_bytes = node_of(run.entry)[kLiveBytesAt];
  store(live_bytes, load(live_bytes) - run.span.size());
  if (load(live_bytes) != 0) return;
  records.retire(node_of(run.entry));
  if (is_declared(facts.attr) && --declared_records == 0) core::set_has_declared_ranges(false);
}

// Pins the start of each part and the end of the last, or nothing.
bool pin_parts(const Part *begin, const Part *end) {
  const Part *pinned = begin;
  while (pinned != end && pin_cut(pinned->span.begin)) ++pinned;
  if (pinned == end && pin_cut(end[-1].span.end)) return true;
  while (pinned != begin) unpin_cut((--pinned)->span.begin);
  return false;
}

void open_to_readers() {
  if (is_in_use()) return;
  store(header.in_use, 1);
  if (!records_need_second_look && !os::settings().audit) {
    store(header.fast_limit, uintptr_t{1} << kHighRootShift);
  }
}

}  // namespace

ptrkind_status add_range(const Part *begin, const Part *end, ptrkind_status disagreement) {
  const os::Span span{begin->span.begin, end[-1].span.end};
  const std::lock_guard<os::Mutex> lock(writer);
  if (!std::all_of(begin, end, agrees_with_records)) return disagreement;
  if (entry_at(span.begin) != 0 && repeat_promise(span)) return PTRKIND_OK;
  if (promise_count() == PTRKIND_MAX_TRACKED_RANGES) return PTRKIND_ERROR_LIMIT;
  if (!reserve_promise() || !records.reserve(static_cast<size_t>(end - begin)) ||
      !pin_parts(begin, end)) {
    return PTRKIND_ERROR_NO_MEMORY;
  }
  open_to_readers();
  add_promise(span);
  std::for_each(begin, end, fill_gaps);
  // The ends stay pinned for the promise. A seam stays for as long as its sides differ.
  for (const Part *part = begin + 1; part != end; ++part) unpin_cut(part->span.begin);
  return PTRKIND_OK;
}

ptrkind_status remove_range(os::Span span) {
  const std::lock_guard<os::Mutex> lock(writer);
  const Withdrawn withdrawn = withdraw_promise(span);
  if (withdrawn == Withdrawn::nothing) return PTRKIND_ERROR_NOT_FOUND;
  if (withdrawn == Withdrawn::repeat) return PTRKIND_OK;

  // Each round looks afresh, since other writers get in while the callbacks run.
  for (os::Span rest = span; !rest.empty();) {
    const os::Span uncovered = first_uncovered(rest);
    if (uncovered.empty()) break;
    const Run run = first_run(uncovered);
    rest.begin = run.span.end;
    if (run.entry == 0) continue;
    ptrkind_allocation facts;
    erase(run, facts);
    if (run.span.begin != span.begin) tidy_cut(run.span.begin);
    if (run.span.end != span.end) tidy_cut(run.span.end);
    if (!has_subscribers()) continue;
    writer.unlock();
    announce_release(run.span, facts);
    writer.lock();
  }
  unpin_cut(span.begin);
  unpin_cut(span.end);
  return PTRKIND_OK;
}

void before_fork() { writer.lock(); }

void after_fork_in_parent() { writer.unlock(); }

// The records of an inherited driver stay, so that untrack still works, but no longer answer.
void after_fork_in_child(bool inherited_a_driver) {
  if (inherited_a_driver) {
    records_need_second_look = true;
    store(header.fast_limit, 0);
  }
  reset_releases_in_child();
  writer.unlock();
}

}  // namespace ptrkind::table
