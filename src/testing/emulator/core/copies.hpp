// Data movement, and the work that stands for it on a queue.
#pragma once

#include "testing/emulator/core/memory.hpp"
#include "testing/emulator/core/work.hpp"

namespace ptrkind::emulator {

// Whether the range stays within live memory: one allocation, adjacent virtual mappings, or memory
// that no emulator handed out.
bool is_valid_range(uintptr_t address, size_t size);

// The same, and no part is another vendor's memory that the CPU cannot read.
bool driver_can_copy(Driver driver, uintptr_t address, size_t size);

// Both ranges must be valid.
void move_bytes(uintptr_t dst, uintptr_t src, size_t size);

// One side of a copy. The pitch matters only with several rows.
struct Rows {
  uintptr_t address = 0;
  size_t pitch = 0;
};

struct Shape {
  size_t width = 0;
  size_t height = 1;
};

// From the first byte to the last, or SIZE_MAX if the rows overlap or overflow.
size_t extent_of(Rows rows, Shape shape);

// The ranges are checked again when the work runs, since they may have been freed meanwhile.
Work copy_work(Rows dst, Rows src, Shape shape);
Work fill_work(Rows dst, const void *pattern, size_t pattern_size, Shape shape);

// Reads the source now.
Work staged_copy_work(Rows dst, Rows src, Shape shape);

}  // namespace ptrkind::emulator
