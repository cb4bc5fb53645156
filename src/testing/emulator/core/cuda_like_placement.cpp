// The calls of cuda_like.hpp that take a location: pools and virtual memory.
#include <fcntl.h>

#include <cstring>
#include <utility>

#include "testing/emulator/core/cuda_like.hpp"
#include "testing/emulator/core/slabs.hpp"

namespace ptrkind::emulator::cuda_like {
namespace {

bool is_host(Location location) {
  return location.type >= kLocationHost && location.type <= kLocationThisNuma;
}

// 0 for a location that does not exist.
Accessors accessor_at(Driver driver, Location location) {
  if (is_host(location)) return kCpu;
  const int device = location.type == kLocationDevice ? device_at(driver, location.id) : -1;
  return device < 0 ? 0 : device_bit(device);
}

// Memory at a host location shows device 0, whatever its NUMA node.
int device_of(Driver driver, Location location) {
  return device_at(driver, location.type == kLocationDevice ? location.id : 0);
}

void remember(Resource *resource, const Properties &properties) {
  resource->location_type = properties.location.type;
  resource->location_id = properties.location.id;
  resource->flags = properties.handle_types;
}

struct PoolState {
  // They change nothing: the reuse policies, and the release threshold.
  uint64_t values[kReleaseThreshold + 1] = {0, 1, 1, 1, 0};
  std::shared_ptr<Slab> first_slab;  // a CUDA pool keeps its addresses while it is empty
};

size_t width_of_pool_attribute(int attribute) { return attribute < kReleaseThreshold ? 4 : 8; }

bool can_be_granted(const Resource &memory, Accessors who) {
  if (who == 0) return false;
  if (who == kCpu) return cpu_reaches(memory.driver, memory.place);
  return memory.place != Place::kDevice || who == device_bit(memory.device) ||
         link_of(vendor_of(memory.driver)) != Link::kNone;
}

void apply_pool_access(Allocation &allocation) {
  const Resource &pool = *allocation.owner;
  if (pool.place == Place::kHost) set_cpu_access(allocation, (pool.access & kCpu) != 0);
  allocation.access = (allocation.access & kCpu) | (pool.access & kAllDevices);
}

}  // namespace

int create_pool(Driver driver, Resource **out, const Properties *properties) {
  if (out == nullptr || properties == nullptr) return kInvalidValue;
  const bool managed = properties->type == kAllocationManaged && driver == kCuda;
  const Accessors home = accessor_at(driver, properties->location);
  if (!managed && (properties->type != kAllocationPinned || home == 0)) return kInvalidValue;
  const int device = device_of(driver, properties->location);
  if (device < 0) return kInvalidValue;
  Resource *pool = create_resource(driver, Type::kPool, device);
  remember(pool, *properties);
  pool->place = home == kCpu ? Place::kHost : Place::kDevice;
  pool->access = home;
  if (managed) {
    pool->place = Place::kManaged;
    pool->access = kCpu | kAllDevices;
  }
  return put(out, pool);
}

int default_pool(Driver driver, Resource **out, int ordinal) {
  const int device = device_at(driver, ordinal);
  return device < 0 ? kInvalidDevice : put(out, builtin(driver, Type::kPool, device));
}

int allocate_from_pool(Driver driver, void **out, size_t size, Resource *pool) {
  if (find_resource(driver, Type::kPool, pool) == nullptr) return kInvalidValue;
  Allocation request = describe(driver, pool->place, size, pool->device, Origin::kPool);
  request.owner = pool;
  const int result = allocate_into(out, std::move(request));
  if (result != kSuccess) return result;
  Allocation &allocation = *find(driver, to_address(*out));
  apply_pool_access(allocation);
  std::shared_ptr<Slab> &kept = detail_of<PoolState>(pool).first_slab;
  if (kept == nullptr && allocation.piece != nullptr) kept = allocation.piece->slab();
  return kSuccess;
}

int set_pool_access(Driver driver, Resource *pool, const AccessDescription *list, size_t count) {
  if (find_resource(driver, Type::kPool, pool) == nullptr || list == nullptr) return kInvalidValue;
  for (size_t i = 0; i < count; ++i) {
    const Accessors who = accessor_at(driver, list[i].location);
    if (!can_be_granted(*pool, who)) return kInvalidDevice;
    pool->access = list[i].flags != 0 ? pool->access | who : pool->access & ~who;
  }
  for_each_allocation(driver, [&](Allocation &allocation) {
    if (allocation.owner == pool) apply_pool_access(allocation);
  });
  return kSuccess;
}

int get_pool_access(Driver driver, int *out, Resource *pool, const Location *location) {
  const Accessors who = location == nullptr ? 0 : accessor_at(driver, *location);
  if (find_resource(driver, Type::kPool, pool) == nullptr || who == 0) return kInvalidValue;
  return put(out, (pool->access & who) != 0 ? kAccessReadWrite : 0);
}

int set_pool_attribute(Driver driver, Resource *pool, int attribute, const void *value) {
  if (find_resource(driver, Type::kPool, pool) == nullptr || value == nullptr || attribute < 1 ||
      attribute > kReleaseThreshold) {
    return kInvalidValue;
  }
  std::memcpy(&detail_of<PoolState>(pool).values[attribute], value,
              width_of_pool_attribute(attribute));
  return kSuccess;
}

int get_pool_attribute(Driver driver, Resource *pool, int attribute, void *out) {
  if (find_resource(driver, Type::kPool, pool) == nullptr || out == nullptr || attribute < 1)
    return kInvalidValue;
  uint64_t value = 0;
  if (attribute <= kReleaseThreshold) {
    value = detail_of<PoolState>(pool).values[attribute];
  } else if (attribute == kPoolReserved || attribute == kPoolUsed) {
    for_each_allocation(
        driver, [&](const Allocation &each) { value += each.owner == pool ? each.size : 0; });
  } else {
    return kNotSupported;
  }
  write_output(out, {value, width_of_pool_attribute(attribute)});
  return kSuccess;
}

int reserve(Driver driver, void **out, size_t size, size_t alignment) {
  const uintptr_t base = out == nullptr ? 0 : reserve_addresses(driver, size, alignment);
  return base == 0 ? kInvalidValue : put(out, to_pointer(base));
}

int create_memory(Driver driver, Resource **out, size_t size, const Properties *properties) {
  if (out == nullptr || properties == nullptr || properties->type != kAllocationPinned ||
      accessor_at(driver, properties->location) == 0) {
    return kInvalidValue;
  }
  const Place place = is_host(properties->location) ? Place::kHost : Place::kDevice;
  Resource *physical =
      create_physical(driver, place, device_of(driver, properties->location), size);
  if (physical == nullptr) return kInvalidValue;
  remember(physical, *properties);
  return put(out, physical);
}

int map(Driver driver, void *ptr, size_t size, size_t offset, Resource *physical) {
  physical = find_resource(driver, Type::kPhysical, physical);
  return succeeds_if(offset == 0 &&
                     map_physical(driver, to_address(ptr), size, physical, 0) != nullptr);
}

int set_access(Driver driver, void *ptr, size_t size, const AccessDescription *list, size_t count) {
  const Allocation *first = find_mapping(driver, to_address(ptr));
  if (first == nullptr || list == nullptr) return kInvalidValue;
  for (size_t i = 0; i < count; ++i) {
    const Accessors who = accessor_at(driver, list[i].location);
    if (!can_be_granted(*first->owner, who)) return kNotSupported;
    if (!set_range_access(driver, to_address(ptr), size, who, list[i].flags != 0)) {
      return kInvalidValue;
    }
    if (driver == kCuda && who == kCpu && list[i].flags == kAccessRead) {
      for (Allocation *mapping : mappings_in(driver, to_address(ptr), size)) {
        if (!let_cpu_only_read(*mapping)) return kOutOfMemory;
      }
    }
  }
  return kSuccess;
}

int get_access(Driver driver, uint64_t *out, const Location *location, void *ptr) {
  const Allocation *mapping = find_mapping(driver, to_address(ptr));
  const Accessors who = location == nullptr ? 0 : accessor_at(driver, *location);
  if (mapping == nullptr || who == 0) return kInvalidValue;
  if (who == kCpu && mapping->read_only_view != nullptr) return put(out, kAccessRead);
  return put(out, (mapping->access & who) != 0 ? kAccessReadWrite : 0);
}

int retain_memory(Driver driver, Resource **out, void *ptr) {
  const Allocation *mapping = find_mapping(driver, to_address(ptr));
  if (mapping == nullptr || out == nullptr) return kInvalidValue;
  retain(mapping->owner);
  return put(out, mapping->owner);
}

int memory_properties(Driver driver, Properties *out, Resource *physical) {
  if (find_resource(driver, Type::kPhysical, physical) == nullptr) return kInvalidValue;
  const Location location{physical->location_type, physical->location_id};
  return put(out, Properties{kAllocationPinned, physical->flags, location, nullptr, 0});
}

int export_descriptor(Driver driver, int *out, Resource *physical, int handle_type) {
  if (out == nullptr || !is_live(driver, Type::kPhysical, physical)) return kInvalidValue;
  if (handle_type != kHandleDescriptor || physical->place != Place::kDevice) return kNotSupported;
  if ((physical->flags & kHandleDescriptor) == 0) return kInvalidValue;
  const SharedMemory *memory = export_physical(*physical);
  *out = memory == nullptr ? -1 : fcntl(memory->handle().descriptor, F_DUPFD_CLOEXEC, 0);
  return *out < 0 ? kOutOfMemory : kSuccess;
}

int import_descriptor(Driver driver, Resource **out, intptr_t descriptor, int handle_type) {
  if (handle_type != kHandleDescriptor) return kNotSupported;
  auto memory = SharedMemory::open(handle_of_descriptor(static_cast<int>(descriptor)), driver,
                                   Type::kPhysical);
  Resource *physical =
      memory != nullptr && out != nullptr ? import_physical(std::move(memory), driver) : nullptr;
  if (physical == nullptr) return kInvalidValue;
  remember(physical, {kAllocationPinned,
                      kHandleDescriptor,
                      {kLocationDevice, ordinal_of(driver, physical->device)},
                      nullptr,
                      0});
  return put(out, physical);
}

}  // namespace ptrkind::emulator::cuda_like
