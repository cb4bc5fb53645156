#include "table/records.hpp"

#include "table/pages.hpp"
#include "table/pool.hpp"
#include "table/shortcuts.hpp"
#include "table/writing.hpp"

namespace ptrkind::table {
namespace {

constexpr size_t kRecordWords = 16;
static_assert(kIsLearntAt < kRecordWords - 1);

Pool<kRecordWords, 128> records;
uint64_t last_own_id = kOwnId;
bool inherited_a_driver = false;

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

}  // namespace

bool reserve_records(size_t count) { return records.reserve(count); }

uintptr_t make_record(ptrkind_allocation facts, bool is_learnt) {
  if (facts.id_quality == PTRKIND_ID_NONE || has_own_id(facts)) {
    facts.id = ++last_own_id;
    facts.id_quality = PTRKIND_ID_UNIQUE;
  }
  if (is_declared(facts.attr)) count_declared(facts.attr, 1);
  if (!is_in_use()) store(header.in_use, 1);
  if (!inherited_a_driver && !is_audited())
    store(header.fast_limit, uintptr_t{1} << kHighRootShift);
  if (is_learnt) store(header.has_learnt, 1);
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

void cover(os::Span span, uintptr_t entry) {
  paint(span, entry);
  Word &live_bytes = node_of(entry)[kLiveBytesAt];
  store(live_bytes, load(live_bytes) + span.size());

  const unsigned bits = page_bits_of(entry);
  const bool may_be_ordinary = (bits & (kIsDevice | kIsCpuAccessible)) == kIsCpuAccessible;
  if (!may_be_ordinary) pages.change(span, [](unsigned) { return 0U; });
  os::Span whole{span.begin & -kPageSize, (span.end + kPageSize - 1) & -kPageSize};
  if (!is_all({whole.begin, span.begin}, bits)) whole.begin += kPageSize;
  if (whole.empty() || !is_all({span.end, whole.end}, bits)) whole.end -= kPageSize;
  if (whole.end > span.end + kPageSize || whole.begin < (span.begin & -kPageSize))
    return;  // wrapped
  if (!inherited_a_driver)
    pages.change(whole, [bits](unsigned old) { return (old & kKeptBits) | bits; });
}

void uncover(os::Span span, uintptr_t entry) {
  pages.change(span, &without_records);
  paint(span, 0);
  Word &live_bytes = node_of(entry)[kLiveBytesAt];
  store(live_bytes, load(live_bytes) - span.size());
  if (load(live_bytes) != 0 || (is_learnt(entry) && is_forking())) return;
  ptrkind_attr attr;
  read_record(entry, attr);
  if (is_declared(attr)) count_declared(attr, -1);
  records.retire(node_of(entry));
}

void take_a_second_look_at_records() {
  inherited_a_driver = true;
  store(header.fast_limit, 0);
  if (is_in_use()) pages.change(kEverywhere, &without_records);
}

}  // namespace ptrkind::table
