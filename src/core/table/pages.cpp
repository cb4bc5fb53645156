#include "table/pages.hpp"

#include <cstring>

#include "table/pool.hpp"

namespace ptrkind::table {
namespace {

constexpr unsigned kRegionShift = 28;
constexpr size_t kPagesInRegion = 65536;
constexpr size_t kMaxLeaves = 4096;  // A reader may be in one at any time, so none is given back.

uint8_t empty_leaf[kPagesInRegion];

// Leaves are read and written eight pages at a time where those are alike.
using Eight __attribute__((may_alias)) = uint64_t;
constexpr uint64_t kEachOfEight = 0x0101010101010101;

size_t end_of_run(const uint8_t *leaf, size_t at, size_t end) {
  const uint8_t bits = leaf[at];
  while (at < end && leaf[at] == bits) {
    const bool are_eight = at % 8 == 0 && at + 8 <= end &&
                           *reinterpret_cast<const Eight *>(leaf + at) == bits * kEachOfEight;
    at += are_eight ? 8 : 1;
  }
  return at;
}

void fill_run(uint8_t *leaf, size_t at, size_t end, uint8_t bits) {
  for (; at < end && at % 8 != 0; ++at) os::store(leaf[at], bits);
  for (; at + 8 <= end; at += 8) {
    __atomic_store_n(reinterpret_cast<Eight *>(leaf + at), bits * kEachOfEight, __ATOMIC_RELEASE);
  }
  for (; at < end; ++at) os::store(leaf[at], bits);
}

// A region's place in the array is the low bits of its number, and the inline look-up tries only
// that. Addresses above 2^44 can collide there, so a region that finds it taken has a second place.
constexpr uintptr_t kToSecondPlace = PageMap::kRegionCount / 2;

template <class Region>
Region &place_of(Region *regions, uintptr_t number) {
  Region &first = regions[number % PageMap::kRegionCount];
  const uintptr_t holder = os::load(first.number);
  return holder == number || holder == 0
             ? first
             : regions[(number + kToSecondPlace) % PageMap::kRegionCount];
}

// Calls visit(region, its number, first page, end page) for each region that the span touches and
// that has a place. For a span with more regions than there are places, only existing ones count.
template <class Visit>
void for_each_region(ptrkind_detail_region *regions, os::Span span, Visit visit) {
  if (span.empty()) return;
  const uintptr_t first = (span.begin >> kRegionShift) + 1;
  const uintptr_t last = ((span.end - 1) >> kRegionShift) + 1;
  const bool is_vast = last - first >= PageMap::kRegionCount;
  for (uintptr_t at = first; at <= last && at - first < PageMap::kRegionCount; ++at) {
    ptrkind_detail_region &region = is_vast ? regions[at - first] : place_of(regions, at);
    const uintptr_t number = is_vast ? region.number : at;
    if (number < first || number > last || (region.number != number && region.number != 0))
      continue;
    visit(region, number, number == first ? span.begin / kPageSize % kPagesInRegion : 0,
          number == last ? (span.end - 1) / kPageSize % kPagesInRegion + 1 : kPagesInRegion);
  }
}

}  // namespace

PageMap pages;

unsigned PageMap::at(const void *ptr) const {
  const uintptr_t number = (os::address_of(ptr) >> kRegionShift) + 1;
  const ptrkind_detail_region &region = place_of(regions_, number);
  if (os::load(region.number) != number) return 0;
  return os::load(os::load(region.pages)[os::address_of(ptr) / kPageSize % kPagesInRegion]);
}

uint8_t *PageMap::make_leaf(unsigned bits) {
  auto *leaf =
      static_cast<uint8_t *>(leaf_count_ < kMaxLeaves ? map_zeros(kPagesInRegion) : nullptr);
  if (leaf == nullptr) return nullptr;
  ++leaf_count_;
  if (bits != 0) memset(leaf, static_cast<int>(bits), kPagesInRegion);
  return leaf;
}

uint8_t *PageMap::uniform_leaf(unsigned bits) {
  if (bits == 0) return empty_leaf;
  if (uniform_leaves_[bits] == nullptr) uniform_leaves_[bits] = make_leaf(bits);
  return uniform_leaves_[bits];
}

void PageMap::change(os::Span span, os::FunctionRef<unsigned(unsigned bits)> change) {
  const auto visit = [&](ptrkind_detail_region &region, uintptr_t number, size_t at, size_t end) {
    uint8_t *leaf = region.number == 0 ? empty_leaf : const_cast<uint8_t *>(region.pages);
    if (const unsigned before = leaf[0]; leaf == empty_leaf || leaf == uniform_leaves_[before]) {
      if (change(before) == before) return;
      const bool is_whole = end - at == kPagesInRegion;
      leaf = is_whole ? uniform_leaf(change(before)) : make_leaf(before);
      if (leaf == nullptr && before == 0) return;
      os::store(region.pages, leaf == nullptr ? empty_leaf : leaf);
      os::store(region.number, number);
      if (is_whole || leaf == nullptr) return;
    }
    while (at < end) {
      const size_t run_end = end_of_run(leaf, at, end);
      const auto after = static_cast<uint8_t>(change(leaf[at]));
      if (after != leaf[at]) fill_run(leaf, at, run_end, after);
      at = run_end;
    }
  };
  for_each_region(regions_, span, visit);
}

void PageMap::for_each_run(os::Span span, unsigned bits, os::FunctionRef<bool(os::Span)> visit) {
  bool goes_on = true;
  const auto in_region = [&](const auto &region, uintptr_t number, size_t at, size_t end) {
    const uintptr_t start = (number - 1) << kRegionShift;
    while (goes_on && at < end && region.number != 0 && region.pages != empty_leaf) {
      const size_t run_end = end_of_run(region.pages, at, end);
      // The end of the very last page would wrap to 0.
      const os::Span run{start + at * kPageSize, start + run_end * kPageSize - 1};
      if ((region.pages[at] & bits) != 0) goes_on = visit(pages_touching(run));
      at = run_end;
    }
  };
  for_each_region(regions_, span, in_region);
}

}  // namespace ptrkind::table
