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
  [[nodiscard]] Span within(Span other) const {
    return {begin > other.begin ? begin : other.begin, end < other.end ? end : other.end};
  }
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

}  // namespace ptrkind::os
