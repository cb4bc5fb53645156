// The objects behind the drivers' handles. A handle is the object's address.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "testing/emulator/core/arena.hpp"
#include "testing/emulator/core/process.hpp"

namespace ptrkind::emulator {

enum class Place { kDevice, kHost, kManaged };
enum class Type {
  kDriver,
  kDevice,
  kContext,
  kStream,
  kEvent,
  kPool,
  kModule,
  kPhysical,
  kGraph,
  kRunnableGraph,
  kKernel,
  kBuildLog,
  kCommandList,
  kCommandQueue,
  kEventPool,
  kFence,
  kRenderNode
};

// A set of those who may touch some memory: bit n for device n, and one for the CPU.
using Accessors = uint32_t;
constexpr Accessors kCpu = 1U << 31;
constexpr Accessors kAllDevices = kCpu - 1;
constexpr Accessors device_bit(int device) { return 1U << device; }

class SharedMemory;

struct Resource {
  Driver driver{};
  Type type{};
  int device = 0;  // of a Level Zero context, the driver handle's index
  Resource *context = nullptr;
  uint64_t context_serial = 0;  // for objects that may outlive their context
  Place place = Place::kDevice;
  Accessors access = 0;  // of a pool; of a CUDA context, the peers that are enabled
  int location_type = 0;
  int location_id = 0;
  unsigned flags = 0;  // of a pool or physical memory, the handle types that it can export
  uint64_t serial = 0;
  Block block;
  std::string image;  // of a module; a kernel's name
  int references = 0;
  int uses = 0;  // mappings, or the driver itself: they keep the object without a reference
  std::shared_ptr<SharedMemory> shared;  // of physical memory, an event or an event pool
  std::shared_ptr<void> detail;
};

// The part of an object that only its own type has. It is made at first use.
template <typename Detail>
Detail &detail_of(Resource *resource) {
  if (resource->detail == nullptr) resource->detail = std::make_shared<Detail>();
  return *static_cast<Detail *>(resource->detail.get());
}

// The new object has one reference.
Resource *create_resource(Driver driver, Type type, int device);
Resource *create_child(Resource *context, Type type, int device);

// Null unless `handle` is a live object of that type and vendor.
Resource *find_resource(Driver driver, Type type, const void *handle);

inline bool is_live(Driver driver, Type type, const Resource *handle) {
  return find_resource(driver, type, handle) != nullptr && handle->references > 0;
}

std::vector<Resource *> resources_of(Driver driver, Type type);
uint64_t next_serial();

// A driver's own object for a device, such as its primary context or default pool.
Resource *builtin(Driver driver, Type type, int device);

void retain(Resource *resource);
bool release(Resource *resource);  // false for null, or if there is no reference to drop
void end_use(Resource *resource);

// Drops every reference. The object stays allocated, so that its handle never names a new one.
void retire(Resource *resource);
void drop_all_resources(Driver driver);

}  // namespace ptrkind::emulator
