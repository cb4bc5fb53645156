// Every way to obtain memory from HSA, and to give it back.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "testing/emulator/core/ipc.hpp"
#include "testing/emulator/core/mapping_calls.hpp"
#include "testing/emulator/rocm/hsa.hpp"

namespace ptrkind::emulator::hsa {
namespace {

PTRKIND_MAP_THROUGH_THIS_LIBRARY(kHsa);

constexpr size_t kHandleSize = 32;  // of an hsa_amd_ipc_memory_t

// Locks that overlap an entry of the table, which holds one entry for each address.
std::multiset<uintptr_t> &nested_locks() {
  static auto *const locks = new std::multiset<uintptr_t>;
  return *locks;
}

int grant(Allocation &allocation, const Agent *agents, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    if (!is_agent(agents[i])) return kInvalidAgent;
    const int device = device_of(agents[i]);
    if (!can_reach(device, owner_of(allocation))) return kOutOfResources;
    if (device != kCpuDevice) allocation.access |= device_bit(device);
  }
  return kSuccess;
}

int end_allocation(const char *function, void *ptr, Origin origin) {
  const auto end = [&] {
    Allocation *allocation = find_base(kHsa, to_address(ptr));
    if (allocation == nullptr || allocation->origin != origin) return kInvalidAllocation;
    deallocate(allocation, stays_in_block(*allocation));
    return kSuccess;
  };
  return kernel_call(function, end, Effect::kReleases);
}

template <typename Body>
int checked_release(const char *function, Body succeeds) {
  return kernel_call(function, [&] { return succeeds_if(succeeds()); }, Effect::kReleases);
}

// Only what came from a pool of HSA's can be watched. From 7.2, HIP's pools are virtual memory.
Allocation *find_watchable(const void *ptr) {
  Allocation *allocation = find(kHsa, to_address(ptr));
  if (allocation == nullptr || allocation->freed) return nullptr;
  if (allocation->place == Place::kManaged && has_svm()) return nullptr;
  const Origin origin = allocation->origin;
  const bool from_pool = origin == Origin::kPlain || origin == Origin::kSymbol ||
                         (origin == Origin::kPool && !is_rocm(72));
  return from_pool ? allocation : nullptr;
}

bool allocates(Pool pool) { return is_pool(pool) && kind_of(pool) != kGroupPool; }
Place place_of(Pool pool) { return device_of(pool) == kCpuDevice ? Place::kHost : Place::kDevice; }

int allocate_from(Pool pool, size_t size, void **out, int if_no_pool) {
  if (out == nullptr || size == 0) return kInvalidArgument;
  if (!is_pool(pool)) return if_no_pool;
  if (!allocates(pool) || size > kDeviceMemoryBytes) return kInvalidAllocation;
  Allocation request = describe(kHsa, place_of(pool), size, std::max(device_of(pool), 0));
  request.flags = kind_of(pool) == kFinePool ? kHipFineGrained : 0;
  const Allocation *allocation = allocate(std::move(request), page_size());
  return allocation == nullptr ? kOutOfResources : put(out, allocation->base);
}

}  // namespace

bool has_access(const Allocation &allocation, int device) {
  if ((allocation.access & accessor_of(device)) != 0) return true;
  if (device == kCpuDevice || allocation.origin == Origin::kVirtual) return false;
  if (allocation.place != Place::kDevice) return allocation.driver == kHip;
  const bool follows_peer_access = allocation.driver == kHip && allocation.origin != Origin::kPool;
  return device == allocation.device ||
         (follows_peer_access &&
          (builtin(kHip, Type::kContext, device)->access & device_bit(allocation.device)) != 0);
}

extern "C" {

int hsa_amd_memory_pool_allocate(Pool pool, size_t size, uint32_t /*flags*/, void **out) {
  return kernel_call(__func__, [&] { return allocate_from(pool, size, out, kInvalidPool); });
}

int hsa_memory_allocate(Pool region, size_t size, void **out) {
  return kernel_call(__func__, [&] { return allocate_from(region, size, out, kInvalidRegion); });
}

int hsa_amd_memory_pool_free(void *ptr) { return end_allocation(__func__, ptr, Origin::kPlain); }
int hsa_memory_free(void *ptr) { return end_allocation(__func__, ptr, Origin::kPlain); }

int hsa_amd_register_deallocation_callback(void *ptr, void (*callback)(void *, void *),
                                           void *data) {
  return query_call(__func__, [&] {
    if (ptr == nullptr || callback == nullptr) return kInvalidArgument;
    Allocation *allocation = find_watchable(ptr);
    if (allocation == nullptr) return kInvalidAllocation;
    allocation->watchers.push_back({ptr, callback, data});
    return kSuccess;
  });
}

// Removes every registration of the pair.
int hsa_amd_deregister_deallocation_callback(void *ptr, void (*callback)(void *, void *)) {
  return query_call(__func__, [&] {
    Allocation *allocation = find_watchable(ptr);
    if (allocation == nullptr) return kInvalidArgument;
    std::vector<Watcher> &watchers = allocation->watchers;
    const auto removed = std::remove_if(watchers.begin(), watchers.end(), [&](const Watcher &w) {
      return w.ptr == ptr && w.callback == callback;
    });
    const bool found = removed != watchers.end();
    watchers.erase(removed, watchers.end());
    return succeeds_if(found);
  });
}

int hsa_amd_agents_allow_access(uint32_t count, const Agent *agents, const uint32_t *flags,
                                const void *ptr) {
  return kernel_call(__func__, [&] {
    Allocation *allocation = find(kHsa, to_address(ptr));
    const bool valid = count != 0 && agents != nullptr && flags == nullptr && allocation != nullptr;
    return valid ? grant(*allocation, agents, count) : kInvalidArgument;
  });
}

int hsa_amd_memory_lock(void *ptr, size_t size, const Agent *agents, int count, void **out) {
  return kernel_call(__func__, [&] {
    const uintptr_t base = to_address(ptr);
    if (out == nullptr || size == 0 || count < 0 || (agents == nullptr) != (count == 0) ||
        !driver_can_copy(kHsa, base, size)) {
      return kInvalidArgument;
    }
    if (!std::all_of(agents, agents + count, is_agent)) return kInvalidAgent;
    if (!may_pin(kHsa, size)) return kOutOfResources;
    Allocation *locked =
        register_memory(describe(kHsa, Place::kHost, size, 0, Origin::kRegistered), base);
    if (locked == nullptr) {
      nested_locks().insert(base);
      return put(out, base);
    }
    if (count == 0) locked->access |= kAllDevices;
    grant(*locked, agents, static_cast<size_t>(count));
    if (has_device_alias()) add_device_alias(*locked);
    return put(out, locked->twin != 0 ? locked->twin : base);
  });
}

int hsa_amd_memory_unlock(void *ptr) {
  return checked_release(__func__, [&] {
    if (const auto nested = nested_locks().find(to_address(ptr)); nested != nested_locks().end()) {
      nested_locks().erase(nested);
      return true;
    }
    Allocation *locked = find_base(kHsa, to_address(ptr));
    if (locked == nullptr || locked->origin != Origin::kRegistered) return false;
    deallocate(locked);
    return true;
  });
}

int hsa_amd_portable_export_dmabuf(const void *ptr, size_t size, int *out, uint64_t *offset) {
  return kernel_call(__func__, [&] {
    if (is_rocm(52, 52)) return kError;  // The original lacks this function.
    if (ptr == nullptr || size == 0 || out == nullptr || offset == nullptr) return kInvalidArgument;
    Allocation *allocation = find(kHsa, to_address(ptr));
    if (allocation == nullptr || allocation->freed || allocation->origin != Origin::kPlain ||
        size > allocation->base + allocation->size - to_address(ptr)) {
      return kInvalidAllocation;
    }
    if (allocation->place != Place::kDevice) return kInvalidAgent;
    const uint64_t distance = to_address(ptr) - allocation->base;
    const SharedMemory *memory = export_allocation(*allocation, allocation->size);
    const int file =
        memory == nullptr ? -1 : fcntl(memory->handle().descriptor, F_DUPFD_CLOEXEC, 0);
    if (file < 0) return kOutOfResources;
    *offset = distance;
    return put(out, file);
  });
}

int hsa_amd_portable_close_dmabuf(int file) {
  return enter(kHsa, __func__, Effect::kReleases,
               [&] { return close(file) == 0 ? kSuccess : kResourceFree; });
}

int hsa_amd_ipc_memory_create(void *ptr, size_t /*size*/, void *out) {
  return kernel_call(__func__, [&] {
    Allocation *allocation = find_base(kHsa, to_address(ptr));
    if (out == nullptr || allocation == nullptr || allocation->origin != Origin::kPlain ||
        allocation->place == Place::kManaged) {
      return kInvalidArgument;
    }
    const SharedMemory *memory = export_allocation(*allocation, allocation->size);
    return write_handle(out, memory, kHandleSize) ? kSuccess : kOutOfResources;
  });
}

int hsa_amd_ipc_memory_attach(const void *handle, size_t /*size*/, uint32_t /*count*/,
                              const Agent * /*agents*/, void **out) {
  return kernel_call(__func__, [&] {
    if (handle == nullptr || out == nullptr) return kInvalidArgument;
    IpcHandle whole{};
    std::memcpy(&whole, handle, kHandleSize);
    const auto memory = SharedMemory::open(whole, kHsa, Type::kPhysical);
    if (memory == nullptr) return kInvalidArgument;
    const Allocation *opened = import_allocation(memory, kHsa, memory->label().device);
    return opened == nullptr ? kOutOfResources : put(out, opened->base);
  });
}

int hsa_amd_ipc_memory_detach(void *ptr) { return end_allocation(__func__, ptr, Origin::kIpc); }

int hsa_amd_vmem_address_reserve(void **out, size_t size, uint64_t /*hint*/, uint64_t /*flags*/) {
  return kernel_call(__func__, [&] {
    if (is_rocm(52, 52)) return kError;  // The original lacks these functions.
    const uintptr_t base = out == nullptr ? 0 : reserve_addresses(kHsa, size, 0);
    return base == 0 ? kInvalidArgument : put(out, base);
  });
}

int hsa_amd_vmem_address_free(void *ptr, size_t size) {
  return checked_release(__func__, [&] { return free_addresses(kHsa, to_address(ptr), size); });
}

int hsa_amd_vmem_handle_create(Pool pool, size_t size, int /*type*/, uint64_t /*flags*/,
                               Resource **out) {
  return kernel_call(__func__, [&] {
    if (out == nullptr || !allocates(pool)) return kInvalidArgument;
    if (is_rocm(52) && place_of(pool) == Place::kHost) return kInvalidArgument;
    Resource *physical = create_physical(kHsa, place_of(pool), std::max(device_of(pool), 0), size);
    return physical == nullptr ? kInvalidArgument : put(out, physical);
  });
}

int hsa_amd_vmem_handle_release(Resource *physical) {
  return checked_release(__func__,
                         [&] { return release(find_resource(kHsa, Type::kPhysical, physical)); });
}

int hsa_amd_vmem_map(void *ptr, size_t size, size_t offset, Resource *physical,
                     uint64_t /*flags*/) {
  return kernel_call(__func__, [&] {
    physical = find_resource(kHsa, Type::kPhysical, physical);
    return succeeds_if(map_physical(kHsa, to_address(ptr), size, physical, offset) != nullptr);
  });
}

int hsa_amd_vmem_unmap(void *ptr, size_t size) {
  return checked_release(__func__, [&] { return unmap_range(kHsa, to_address(ptr), size); });
}

int hsa_amd_vmem_set_access(void *ptr, size_t size, const AccessDescription *list, size_t count) {
  return kernel_call(__func__, [&] {
    if (list == nullptr) return kInvalidArgument;
    for (size_t i = 0; i < count; ++i) {
      if (!is_agent(list[i].agent)) return kInvalidAgent;
      if (!set_range_access(kHsa, to_address(ptr), size, accessor_of(device_of(list[i].agent)),
                            list[i].permissions != 0)) {
        return kInvalidAllocation;
      }
    }
    return kSuccess;
  });
}

int hsa_amd_vmem_get_access(void *ptr, int *out, Agent agent) {
  return query_call(__func__, [&] {
    if (!is_agent(agent)) return kInvalidAgent;
    const Allocation *mapping = find_mapping(kHsa, to_address(ptr));
    if (mapping == nullptr && is_rocm(52)) mapping = find_mapping(kHsa, to_address(ptr) - 1);
    if (const Allocation *block = find(kHsa, to_address(ptr));
        block != nullptr && block->origin == Origin::kPool && is_rocm(72)) {
      mapping = block;
    }
    if (mapping == nullptr) return kInvalidAllocation;
    if (agent == kCpuHandle && is_rocm(52)) return kInvalidAgent;
    return put(out, has_access(*mapping, device_of(agent)) ? kReadWrite : 0);
  });
}

// Only at the very start of a mapping.
int hsa_amd_vmem_retain_alloc_handle(Resource **out, void *ptr) {
  return query_call(__func__, [&] {
    const Allocation *mapping = find_mapping(kHsa, to_address(ptr));
    if (mapping == nullptr || mapping->base != to_address(ptr)) return kInvalidAllocation;
    if (out != nullptr) retain(mapping->owner);
    return put(out, mapping->owner);
  });
}

int hsa_amd_vmem_get_alloc_properties_from_handle(Resource *physical, Pool *pool, int *type) {
  return query_call(__func__, [&] {
    constexpr int kPinned = 1;
    if (find_resource(kHsa, Type::kPhysical, physical) == nullptr) return kInvalidAllocation;
    put(type, kPinned);
    return put(pool, physical->place == Place::kHost ? kCpuHandle + kFinePool
                                                     : agent_of(physical->device) + kCoarsePool);
  });
}

}  // extern "C"
}  // namespace ptrkind::emulator::hsa
