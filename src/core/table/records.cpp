#include "table/records.hpp"

#include "table/intervals.hpp"
#include "table/pages.hpp"
#include "table/pool.hpp"
#include "table/shortcuts.hpp"
#include "table/write_lock.hpp"

namespace ptrkind::table {

alignas(64) Word fast_path_end{kLowRootEnd};

namespace {

// Two cache lines, which also leaves an address's low bits free for an entry's flags.
constexpr size_t kRecordWords = 16;
static_assert(sizeof(Record) < kRecordWords * sizeof(Word), "the pool uses the last word");

Pool<kRecordWords, 128> records;
uint64_t last_own_id = kOwnId;
bool has_marked_pages = false;

// The bits of a page that do not come from a record.
constexpr unsigned kOtherPageBits = kProvenPage | kLearntPage;

unsigned page_bits_of(uintptr_t entry) {
  ptrkind_attr attr;
  read_record(entry, attr);
  return PTRKIND_DETAIL_RECORDED | predicates_of(attr) |
         (attr.kind == PTRKIND_KIND_HOST && ptrkind_attr_is_host(attr) ? kTrackedPlainPage : 0);
}

unsigned without_records(unsigned bits) {
  return (bits & kOtherPageBits) == 0 ? 0 : (bits & kOtherPageBits) | kIsCpuAccessible;
}

// Whether records with these bits cover the span. It gives up on a crowded page.
bool is_covered_alike(os::Span span, unsigned bits) {
  for (int runs = 0; runs < 32 && !span.empty(); ++runs) {
    const Run run = first_run(span);
    if (run.entry == 0 || page_bits_of(run.entry) != bits) return false;
    span.begin = run.span.end;
  }
  return span.empty();
}

}  // namespace

Found find(const void *ptr, ptrkind_allocation &out) {
  for (;;) {
    const uintptr_t epoch_before = load(epoch.number);
    const uintptr_t entry = entry_at(os::address_of(ptr));
    if (entry != 0) read_record(entry, out);
    if (load(epoch.number) != epoch_before) continue;
    if (entry == 0) return Found::nothing;
    return is_learnt(entry) ? Found::learnt : Found::tracked;
  }
}

void hide_records_from_fast_paths() {
  store(fast_path_end, 0);
  if (has_marked_pages) pages.change(kEverywhere, &without_records);
}

bool reserve_records(size_t count) { return records.reserve(count); }

uintptr_t make_record(ptrkind_allocation facts, bool is_learnt) {
  if (facts.id_quality == PTRKIND_ID_NONE || has_own_id(facts)) {
    facts.id = ++last_own_id;
    facts.id_quality = PTRKIND_ID_UNIQUE;
  }
  if (is_declared(facts.attr)) count_declared(facts.attr, 1);
  const uintptr_t entry =
      os::address_of(records.take()) | predicates_of(facts.attr) | (is_learnt ? kLearntEntry : 0);
  Record &record = record_of(entry);
  uintptr_t words[kFactWords];
  memcpy(words, &facts, sizeof words);
  for (Word &cut : record.no_cuts) store(cut, kNoCut);
  store(record.entry, entry);
  for (size_t i = 0; i < kFactWords; ++i) store(record.facts[i], words[i]);
  record.covered_bytes = 0;
  return entry;
}

void cover(os::Span span, uintptr_t entry) {
  set_entries(span, entry);
  record_of(entry).covered_bytes += span.size();

  const unsigned bits = page_bits_of(entry);
  const bool may_be_ordinary = (bits & (kIsDevice | kIsCpuAccessible)) == kIsCpuAccessible;
  pages.change(
      span, [=](unsigned old) { return may_be_ordinary && (old & kClaimedPage) == 0 ? old : 0; });
  if (are_records_hidden()) return;
  // The page at either end is marked only if the neighbours in it have the same predicates.
  const os::Span touched = pages_touching(span);
  if (is_covered_alike({touched.begin, span.begin}, bits)) span.begin = touched.begin;
  if (is_covered_alike({span.end, touched.end}, bits)) span.end = touched.end;
  has_marked_pages = true;
  pages.change(pages_inside(span), [bits](unsigned old) { return (old & kOtherPageBits) | bits; });
}

void uncover(os::Span span, uintptr_t entry) {
  pages.change(span, &without_records);
  set_entries(span, 0);
  record_of(entry).covered_bytes -= span.size();
  // Learnt records are forgotten even during a fork, whose child must not inherit a torn pool.
  if (record_of(entry).covered_bytes != 0 || (is_learnt(entry) && is_forking())) {
    return;
  }
  ptrkind_attr attr;
  read_record(entry, attr);
  if (is_declared(attr)) count_declared(attr, -1);
  records.retire(record_of(entry).no_cuts);
}

bool for_each_run(os::Span span, os::FunctionRef<bool(Run, bool)> visit) {
  while (!span.empty()) {
    const Coverage start = coverage_at_start_of(span);
    const Run run =
        start.is_covered ? Run{start.span, entry_at(span.begin)} : first_run(start.span);
    span.begin = run.span.end;
    if (!visit(run, start.is_covered)) return false;
  }
  return true;
}

}  // namespace ptrkind::table
