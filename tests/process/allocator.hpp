// Watches, and can refuse, the memory that ptrkind's libraries ask for. Linking this replaces
// malloc, calloc, mmap and munmap with functions that pass each call on.
#pragma once

#include <cstdint>

namespace ptrkind::testing {

// Call before there are other threads.
void watch_allocations();

// While set, ptrkind's requests fail. Those of the emulators and the C++ library never do.
void refuse_allocations(bool refuse);

// Calls it in every malloc, calloc and mmap but its own, as a profiler would. For one thread.
void hook_allocator(void (*new_hook)());

uint64_t allocation_requests();
uint64_t hookable_requests();  // those of them that were no bare system call
uint64_t refused_allocations();

// The whole heap, and what ptrkind has mapped.
uint64_t allocated_bytes();

}  // namespace ptrkind::testing
