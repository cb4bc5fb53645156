#include "table/pages.hpp"

#include <algorithm>

#include "table/pool.hpp"

namespace ptrkind::table {
namespace {

constexpr size_t kRegionCount = 65536;
constexpr size_t kPagesInRegion = 65536;
constexpr size_t kMaxLeaves = 1024;  // A reader may be in one at any time, so none is given back.

uint8_t *uniform_leaves[128];  // shared by the regions whose pages are all alike
uint8_t empty_leaf[kPagesInRegion];
size_t leaf_count = 0;

uint8_t *make_leaf(unsigned bits) {
  auto *leaf =
      static_cast<uint8_t *>(leaf_count < kMaxLeaves ? map_zeros(kPagesInRegion) : nullptr);
  if (leaf == nullptr) return nullptr;
  ++leaf_count;
  if (bits != 0) memset(leaf, static_cast<int>(bits), kPagesInRegion);
  return leaf;
}

uint8_t *uniform_leaf(unsigned bits) {
  if (bits == 0) return empty_leaf;
  if (uniform_leaves[bits] == nullptr) uniform_leaves[bits] = make_leaf(bits);
  return uniform_leaves[bits];
}

// Calls visit(region, its number, first page, end page) for each that the span touches, unless its
// place is taken by another. A span that has more regions than places gets those that exist.
template <class Visit>
void for_each_region(os::Span span, Visit visit) {
  if (span.empty()) return;
  const uintptr_t first = (span.begin >> kRegionShift) + 1;
  const uintptr_t last = ((span.end - 1) >> kRegionShift) + 1;
  const bool is_vast = last - first >= kRegionCount;
  for (uintptr_t at = first; at <= last && at - first < kRegionCount; ++at) {
    ptrkind_detail_region &region = regions[at % kRegionCount];
    const uintptr_t number = region.number != 0 || is_vast ? region.number : at;
    if (number < first || number > last) continue;
    visit(region, number, number == first ? span.begin / kPageSize % kPagesInRegion : 0,
          number == last ? (span.end - 1) / kPageSize % kPagesInRegion + 1 : kPagesInRegion);
  }
}

}  // namespace

ptrkind_detail_region regions[kRegionCount];

void change_pages(os::Span span, os::FunctionRef<unsigned(unsigned bits)> change) {
  for_each_region(
      span, [&](ptrkind_detail_region &region, uintptr_t number, size_t at, size_t end) {
        uint8_t *leaf = region.number == 0 ? empty_leaf : const_cast<uint8_t *>(region.pages);
        if (const unsigned before = leaf[0]; leaf == empty_leaf || leaf == uniform_leaves[before]) {
          if (change(before) == before) return;
          const bool is_whole = end - at == kPagesInRegion;
          leaf = is_whole ? uniform_leaf(change(before)) : make_leaf(before);
          if (leaf == nullptr && before == 0) return;
          os::store(region.pages, leaf == nullptr ? empty_leaf : leaf);
          os::store(region.number, number);
          if (is_whole || leaf == nullptr) return;
        }
        while (at < end) {
          const uint8_t before = leaf[at];
          const auto after = static_cast<uint8_t>(change(before));
          // Eight pages at a time, where they are alike.
          constexpr uint64_t kEight = 0x0101010101010101;
          for (; at < end && leaf[at] == before; ++at) {
            using Eight __attribute__((may_alias)) = uint64_t;
            for (; at % 8 == 0 && at + 8 < end; at += 8) {
              auto *eight = reinterpret_cast<Eight *>(leaf + at);
              if (*eight != before * kEight || leaf[at + 8] != before) break;
              if (after != before) __atomic_store_n(eight, after * kEight, __ATOMIC_RELEASE);
            }
            if (after != before) os::store(leaf[at], after);
          }
        }
      });
}

os::Span first_learnt_pages(os::Span span) {
  os::Span found;
  for_each_region(span, [&](ptrkind_detail_region &region, uintptr_t number, size_t at,
                            size_t end) {
    if (!found.empty() || region.number == 0 || region.pages == uniform_leaf(0)) return;
    const auto is_learnt = [](uint8_t bits) { return (bits & kLearntPage) != 0; };
    const uint8_t *first = std::find_if(region.pages + at, region.pages + end, is_learnt);
    const uint8_t *after = std::find_if_not(first, region.pages + end, is_learnt);
    const auto address = [&](const uint8_t *page) {
      return ((number - 1) << kRegionShift) + static_cast<size_t>(page - region.pages) * kPageSize;
    };
    found = {address(first), address(after)};
  });
  return found;
}

}  // namespace ptrkind::table
