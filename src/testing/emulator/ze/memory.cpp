// Level Zero's allocators, and what it says about a pointer.
#include <algorithm>
#include <utility>
#include <vector>

#include "testing/emulator/core/mapping_calls.hpp"
#include "testing/emulator/ze/driver.hpp"

namespace ptrkind::emulator::ze {
namespace {

PTRKIND_MAP_THROUGH_THIS_LIBRARY(kZe);

constexpr int kNoDevice = -1;
constexpr size_t kLargestPooledBlock = size_t{1} << 20;
constexpr size_t kPoolSize = size_t{2} << 20;
constexpr uint64_t kFirstPoolId = 0xf0000000;
constexpr uintptr_t kExtendedHeap = 0xff00000000000000;

// An allocation's flags hold the index of its driver handle, and this.
constexpr unsigned kPooled = 0x100;

int driver_of(const Allocation &allocation) {
  return static_cast<int>(allocation.flags & ~kPooled);
}

bool pools_blocks() { return switches().ze_pooled || emulated_release().intel_pools; }

// Wrappers of the application's pages that the driver keeps after zeMemFree, for good.
std::vector<Allocation> &kept_wrappers() {
  static auto *const wrappers = new std::vector<Allocation>;
  return *wrappers;
}

const Allocation *or_kept_wrapper(const Allocation *allocation, const void *ptr) {
  for (const Allocation &wrapper : kept_wrappers()) {
    const bool is_nearer = allocation == nullptr || wrapper.base > allocation->base;
    if (is_nearer && to_address(ptr) - wrapper.base < wrapper.size) allocation = &wrapper;
  }
  return allocation;
}

size_t page_size_of(const Allocation &allocation) {
  if (allocation.origin == Origin::kIpc) return 0;
  if (allocation.place != Place::kHost) return granularity(kZe);
  const bool is_large = allocation.origin == Origin::kVirtual ||
                        (emulated_release().intel == 26 && !allocation.borrows_memory());
  return is_large ? size_t{2} << 20 : page_size();
}

void assign(Allocation &allocation, Resource *context) {
  allocation.context = context;
  allocation.flags |= static_cast<unsigned>(context->device);
}

// Imports have a table of their own, and a forked child knows nothing of its parent's contexts.
Allocation *look_up(const Resource *context, const void *ptr) {
  Allocation *allocation = find(kZe, to_address(ptr));
  if (allocation == nullptr || driver_of(*allocation) != context->device) return nullptr;
  if (allocation->origin == Origin::kRegistered) {
    return switches().ze_imported_type ? allocation : nullptr;
  }
  if (switches().ze_per_context && allocation->context != context) return nullptr;
  const bool outlives_context = emulated_release().intel != 0 && !state_of(kZe).inherited;
  return allocation->context->references > 0 || outlives_context ? allocation : nullptr;
}

int type_of(const Allocation &allocation) {
  if (switches().ze_unknown_type) return kUndefinedType;
  if (allocation.borrows_memory() && switches().ze_imported_type) return kTypeHostImported;
  if (allocation.place == Place::kHost) return kTypeHost;
  return allocation.place == Place::kDevice ? kTypeDevice : kTypeShared;
}

// The id of held memory that a request would reuse as it is, or 0.
uint64_t held_id(const Allocation &request) {
  uint64_t id = 0;
  if (!switches().ze_reuse_keeps_id) return id;
  for_each_allocation(kZe, [&](const Allocation &held) {
    if (held.freed && held.place == request.place && held.size == request.size) id = held.id;
  });
  return id;
}

int allocate_in(Resource *context, Place place, size_t size, size_t alignment, Handle device,
                void **out) {
  if (out == nullptr) return kInvalidPointer;
  const bool needs_device = place == Place::kDevice || device != nullptr;
  if (needs_device && !is_device_of(context->device, device)) return kInvalidHandle;
  if (size == 0 || size > kDeviceMemoryBytes) return kUnsupportedSize;
  if ((alignment & (alignment - 1)) != 0) return kUnsupportedAlign;

  const int index = needs_device ? device->device : kNoDevice;
  Allocation request = describe(kZe, place, size, index);
  assign(request, context);
  uint64_t id = held_id(request);
  if (pools_blocks() && place != Place::kManaged && size <= kLargestPooledBlock) {
    request.flags |= kPooled;
    id = kFirstPoolId + static_cast<uint64_t>(index - kNoDevice);
  }
  const bool is_high = place == Place::kDevice && switches().ze_high_addresses;
  const uintptr_t offset =
      is_high ? kExtendedHeap + (static_cast<uintptr_t>(root_of(index)) << 48) : 0;
  Allocation *allocation = allocate(std::move(request), alignment, offset);
  if (allocation == nullptr) return place == Place::kHost ? kOutOfHostMemory : kOutOfDeviceMemory;
  if (id != 0) allocation->id = id;
  return put(out, to_pointer(allocation->base));
}

int adopt(Allocation request, const void *ptr) {
  if (!may_pin(kZe, request.size)) return kOutOfHostMemory;
  const uintptr_t base = to_address(ptr);
  return succeeds_if(request.size != 0 && driver_can_copy(kZe, base, request.size) &&
                     register_memory(std::move(request), base) != nullptr);
}

const SharedMemory *export_memory(Allocation *allocation) {
  const bool is_intel = emulated_release().intel != 0;
  if (allocation == nullptr || allocation->freed ||
      (allocation->origin != Origin::kPlain && allocation->origin != Origin::kIpc) ||
      (allocation->place == Place::kManaged && !is_intel)) {
    return nullptr;
  }
  size_t size = allocation->size;  // Intel's driver shares a whole buffer, which may be a pool.
  if (is_intel && allocation->place == Place::kDevice) {
    size = round_up(size, (allocation->flags & kPooled) != 0 ? kPoolSize : granularity(kZe));
  }
  return export_allocation(*allocation, size);
}

int import_memory(Resource *context, Handle device, const IpcHandle &handle, Origin origin,
                  void **out) {
  if (!is_device_of(context->device, device)) return kInvalidHandle;
  auto memory = SharedMemory::open(handle, kZe, Type::kPhysical);
  if (memory == nullptr || out == nullptr) return kInvalidArgument;
  Allocation *opened = import_allocation(std::move(memory), kZe, device->device, origin);
  if (opened == nullptr) return kOutOfDeviceMemory;
  assign(*opened, context);
  return put(out, to_pointer(opened->base));
}

ExternalDescriptor *find_extension(const void *next, int stype) {
  auto *extension = static_cast<ExternalDescriptor *>(const_cast<void *>(next));
  return extension == nullptr || extension->stype == stype ? extension
                                                           : find_extension(extension->next, stype);
}

int residency_call(const char *function, Resource *context, Handle device, void *ptr, size_t size) {
  return call_on(function, Type::kContext, context, [&] {
    return succeeds_if(is_device_of(context->device, device) && look_up(context, ptr) != nullptr &&
                       is_valid_range(to_address(ptr), size));
  });
}

template <typename Body>
int context_call(const char *function, Resource *context, Body body) {
  return call_on(function, Type::kContext, context, body);
}

template <typename Body>
int releasing_call(const char *function, Resource *context, Body body) {
  return call_on(function, Type::kContext, context, body, Effect::kReleases);
}

int end_allocation(const char *function, Resource *context, const void *ptr, bool imported) {
  return releasing_call(function, context, [&] {
    Allocation *allocation = find_base(kZe, to_address(ptr));
    if (allocation == nullptr || allocation != look_up(context, ptr)) return kInvalidArgument;
    const bool plain = allocation->origin == Origin::kPlain;
    if (imported ? allocation->origin != Origin::kIpc
                 : !plain && allocation->origin != Origin::kSystemMapping) {
      return kInvalidArgument;
    }
    if (allocation->origin == Origin::kSystemMapping && emulated_release().intel_pools) {
      kept_wrappers().push_back(*allocation);
    }
    deallocate(allocation,
               plain && (switches().ze_held_for_reuse || (allocation->flags & kPooled) != 0));
    return kSuccess;
  });
}

// The attribute concerns devices; the CPU can use a mapping of host memory as soon as they can.
bool apply_access(const void *ptr, size_t size, int access) {
  const uintptr_t base = to_address(ptr);
  const bool allowed = access != kAccessNone;
  return set_range_access(kZe, base, size, kAllDevices, allowed) &&
         (find(kZe, base)->place != Place::kHost ||
          set_range_access(kZe, base, size, kCpu, allowed));
}

Allocation *find_import(Handle driver, const void *ptr) {
  Allocation *allocation = is_driver(driver) ? find(kZe, to_address(ptr)) : nullptr;
  const bool imported = allocation != nullptr && allocation->origin == Origin::kRegistered;
  return imported && driver_of(*allocation) == driver->device ? allocation : nullptr;
}

}  // namespace

int zeMemAllocDevice(Resource *context, const Description *description, size_t size,
                     size_t alignment, Handle device, void **out) {
  return context_call(__func__, context, [&] {
    const void *extensions = description != nullptr ? description->next : nullptr;
    if (const ExternalDescriptor *imported = find_extension(extensions, kStypeImportFd)) {
      return import_memory(context, device, handle_of_descriptor(imported->descriptor),
                           Origin::kPlain, out);
    }
    return allocate_in(context, Place::kDevice, size, alignment, device, out);
  });
}

int zeMemAllocShared(Resource *context, const Description * /*on_device*/,
                     const Description * /*on_host*/, size_t size, size_t alignment, Handle device,
                     void **out) {
  return context_call(__func__, context, [&] {
    return allocate_in(context, Place::kManaged, size, alignment, device, out);
  });
}

int zeMemAllocHost(Resource *context, const Description *description, size_t size, size_t alignment,
                   void **out) {
  return context_call(__func__, context, [&] {
    if (description == nullptr || out == nullptr) return kInvalidPointer;
    const auto *mapping = static_cast<const SystemMapping *>(description->next);
    if (mapping == nullptr || mapping->stype != kStypeSystemMapping ||
        emulated_release().intel == 22) {
      return allocate_in(context, Place::kHost, size, alignment, nullptr, out);
    }
    Allocation request = describe(kZe, Place::kHost, size, kNoDevice, Origin::kSystemMapping);
    assign(request, context);
    const int result = adopt(std::move(request), mapping->memory);
    return result != kSuccess ? result : put(out, mapping->memory);
  });
}

int zeMemFree(Resource *context, void *ptr) {
  return end_allocation(__func__, context, ptr, false);
}

int zeMemFreeExt(Resource *context, const Description * /*description*/, void *ptr) {
  return end_allocation(__func__, context, ptr, false);
}

int zeContextMakeMemoryResident(Resource *context, Handle device, void *ptr, size_t size) {
  return residency_call(__func__, context, device, ptr, size);
}

int zeContextEvictMemory(Resource *context, Handle device, void *ptr, size_t size) {
  return residency_call(__func__, context, device, ptr, size);
}

int zeMemGetAllocProperties(Resource *context, const void *ptr, AllocationProperties *out,
                            Handle *device) {
  return context_call(__func__, context, [&] {
    if (out == nullptr) return kInvalidPointer;
    const Allocation *allocation = or_kept_wrapper(look_up(context, ptr), ptr);
    if (allocation == nullptr) return put(&out->type, kTypeUnknown);  // and nothing else
    const bool on_host = allocation->place == Place::kHost;
    out->type = type_of(*allocation);
    out->id = static_cast<uint32_t>(allocation->id);
    out->page_size = page_size_of(*allocation);
    const bool has_device = !on_host && allocation->device != kNoDevice;
    put(device, has_device ? device_handle(allocation->device) : nullptr);
    if (ExternalDescriptor *exported = find_extension(out->next, kStypeExportFd)) {
      const SharedMemory *memory = export_memory(look_up(context, ptr));
      if (memory == nullptr) return kInvalidArgument;
      exported->descriptor = memory->handle().descriptor;
    }
    return kSuccess;
  });
}

int zeMemGetAddressRange(Resource *context, const void *ptr, void **base, size_t *size) {
  return context_call(__func__, context, [&] {
    const Allocation *allocation = or_kept_wrapper(look_up(context, ptr), ptr);
    if (allocation == nullptr || (allocation->freed && (allocation->flags & kPooled) != 0)) {
      return switches().ze_range_error_unknown || emulated_release().intel == 22 ? kUnknownError
                                                                                 : kAddressNotFound;
    }
    put(base, to_pointer(allocation->base));
    put(size, allocation->size);
    return kSuccess;
  });
}

int zeMemGetIpcHandle(Resource *context, const void *ptr, void *out) {
  return context_call(__func__, context, [&] {
    return succeeds_if(out != nullptr && write_handle(out, export_memory(look_up(context, ptr))));
  });
}

// A handle stays valid until its memory is freed.
int zeMemPutIpcHandle(Resource *context, IpcHandle handle) {
  return releasing_call(__func__, context, [&] { return succeeds_if(handle.key != 0); });
}

int zeMemOpenIpcHandle(Resource *context, Handle device, IpcHandle handle, uint32_t /*flags*/,
                       void **out) {
  return context_call(__func__, context,
                      [&] { return import_memory(context, device, handle, Origin::kIpc, out); });
}

int zeMemCloseIpcHandle(Resource *context, const void *ptr) {
  return end_allocation(__func__, context, ptr, true);
}

int zeVirtualMemQueryPageSize(Resource *context, Handle /*device*/, size_t /*size*/, size_t *out) {
  return context_call(__func__, context, [&] { return put(out, granularity(kZe)); });
}

int zeVirtualMemReserve(Resource *context, const void * /*hint*/, size_t size, void **out) {
  return context_call(__func__, context, [&] {
    if (emulated_release().intel == 22) return kUnsupportedFeature;
    if (out == nullptr) return kInvalidPointer;
    const uintptr_t base = reserve_addresses(kZe, size, 0);
    return base == 0 ? kUnsupportedSize : put(out, to_pointer(base));
  });
}

int zeVirtualMemFree(Resource *context, const void *ptr, size_t size) {
  return releasing_call(__func__, context,
                        [&] { return succeeds_if(free_addresses(kZe, to_address(ptr), size)); });
}

int zePhysicalMemCreate(Resource *context, Handle device, const PhysicalDescription *description,
                        Resource **out) {
  return context_call(__func__, context, [&] {
    if (description == nullptr || out == nullptr) return kInvalidPointer;
    const bool on_host = (description->flags & kPhysicalOnHost) != 0;
    if (!on_host && !is_device_of(context->device, device)) return kInvalidHandle;
    Resource *physical = create_physical(kZe, on_host ? Place::kHost : Place::kDevice,
                                         on_host ? kNoDevice : device->device, description->size);
    return physical == nullptr ? kUnsupportedSize : put(out, physical);
  });
}

int zePhysicalMemDestroy(Resource *context, Resource *physical) {
  return releasing_call(__func__, context, [&] {
    return succeeds_if(release(find_resource(kZe, Type::kPhysical, physical)));
  });
}

int zeVirtualMemMap(Resource *context, const void *ptr, size_t size, Resource *physical,
                    size_t offset, int access) {
  return context_call(__func__, context, [&] {
    if (!is_live(Type::kPhysical, physical)) return kInvalidHandle;
    Allocation *mapping = map_physical(kZe, to_address(ptr), size, physical, offset);
    if (mapping == nullptr) return kInvalidArgument;
    assign(*mapping, context);
    return succeeds_if(apply_access(ptr, size, access));
  });
}

int zeVirtualMemUnmap(Resource *context, const void *ptr, size_t size) {
  return releasing_call(__func__, context,
                        [&] { return succeeds_if(unmap_range(kZe, to_address(ptr), size)); });
}

int zeVirtualMemSetAccessAttribute(Resource *context, const void *ptr, size_t size, int access) {
  return context_call(__func__, context,
                      [&] { return succeeds_if(apply_access(ptr, size, access)); });
}

int zeVirtualMemGetAccessAttribute(Resource *context, const void *ptr, size_t /*size*/, int *access,
                                   size_t *extent) {
  return context_call(__func__, context, [&] {
    if (access == nullptr || extent == nullptr) return kInvalidPointer;
    if (emulated_release().intel == 22) return kUnsupportedFeature;
    const Allocation *mapping = look_up(context, ptr);
    if (const Block *reservation = find_reservation(kZe, to_address(ptr));
        mapping == nullptr && reservation != nullptr) {
      *access = kAccessNone;
      return put(extent, reservation->size);
    }
    if (mapping == nullptr || mapping->origin != Origin::kVirtual) return kInvalidArgument;
    *access = (mapping->access & kAllDevices) != 0 ? kAccessReadWrite : kAccessNone;
    return put(extent, mapping->base + mapping->size - to_address(ptr));
  });
}

int zexDriverImportExternalPointer(Handle driver, void *ptr, size_t size) {
  return call(__func__, [&] {
    if (!is_driver(driver)) return kInvalidHandle;
    Allocation request = describe(kZe, Place::kHost, size, kNoDevice, Origin::kRegistered);
    request.flags = static_cast<unsigned>(driver->device);
    return adopt(std::move(request), ptr);
  });
}

int zexDriverReleaseImportedPointer(Handle driver, void *ptr) {
  const auto end = [&] {
    Allocation *imported = find_import(driver, ptr);
    if (imported != nullptr) deallocate(imported);
    return succeeds_if(imported != nullptr);
  };
  return call(__func__, end, Effect::kReleases);
}

int zexDriverGetHostPointerBaseAddress(Handle driver, void *ptr, void **out) {
  return call(__func__, [&] {
    const Allocation *imported = find_import(driver, ptr);
    if (imported != nullptr) put(out, to_pointer(imported->base));
    return succeeds_if(imported != nullptr);
  });
}

}  // namespace ptrkind::emulator::ze
