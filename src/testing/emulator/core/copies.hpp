// Data movement, including the copies that return before they have happened.
#pragma once

#include "testing/emulator/core/memory.hpp"

namespace ptrkind::emulator {

// Whether the range stays within live memory: one allocation, adjacent virtual mappings, or memory
// that no emulator handed out.
bool is_valid_range(uintptr_t address, size_t size);

// The same, and no part is another vendor's memory that the CPU cannot read.
bool driver_can_copy(Driver driver, uintptr_t address, size_t size);

// Both ranges must be valid.
void move_bytes(uintptr_t dst, uintptr_t src, size_t size);
void fill_bytes(uintptr_t dst, const void *pattern, size_t pattern_size, size_t size);

// A queue is any address that stands for a stream. Copies on one queue happen in order. One that
// is deferred reads its source at once if the driver does not know the source, else at the end.
void submit_copy(Driver driver, const void *queue, uintptr_t dst, uintptr_t src, size_t size,
                 bool deferred);
void finish_copies(Driver driver, const void *queue);
void finish_all_copies(Driver driver);

}  // namespace ptrkind::emulator
