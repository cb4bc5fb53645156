// The ranges and the pointers that every contestant is given.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace bench {

struct Range {
  char *base;
  size_t size;
};

using Ranges = std::vector<Range>;
using Pointers = std::vector<const void *>;

constexpr size_t kAlignment = 256;  // of a CUDA allocation, and so of every range here
constexpr size_t kPointerCount = 4096;

// Multiples of 256 B, log-uniform from 256 B to 2 MiB; with `huge`, three are of 4 to 16 GiB.
std::vector<size_t> mixed_sizes(size_t count, bool huge = true);

// Powers of two from 4 KiB to 2 MiB.
std::vector<size_t> page_sizes(size_t count);

// Side by side in address space that no driver knows, and that is never given back.
Ranges reserve_ranges(const std::vector<size_t> &sizes);

// Each in a random range, at a random offset below `reach`.
Pointers interior_pointers(const Ranges &ranges, size_t reach = SIZE_MAX);

// In small blocks from malloc, which are never freed. With size 0, of 8 B to 1 KiB.
Pointers malloc_pointers(size_t size = 0);

// Moves every `nth` range out of `ranges`: these lie among the others, for a writer to churn.
Ranges take_every(Ranges &ranges, size_t nth);

size_t resident_bytes();

}  // namespace bench
