// What the kernel shows of this process's mappings. Nothing here touches the memory itself.
#pragma once

#include "os/base.hpp"

namespace ptrkind::os {

struct Mapping {
  enum Kind : uint8_t {
    none,         // a gap
    unreadable,   // PROT_NONE, which is how drivers reserve addresses
    device_file,  // of some driver in the kernel
    memory_file,  // a memfd or another process's memory, which programs and drivers both use
    ordinary      // anonymous, or of an ordinary file
  };

  Span span;
  Kind kind = none;
};

// In rising order, for as long as `visit` gives true. False if the kernel does not show them.
bool for_each_mapping(FunctionRef<bool(const Mapping &)> visit);

// It reads /proc up to that address, which takes tens of microseconds or more.
Mapping mapping_at(uintptr_t address);

// Whether a mapping is there that the CPU cannot read. A page in use costs one system call.
bool is_unreadable_mapping(uintptr_t address);

// Whether the mapping has been advised to use huge pages.
bool wants_huge_pages(uintptr_t address);

// The run of adjacent mappings that carry the kernel's label, such as "[heap]".
Span find_labelled(const char *label);

// Visits the first mapping of each file, with its address.
void for_each_mapped_file(FunctionRef<void(const char *path, uintptr_t address)> visit);

// 0 if nothing is mapped there.
size_t page_size_at(uintptr_t address);

// -1 if the page is not present.
int numa_node_at(uintptr_t address);

}  // namespace ptrkind::os
