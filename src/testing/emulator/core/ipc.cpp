#include "testing/emulator/core/ipc.hpp"

#include <sys/mman.h>

#include <utility>

#include "testing/emulator/core/virtual_memory.hpp"

namespace ptrkind::emulator {
namespace {

using Counter = std::atomic<uint64_t>;
static_assert(Counter::is_always_lock_free);

bool attach(Allocation &allocation, std::shared_ptr<SharedMemory> memory) {
  if (allocation.cpu_can_access() && !memory->cover(allocation.base, allocation.size, PROT_NONE)) {
    return false;
  }
  discard_whole_pages(to_address(allocation.block.shadow), allocation.block.size);
  allocation.contents = memory->bytes();
  allocation.shared = std::move(memory);
  return true;
}

bool attach(Resource &physical, std::shared_ptr<SharedMemory> memory) {
  if (!memory->cover(to_address(physical.block.shadow), physical.block.size,
                     PROT_READ | PROT_WRITE)) {
    return false;
  }
  physical.shared = std::move(memory);
  return true;
}

}  // namespace

const SharedMemory *export_allocation(Allocation &allocation, size_t size) {
  if (allocation.shared != nullptr) return allocation.shared.get();
  const Driver vendor = vendor_of(allocation.driver);
  auto memory =
      SharedMemory::create({vendor, Type::kPhysical, allocation.place, allocation.device, size});
  if (memory == nullptr) return nullptr;
  memory->copy_from(
      allocation.cpu_can_access() ? to_pointer<char>(allocation.base) : allocation.contents,
      allocation.size);
  if (!attach(allocation, memory)) return nullptr;
  hasten_all(vendor);  // The importer cannot bring this process's work on.
  return memory.use_count() > 1 ? memory.get() : nullptr;  // unless a free was among it
}

const SharedMemory *export_physical(Resource &physical) {
  if (physical.shared != nullptr) return physical.shared.get();
  const Driver vendor = vendor_of(physical.driver);
  auto memory = SharedMemory::create(
      {vendor, Type::kPhysical, physical.place, physical.device, physical.block.size});
  if (memory == nullptr) return nullptr;
  hasten_all(vendor);
  memory->copy_from(physical.block.shadow, physical.block.size);
  return attach(physical, std::move(memory)) ? physical.shared.get() : nullptr;
}

Allocation *import_allocation(std::shared_ptr<SharedMemory> memory, Driver driver, int device,
                              Origin origin, size_t offset_in_slab) {
  const SharedMemory::Label &label = memory->label();
  Allocation request = describe(driver, label.place, label.size, device, origin);
  request.offset_in_exporters_slab = offset_in_slab;
  Allocation *opened = allocate(std::move(request));
  if (opened == nullptr || attach(*opened, std::move(memory))) return opened;
  deallocate(opened);
  return nullptr;
}

Resource *import_physical(std::shared_ptr<SharedMemory> memory, Driver driver) {
  const SharedMemory::Label &label = memory->label();
  Resource *physical = create_physical(driver, label.place, label.device, label.size);
  if (physical == nullptr || attach(*physical, std::move(memory))) return physical;
  release(physical);
  return nullptr;
}

std::shared_ptr<SharedMemory> create_shared_signals(Driver driver, Type type, size_t count) {
  return SharedMemory::create({driver, type, Place::kHost, 0, count * sizeof(Counter)});
}

size_t count_signals(const SharedMemory &memory) { return memory.label().size / sizeof(Counter); }

Signal shared_signal(const std::shared_ptr<SharedMemory> &memory, size_t index) {
  return {{memory, to_pointer<Counter>(to_address(memory->bytes())) + index}, 1, true};
}

}  // namespace ptrkind::emulator
