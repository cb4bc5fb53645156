// Facts about this process's address space.
#pragma once

#include <link.h>

#include <cstddef>
#include <cstdint>

#include "os/function_ref.hpp"

namespace ptrkind::os {

struct Span {
  uintptr_t begin = 0;
  uintptr_t end = 0;

  [[nodiscard]] size_t size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return begin >= end; }
  [[nodiscard]] bool contains(uintptr_t address) const { return address - begin < size(); }
  [[nodiscard]] bool overlaps(Span other) const { return begin < other.end && other.begin < end; }
};

struct BrkHeap {
  uintptr_t start = 0;
  const uintptr_t *end = nullptr;  // follows the break; null if libc does not export it
};

BrkHeap find_heap();

// Only what is mapped now. The kernel never takes it back, but others may be given the rest.
Span find_main_stack();

// The program's last loaded segments, as far back as they are contiguous.
Span find_static_data();

// The calling thread's, unless it is the main one. It allocates.
Span find_thread_stack();

// What the loader keeps for debuggers. Null in a static program.
const r_debug *find_debug_interface();

// Visits the first mapping of each file, with its address.
void for_each_mapped_file(FunctionRef<void(const char *path, uintptr_t address)> visit);

// Whether the kernel shows memory there that no GPU driver can be behind: readable, and anonymous
// or of an ordinary file. It reads /proc. After a driver's shutdown, and so unlike after a fork,
// ROCm's reservations remain; up to 6.3 only their advice for huge pages tells them apart.
bool is_ordinary_memory(uintptr_t address, bool distrust_huge_pages);

// 0 if nothing is mapped there.
size_t page_size_at(uintptr_t address);

// -1 if the page is not present.
int numa_node_at(uintptr_t address);

}  // namespace ptrkind::os
