// Each vendor's table of allocations.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "testing/emulator/core/resources.hpp"

namespace ptrkind::emulator {

enum class Origin {
  kPlain,
  kPool,
  kVirtual,
  kIpc,
  kSymbol,
  kGraph,
  kKernelHeap,     // never in a table
  kRegistered,     // the application's own memory
  kSystemMapping,  // the same, where Level Zero treats it as an allocation
  kDeviceAlias     // a second address for host memory, which only devices can use
};

// An application's wish to hear of an allocation's end.
struct Watcher {
  void *ptr;
  void (*callback)(void *ptr, void *data);
  void *data;
};

class SlabPiece;

struct Allocation {
  Driver driver{};
  Place place = Place::kDevice;
  Origin origin = Origin::kPlain;
  size_t size = 0;
  int device = 0;
  Resource *context = nullptr;
  Resource *owner = nullptr;  // the pool, module or physical memory
  unsigned flags = 0;         // as the caller gave them
  Accessors access = 0;       // beyond what the place implies
  bool is_write_combined = false;
  size_t offset_in_exporters_slab = 0;

  uintptr_t base = 0;
  uint64_t id = 0;
  uintptr_t twin = 0;  // the base of the device alias, or of the memory behind one
  Block block;
  std::shared_ptr<SlabPiece> piece;  // CUDA's block is this, and not the arena's
  char *contents = nullptr;          // where the bytes lie when the CPU has no access
  bool sync_memops = false;
  bool freed = false;                            // yet still in the table
  bool has_graph = false;                        // which can bring it back after a free
  bool is_disowned = false;                      // queries do not find it
  std::shared_ptr<SharedMemory> read_only_view;  // holds the contents while the CPU may only read
  std::string name;                              // of a symbol
  std::shared_ptr<SharedMemory> shared;          // once it has been exported or imported
  int reopenings = 0;
  std::vector<Watcher> watchers;

  [[nodiscard]] bool cpu_can_access() const { return (access & kCpu) != 0; }
  [[nodiscard]] bool is_shared() const {
    return shared != nullptr || (owner != nullptr && owner->shared != nullptr);
  }
  [[nodiscard]] bool borrows_memory() const {
    return origin == Origin::kRegistered || origin == Origin::kSystemMapping;
  }
};

inline Allocation describe(Driver driver, Place place, size_t size, int device,
                           Origin origin = Origin::kPlain) {
  Allocation allocation;
  allocation.driver = driver;
  allocation.place = place;
  allocation.origin = origin;
  allocation.size = size;
  allocation.device = device;
  return allocation;
}

// Whether the CPU can use such memory without being granted access.
bool cpu_reaches(Driver driver, Place place);

// The driver's file that the kernel shows behind the CPU's mapping, or null for private memory.
const char *device_file_of(const Allocation &allocation);

// Whether so many more bytes stay within the limit on pinning.
bool may_pin(Driver driver, size_t size);

// These return null when out of memory. `address_offset` moves device addresses out of user space.
Allocation *allocate(Allocation request, size_t alignment = kPacking, uintptr_t address_offset = 0);
Allocation *add_device_alias(Allocation &host);
Allocation *module_symbol(Resource *module, const char *name);

// Enters memory that has its address already. Null if it overlaps an entry.
Allocation *insert(Allocation request, uintptr_t base);
Allocation *register_memory(Allocation request, uintptr_t base);

// `find` also sees entries that are freed; `find_base` wants a live one that starts there.
Allocation *find(Driver driver, uintptr_t address);
Allocation *find_base(Driver driver, uintptr_t address);
bool overlaps(Driver driver, uintptr_t base, size_t size);

// Null if that allocation is gone, even if another has its address.
Allocation *find_again(Driver driver, uintptr_t base, uint64_t id);

using Selector = std::function<bool(const Allocation &)>;

// With `linger`, the entry stays until some driver's next allocation.
void deallocate(Allocation *allocation, bool linger = false);
void deallocate_if(Driver driver, const Selector &selects);
void for_each_allocation(Driver driver, const std::function<void(Allocation &)> &visit);
void forget_lingering();

// Moves the contents between the address and the shadow.
bool set_cpu_access(Allocation &allocation, bool allowed);

// For a virtual mapping. Copies still write there, and cpu_can_access() is false.
bool let_cpu_only_read(Allocation &mapping);

}  // namespace ptrkind::emulator
