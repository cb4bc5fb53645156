// Exporting and importing memory and signals, for every vendor. Each function fails with null.
#pragma once

#include "testing/emulator/core/memory.hpp"
#include "testing/emulator/core/shared_memory.hpp"
#include "testing/emulator/core/work.hpp"

namespace ptrkind::emulator {

// The first export moves the contents to shared memory, where they stay until they are freed.
// Importers see `size` bytes, which may be more than the allocation has.
const SharedMemory *export_allocation(Allocation &allocation, size_t size);
const SharedMemory *export_physical(Resource &physical);

// The memory stays valid here although the exporter frees it, or dies.
Allocation *import_allocation(std::shared_ptr<SharedMemory> memory, Driver driver, int device,
                              Origin origin = Origin::kIpc, size_t offset_in_slab = 0);
Resource *import_physical(std::shared_ptr<SharedMemory> memory, Driver driver);

std::shared_ptr<SharedMemory> create_shared_signals(Driver driver, Type type, size_t count);
size_t count_signals(const SharedMemory &memory);
Signal shared_signal(const std::shared_ptr<SharedMemory> &memory, size_t index);

}  // namespace ptrkind::emulator
