// Reservations, physical memory and mappings, which all vendors have in the same shape.
#pragma once

#include "testing/emulator/core/memory.hpp"

namespace ptrkind::emulator {

size_t granularity(Driver driver);

// These fail with 0, null or false. Sizes must be multiples of the granularity.
uintptr_t reserve_addresses(Driver driver, size_t size, size_t alignment);
bool free_addresses(Driver driver, uintptr_t base, size_t size);
const Block *find_reservation(Driver driver, uintptr_t address);

Resource *create_physical(Driver driver, Place place, int device, size_t size);

// Nobody has access to a new mapping.
Allocation *map_physical(Driver driver, uintptr_t base, size_t size, Resource *physical,
                         size_t offset);
Allocation *find_mapping(Driver driver, uintptr_t address);

// Empty unless the range consists of whole mappings.
std::vector<Allocation *> mappings_in(Driver driver, uintptr_t base, size_t size);

// The range must consist of whole mappings.
bool unmap_range(Driver driver, uintptr_t base, size_t size);
bool set_range_access(Driver driver, uintptr_t base, size_t size, Accessors who, bool allowed);

}  // namespace ptrkind::emulator
