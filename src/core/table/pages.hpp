// The writer's side of the page map that <ptrkind/detail/shortcuts.h> reads. The map is only a
// cache, so none of this can fail. Changing it needs the write lock.
#pragma once

#include <ptrkind/detail/shortcuts.h>

#include "os/base.hpp"

namespace ptrkind::table {

constexpr uintptr_t kPageSize = 4096;

// The three reasons for PTRKIND_DETAIL_ORDINARY.
constexpr unsigned kProvenPage = 0x10;
constexpr unsigned kLearntPage = PTRKIND_DETAIL_LEARNT;
constexpr unsigned kTrackedPlainPage = 0x40;

// A driver has claimed the page. Without PTRKIND_DETAIL_RECORDED beside this bit, only the fact
// that the CPU can use the memory is kept.
constexpr unsigned kClaimedPage = 0x80;

constexpr os::Span kEverywhere{0, UINTPTR_MAX};

constexpr os::Span pages_touching(os::Span span) {
  return {span.begin & -kPageSize,
          span.end > -kPageSize ? UINTPTR_MAX : (span.end + kPageSize - 1) & -kPageSize};
}

constexpr os::Span pages_inside(os::Span span) {
  if (span.begin > -kPageSize) return {};
  return {(span.begin + kPageSize - 1) & -kPageSize, span.end & -kPageSize};
}

// A byte for each page of the address space.
class PageMap {
 public:
  static constexpr size_t kRegionCount = 65536;

  [[nodiscard]] unsigned at(const void *ptr) const;
  [[nodiscard]] const ptrkind_detail_region *regions() const { return regions_; }

  // Sets each page that the span touches to change(its byte). Pages that stay 0 take no memory.
  void change(os::Span span, os::FunctionRef<unsigned(unsigned bits)> change);

  // Calls visit(run) for each run of pages that the span touches, that have one of these bits and
  // that are all alike, for as long as it gives true. `visit` may change the map.
  void for_each_run(os::Span span, unsigned bits, os::FunctionRef<bool(os::Span run)> visit);

 private:
  uint8_t *make_leaf(unsigned bits);
  uint8_t *uniform_leaf(unsigned bits);

  ptrkind_detail_region regions_[kRegionCount] = {};
  uint8_t *uniform_leaves_[256] = {};  // shared by the regions whose pages are all alike
  size_t leaf_count_ = 0;
};

// The slow path reads this even while the inline queries are shown an empty map.
extern __attribute__((visibility("hidden"))) PageMap pages;

}  // namespace ptrkind::table
