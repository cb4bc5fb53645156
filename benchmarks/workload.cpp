#include "workload.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>

namespace bench {
namespace {

std::mt19937_64 &generator() {
  static std::mt19937_64 seeded(1);
  return seeded;
}

}  // namespace

std::vector<size_t> mixed_sizes(size_t count, bool huge) {
  std::uniform_real_distribution<double> exponent(0, 13);
  std::vector<size_t> sizes(count);
  for (size_t &size : sizes)
    size = kAlignment * static_cast<size_t>(std::exp2(exponent(generator())));
  for (size_t i = 0; huge && i < 3; ++i) sizes[(i + 1) * count / 4] = size_t{4} << (30 + i);
  return sizes;
}

std::vector<size_t> page_sizes(size_t count) {
  std::vector<size_t> sizes(count);
  for (size_t &size : sizes) size = size_t{4096} << generator()() % 10;
  return sizes;
}

Ranges reserve_ranges(const std::vector<size_t> &sizes) {
  void *space = mmap(nullptr, std::accumulate(sizes.begin(), sizes.end(), size_t{0}), PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (space == MAP_FAILED) throw std::runtime_error("cannot reserve address space");
  Ranges ranges;
  char *next = static_cast<char *>(space);
  for (const size_t size : sizes) {
    ranges.push_back({next, size});
    next += size;
  }
  return ranges;
}

Pointers interior_pointers(const Ranges &ranges, size_t reach) {
  Pointers pointers(kPointerCount);
  for (const void *&pointer : pointers) {
    const Range &range = ranges[generator()() % ranges.size()];
    pointer = range.base + generator()() % std::min(range.size, reach);
  }
  return pointers;
}

Pointers malloc_pointers(size_t size) {
  Ranges blocks(kPointerCount);
  for (Range &block : blocks) {
    block.size = size != 0 ? size : 8 + generator()() % 1024;
    block.base = static_cast<char *>(std::malloc(block.size));
  }
  return interior_pointers(blocks);
}

Ranges take_every(Ranges &ranges, size_t nth) {
  Ranges kept;
  Ranges taken;
  for (size_t i = 0; i < ranges.size(); ++i) {
    (i % nth == nth - 1 ? taken : kept).push_back(ranges[i]);
  }
  ranges = kept;
  std::shuffle(taken.begin(), taken.end(), generator());
  return taken;
}

size_t resident_bytes() {
  // Unlike statm, this is counted exactly.
  std::ifstream rollup("/proc/self/smaps_rollup");
  std::string word;
  while (rollup >> word && word != "Anonymous:") {
  }
  size_t kibibytes = 0;
  rollup >> kibibytes;
  return kibibytes * 1024;
}

}  // namespace bench
