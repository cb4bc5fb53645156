#include "testing/emulator/core/arena.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

namespace ptrkind::emulator {
namespace {

// Address space is reserved as it is needed: sanitizers and qemu pay for every reserved page.
constexpr size_t kChunkSize = size_t{64} << 20;
constexpr size_t kLargestBlock = size_t{1} << 40;

using Ranges = std::map<uintptr_t, size_t>;

struct Arena {
  Ranges chunks;  // each is followed by its shadow, so gaps in two chunks never touch
  Ranges gaps;
  std::set<std::pair<size_t, uintptr_t>> gaps_by_size;
  uintptr_t last_returned = 0;
};

Arena &arena() {
  static auto *const instance = new Arena;
  return *instance;
}

Ranges::iterator range_holding(Ranges &ranges, uintptr_t address) {
  auto range = ranges.upper_bound(address);
  if (range == ranges.begin()) return ranges.end();
  --range;
  return address - range->first < range->second ? range : ranges.end();
}

void add_gap(uintptr_t address, size_t size) {
  if (size == 0) return;
  arena().gaps.emplace(address, size);
  arena().gaps_by_size.emplace(size, address);
}

std::pair<uintptr_t, size_t> remove_gap(Ranges::iterator gap) {
  const std::pair<uintptr_t, size_t> range = *gap;
  arena().gaps_by_size.erase({range.second, range.first});
  arena().gaps.erase(gap);
  return range;
}

Block take_at(uintptr_t address, size_t size) {
  const auto gap = range_holding(arena().gaps, address);
  if (gap == arena().gaps.end() || size > gap->first + gap->second - address) return {};
  const auto [start, length] = remove_gap(gap);
  add_gap(start, address - start);
  add_gap(address + size, start + length - (address + size));
  const size_t shadow_offset = range_holding(arena().chunks, address)->second;
  return {address, size, to_pointer<char>(address + shadow_offset)};
}

uintptr_t add_chunk(size_t size) {
  void *mapping =
      mmap(nullptr, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) return 0;
  const uintptr_t address = to_address(mapping);
  if (!open_pages(address + size, size)) {
    munmap(mapping, 2 * size);
    return 0;
  }
  arena().chunks.emplace(address, size);
  add_gap(address, size);
  return address;
}

}  // namespace

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

Block take_block(size_t size, size_t alignment) {
  if (size == 0 || size > kLargestBlock || alignment > kLargestBlock) return {};
  size = round_up(size, alignment);
  const Block reused = take_at(round_up(arena().last_returned, alignment), size);
  if (reused.address != 0) return reused;

  const size_t padded = size + alignment - kPacking;
  const auto fit = arena().gaps_by_size.lower_bound({padded, 0});
  uintptr_t start = fit == arena().gaps_by_size.end() ? 0 : fit->second;
  if (start == 0) start = add_chunk(round_up(padded, kChunkSize));
  if (start == 0) start = add_chunk(round_up(padded, page_size()));
  return start == 0 ? Block{} : take_at(round_up(start, alignment), size);
}

void return_block(Block block) {
  if (block.address == 0) return;
  discard_whole_pages(to_address(block.shadow), block.size);
  Ranges &gaps = arena().gaps;
  uintptr_t start = block.address;
  uintptr_t end = start + block.size;
  if (const auto before = range_holding(gaps, start - 1); before != gaps.end()) {
    start = remove_gap(before).first;
  }
  if (const auto after = gaps.find(end); after != gaps.end()) end += remove_gap(after).second;
  add_gap(start, end - start);
  arena().last_returned = block.address;
}

void discard_whole_pages(uintptr_t address, size_t size) {
  const uintptr_t first = round_up(address, page_size());
  const uintptr_t end = (address + size) / page_size() * page_size();
  if (first < end) madvise(to_pointer(first), end - first, MADV_DONTNEED);
}

bool open_pages(uintptr_t address, size_t size) {
  return mprotect(to_pointer(address), size, PROT_READ | PROT_WRITE) == 0;
}

void close_pages(uintptr_t address, size_t size) {
  size = round_up(size, page_size());
  discard_whole_pages(address, size);
  mprotect(to_pointer(address), size, PROT_NONE);
}

bool is_in_arena(uintptr_t address) {
  return range_holding(arena().chunks, address) != arena().chunks.end();
}

}  // namespace ptrkind::emulator
