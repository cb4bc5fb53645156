// A set of free address ranges.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <set>
#include <utility>

namespace ptrkind::emulator {

class Gaps {
 public:
  // Whether one gap holds the whole range.
  [[nodiscard]] bool holds(uintptr_t address, size_t size) const {
    const auto after = by_address_.upper_bound(address);
    if (after == by_address_.begin()) return false;
    const auto [start, length] = *std::prev(after);
    return address - start < length && size <= start + length - address;
  }

  // The start of the smallest gap that is large enough, or 0.
  [[nodiscard]] uintptr_t best_fit(size_t size) const {
    const auto fit = by_size_.lower_bound({size, 0});
    return fit == by_size_.end() ? 0 : fit->second;
  }

  // A gap must hold the range.
  void take(uintptr_t address, size_t size) {
    const auto [start, length] = remove(std::prev(by_address_.upper_bound(address)));
    add(start, address - start);
    add(address + size, start + length - (address + size));
  }

  // Joins the range to its neighbours, but not across `lowest` or `highest`.
  void give(uintptr_t address, size_t size, uintptr_t lowest = 0, uintptr_t highest = UINTPTR_MAX) {
    uintptr_t end = address + size;
    if (address != lowest && holds(address - 1, 1)) {
      address = remove(std::prev(by_address_.lower_bound(address))).first;
    }
    if (end != highest && holds(end, 1)) end += remove(by_address_.find(end)).second;
    add(address, end - address);
  }

 private:
  using Sizes = std::map<uintptr_t, size_t>;

  void add(uintptr_t address, size_t size) {
    if (size == 0) return;
    by_address_.emplace(address, size);
    by_size_.emplace(size, address);
  }

  std::pair<uintptr_t, size_t> remove(Sizes::iterator gap) {
    const std::pair<uintptr_t, size_t> range = *gap;
    by_size_.erase({range.second, range.first});
    by_address_.erase(gap);
    return range;
  }

  Sizes by_address_;
  std::set<std::pair<size_t, uintptr_t>> by_size_;
};

}  // namespace ptrkind::emulator
